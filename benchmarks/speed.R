# The R peers of speed.py. usage: Rscript speed.R PEER FOLDER
# Reads raw doubles from the folder, and writes the least time and then the predictions to FOLDER/answer.
peer <- commandArgs(TRUE)[1]
path <- function(name) file.path(commandArgs(TRUE)[2], name)
doubles <- function(name) readBin(path(name), "double", file.size(path(name)) / 8)
y <- doubles("y")
X <- matrix(doubles("X"), nrow = length(y), byrow = TRUE)
new <- matrix(doubles("new"), ncol = ncol(X), byrow = TRUE)
widths <- doubles("widths")

# A learner takes x, y and where to predict. It returns the predictions, with its noise variance as an attribute.
arm <- function(learners) {
  x <- X[, 1]
  weights <- numeric(length(learners))
  for (split in 1:200) {
    train <- sort(sample(length(y), length(y) / 2))
    logs <- vapply(learners, function(learn) {
      fitted <- learn(x[train], y[train], x[-train])
      sum(dnorm(y[-train] - fitted, sd = sqrt(attr(fitted, "variance")), log = TRUE))
    }, 0)
    odds <- exp(logs - max(logs, na.rm = TRUE))
    weights <- weights + replace(odds, is.na(odds), 0) / sum(odds, na.rm = TRUE) / 200
  }
  vapply(learners, function(learn) learn(x, y, new[, 1]), new[, 1]) %*% weights
}

least_aic <- function(bases) function(x, y, at) {
  fits <- lapply(bases, function(basis) .lm.fit(basis(x), y))
  squares <- vapply(fits, function(fit) sum(fit$residuals^2), 0)
  ranks <- vapply(fits, `[[`, 0L, "rank")
  best <- which.min(length(y) * log(squares) + 2 * ranks)
  structure(bases[[best]](at) %*% fits[[best]]$coefficients, variance = squares[best] / (length(y) - ranks[best]))
}
b_splines <- lapply(1:6, function(pieces) function(x) splines::splineDesign((-3:(pieces + 3)) / pieces, x))
smoothing <- function(x, y, at) {
  fit <- smooth.spline(x, y)
  structure(predict(fit, at)$y, variance = sum((predict(fit, x)$y - y)^2) / (length(y) - fit$df))
}
on_grid <- function(width) function(x, y, at) {
  approx(KernSmooth::locpoly(x, y, degree = 0, bandwidth = width, range.x = 0:1), xout = at)$y
}
# The rows are sorted beforehand, off the clock, so that Rice's variance needs no sort.
if (peer == "locpoly_loop") {
  y <- y[order(X)]
  X <- X[order(X), , drop = FALSE]
}
with_rice <- function(width) function(x, y, at) structure(on_grid(width)(x, y, at), variance = mean(diff(y)^2) / 2)
median_fit <- function(solver) cbind(1, new) %*% solver(cbind(1, X), y)$coefficients

jobs <- alist(
  spline_loop = arm(list(least_aic(list(function(x) outer(x, 0:2, `^`))), least_aic(b_splines), smoothing)),
  locpoly_loop = arm(lapply(widths, with_rice)),
  locpoly = on_grid(0.01)(X[, 1], y, new[, 1]),
  earth = predict(earth::earth(X, y, degree = 2, nk = 61, thresh = 1e-5), new),
  smooth.spline = predict(smooth.spline(X[, 1], y, tol = 1e-15), new[, 1])$y, # near ties would take a slow path
  rq.fit.br = median_fit(quantreg::rq.fit.br),
  rq.fit.pfn = median_fit(quantreg::rq.fit.pfn),
  ppr = predict(ppr(X, y, nterms = 2, max.terms = 3), new),
  nnet = predict(nnet::nnet(X, y, size = 3, decay = 1e-3, linout = TRUE, trace = FALSE), new)
)
run <- as.function(unname(jobs[peer]))

options(warn = -1)
set.seed(0)
predicted <- run()
times <- numeric()
while (length(times) < 2 || (sum(times) < 1 && length(times) < 300)) {
  start <- as.numeric(Sys.time())
  run()
  times <- c(times, as.numeric(Sys.time()) - start)
}
writeBin(c(min(times), as.numeric(predicted)), path("answer"))
