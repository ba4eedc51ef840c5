# Prints a peer's cross-validated mean squared error, and the CPU seconds of one fit and prediction.
# usage: Rscript peers.R mgcv|earth FILE.csv     The file has the columns y and fold, and numeric predictors.

arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
rows <- read.csv(arguments[2])
fold <- rows$fold
rows$fold <- NULL

# A smooth for each column with enough distinct values, as far as the rows allow.
fit_mgcv <- function(train) {
  distinct <- sapply(train[names(train) != "y"], function(column) length(unique(column)))
  distinct <- distinct[distinct > 1]
  size <- min(10, floor(0.8 * (nrow(train) - sum(distinct < 10)) / max(1, sum(distinct >= 10))))
  smooth <- distinct >= 10 & size >= 3
  terms <- ifelse(smooth, sprintf("s(%s, k = %d, bs = 'cr')", names(distinct), size), names(distinct))
  if (any(smooth)) bam(reformulate(terms, "y"), data = train) else lm(reformulate(terms, "y"), train)
}

fit_earth <- function(train) earth(y ~ ., train, degree = 2)

fit <- if (arguments[1] == "mgcv") fit_mgcv else fit_earth
predicted <- numeric(nrow(rows))
spent <- system.time(for (k in unique(fold)) {
  predicted[fold == k] <- suppressWarnings(predict(fit(rows[fold != k, ]), rows[fold == k, ]))
})
cat(mean((rows$y - predicted)^2), (spent[["user.self"]] + spent[["sys.self"]]) / length(unique(fold)))
