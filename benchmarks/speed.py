"""Time a fit and a prediction beside the fastest other tool for each job, on one core.

usage: python benchmarks/speed.py [--ours] [JOB ...]

The peers in speed.R need R with KernSmooth, quantreg, earth and nnet. `--ours` skips all peers.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from timeit import Timer

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from scipy import linalg, special

import armfast as af

WIDTHS = [0.004, 0.02, 0.04, 0.1, 0.2, 0.25]


def peak(X):
    return np.cos(2 * X[:, 0]) + np.exp(-(((X[:, 0] - 0.4) / 0.07) ** 2))


def slopes(X):
    return X @ 0.6 ** np.arange(X.shape[1])


def friedman(X):
    a, b, c, d, e = X.T[:5]
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def two_ridges(X):
    return np.tanh(X @ [1, -1, 0.5, 0]) + np.tanh(X @ [0.3, 1, 0, 1] - 1)


def smooth_in_blocks(X, y, new, width=0.15):
    """The query's own factor of the Gaussian cancels, so one matrix product gives the exponents."""
    sources = np.vstack([X.T, np.square(X).sum(axis=1) / -2]) / width**2
    queries, totals = np.insert(new, new.shape[1], 1, axis=1), np.column_stack([y, np.ones_like(y)])
    blocks = np.array_split(queries, 1 + len(new) * len(X) // 100_000)
    top, bottom = np.vstack([np.exp(block @ sources) @ totals for block in blocks]).T
    return top / bottom


def mix_in_batches(X, y, new):
    """Three products of matrices for each bandwidth answer all 200 splits."""
    order = X[:, 0].argsort()
    x, y = X[order, 0], y[order]
    is_train = np.random.default_rng(0).random((200, len(y))).argsort(axis=1) < len(y) // 2
    variances = np.square(np.diff(np.tile(y, (200, 1))[is_train].reshape(200, -1))).mean(axis=1) / 2
    counts, logs, fits = is_train.astype(float), [], []
    for width in WIDTHS:
        among, to_new = (
            np.exp(-np.minimum(np.subtract.outer(x, at) ** 2 / (2 * width**2), 600)) for at in (x, new[:, 0])
        )
        errors = y - (counts * y) @ among / (counts @ among)
        logs.append(-np.einsum("ij,ij,ij->i", errors, errors, 1 - counts) / (2 * variances))
        fits.append(y @ to_new / to_new.sum(axis=0))
    return special.softmax(logs, axis=0).mean(axis=1) @ fits


def degree_by_qr(X, y, new):
    """One QR factorisation gives the leave-one-out error of every degree."""
    q, r = linalg.qr(np.polynomial.legendre.legvander(2 * X[:, 0] - 1, 60), mode="economic", check_finite=False)
    effects, fitted, leverage, errors = y @ q, np.zeros_like(y), np.zeros_like(y), []
    for k, effect in enumerate(effects):
        fitted += effect * q[:, k]
        leverage += q[:, k] ** 2
        errors.append(np.linalg.norm((y - fitted) / (1 - leverage)))
    terms = np.argmin(errors) + 1
    return np.polynomial.legendre.legval(2 * new[:, 0] - 1, linalg.solve_triangular(r[:terms, :terms], effects[:terms]))


def one_lstsq(X, y, new):
    return np.insert(new, 0, 1, axis=1) @ np.linalg.lstsq(np.insert(X, 0, 1, axis=1), y)[0]


KERNELS = af.ARM([af.KernelRegression(width) for width in WIDTHS], splits=200, variance="rice")
SPLINES = af.ARM([af.Polynomial(2), af.RegressionSpline(), af.SmoothingSpline()], splits=200)
NESTED = af.ARM([af.Linear(columns=range(k + 1)) for k in range(20)], splits=200)
DEGREES = af.AIR(order=1, basis="polynomial", max_truncation=60, search="exhaustive")

# job: model, (rows, columns, new rows), truth, noise, and the peer, which is in R if it is a name
JOBS = {
    "mix 3 splines": (SPLINES, (150, 1, 200), peak, 0.5, "spline_loop"),
    "mix 6 kernels": (KERNELS, (200, 1, 200), peak, 0.5, mix_in_batches),
    "mix 6 kernels, large": (KERNELS, (20_000, 1, 1000), peak, 0.5, "locpoly_loop"),
    "mix 20 linear models": (NESTED, (1_000_000, 20, 1000), slopes, 1, one_lstsq),
    "kernel, 1 column": (af.KernelRegression(0.01), (1_000_000, 1, 1_000_000), peak, 0.5, "locpoly"),
    "kernel, 5 columns": (af.KernelRegression(0.15), (10_000, 5, 10_000), friedman, 1, smooth_in_blocks),
    "CV of 60 degrees": (DEGREES, (100_000, 1, 1000), peak, 0.5, degree_by_qr),
    "AIR of order 2": (af.AIR(), (10_000, 10, 2000), friedman, 1, "earth"),
    "smoothing spline": (af.SmoothingSpline(), (1000, 1, 1000), peak, 0.5, "smooth.spline"),
    "smoothing spline, large": (af.SmoothingSpline(), (200_000, 1, 1000), peak, 0.5, "smooth.spline"),
    "absolute loss": (af.Linear(loss="absolute"), (1000, 6, 200), slopes, 1, "rq.fit.br"),
    "absolute loss, large": (af.Linear(loss="absolute"), (100_000, 10, 200), slopes, 1, "rq.fit.pfn"),
    "projection pursuit": (af.ProjectionPursuit(2), (2000, 4, 1000), two_ridges, 0.1, "ppr"),
    "neural net": (af.NeuralNet(3), (2000, 4, 1000), two_ridges, 0.1, "nnet"),
}


def timed(run):
    """Return the least of about a second's worth of timings, and the result."""
    result, timer = run(), Timer(run)
    return min(timer.repeat(int(np.clip(1 / timer.timeit(1), 2, 300)), 1)), result


def timed_in_r(peer, X, y, new):
    with tempfile.TemporaryDirectory() as folder:
        for name, values in {"X": X, "y": y, "new": new, "widths": np.array(WIDTHS)}.items():
            values.tofile(Path(folder, name))
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), peer, folder], check=True)
        answer = np.fromfile(Path(folder, "answer"))
    return answer[0], answer[1:]


def compare(job, with_peer):
    model, (rows, columns, new_rows), truth, noise, peer = JOBS[job]
    rng = np.random.default_rng(0)
    X, new = rng.random((rows, columns)), rng.uniform(0.03, 0.97, (new_rows, columns))
    y = truth(X) + noise * rng.standard_normal(rows)
    ours, predicted = timed(lambda: model.fit(X, y).predict(new))
    cells = [job, f"{rows:,} × {columns}", f"{1e3 * ours:.3g}"]
    if with_peer:
        theirs, rival = timed(lambda: peer(X, y, new)) if callable(peer) else timed_in_r(peer, X, y, new)
        error = np.mean((predicted - truth(new)) ** 2) / np.nanmean((rival - truth(new)) ** 2)
        cells += [getattr(peer, "__name__", peer), f"{1e3 * theirs:.4g}", f"{theirs / ours:.1f}", f"{error:.2f}"]
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    af.show_config()
    print("| job | size | armfast, ms | peer | peer, ms | speed-up | error ratio |")
    for job in [each for each in sys.argv[1:] if each != "--ours"] or JOBS:
        compare(job, with_peer="--ours" not in sys.argv)
