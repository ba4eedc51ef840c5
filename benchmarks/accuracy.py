"""Print the figures of docs/accuracy.md for the default `ARM()`, as Markdown.

usage: OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 python benchmarks/accuracy.py real|simulators|splits|large

`real` needs the `benchmarks` extra, and R with mgcv and earth. Its first run takes several minutes, for the peers.
"""

import resource
import sys
import time
import warnings

import numpy as np
import simulators
from real_data.sets import CHECKING, FOLDS, TUNING
from scipy.stats import gmean

import armfast as af


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def cross_validate(X, y, fold):
    """Return the mean squared error, the CPU seconds of one fit and prediction, and the 90% intervals' coverage."""
    predicted, bounds, seconds = np.empty(len(y)), np.empty((len(y), 2)), 0.0
    for k in range(FOLDS):
        start, test = time.process_time(), fold == k
        model = af.ARM(progress=False).fit(X[~test], y[~test])
        predicted[test] = model.predict(X[test])
        seconds += time.process_time() - start
        bounds[test] = model.predict_interval(X[test], level=0.9)
    return np.mean((y - predicted) ** 2), seconds / FOLDS, np.mean((bounds[:, 0] <= y) & (y <= bounds[:, 1]))


def real():
    from real_data.peers import peer_results

    for problems in CHECKING, TUNING:
        print_header(
            "data set", "rows × columns", "best peer", "error over best peer's", "coverage", "seconds", "stack's"
        )
        ratios, speeds, coverages = {}, [], []
        for problem in problems:
            (X, y, fold), peers = problem.load(), peer_results(problem)
            error, seconds, coverage = cross_validate(X, y, fold)
            errors = {peer: result[0] for peer, result in peers.items()}
            best = min(errors, key=errors.get)
            for name, each in {"ARM()": error, **errors}.items():
                ratios.setdefault(name, []).append(each / errors[best])
            speeds.append(peers["stack"][1] / seconds)
            coverages.append(coverage)
            figures = ratios["ARM()"][-1], coverage, seconds, peers["stack"][1]
            print_row(problem.source, f"{len(X):,} × {X.shape[1]}", best, *(f"{each:.2f}" for each in figures))
        print_header("error over best peer's", *ratios)
        print_row("geometric mean", *(f"{gmean(each):.2f}" for each in ratios.values()))
        print_row("worst", *(f"{max(each):.2f}" for each in ratios.values()))
        print(f"\nMean coverage {np.mean(coverages):.3f}; {gmean(speeds):.1f} times as fast as the stack.")


def noise_free():
    print_header("function", "inputs", "median unexplained share", "worst of 5", "median seconds")
    for simulator in simulators.RANGES:
        shares, seconds = [], []
        for seed in range(5):
            rng = np.random.default_rng(seed)
            (X, y), new, start = (
                simulators.run(simulator, 500, rng),
                simulators.run(simulator, 5000, rng),
                time.process_time(),
            )
            model = af.ARM(progress=False).fit(X, y)
            seconds.append(time.process_time() - start)
            shares.append(1 - model.score(*new))
        print_row(
            simulator.__name__,
            X.shape[1],
            f"{np.median(shares):.0e}",
            f"{max(shares):.0e}",
            f"{np.median(seconds):.1f}",
        )


def splits():
    """On one fold of each small set: the test error of `splits="auto"`, averaged over seeds, over that with 200."""
    print_header("data set", "mean splits", "error over that with 200")
    ratios = []
    for problem in CHECKING + TUNING:
        X, y, fold = problem.load()
        if len(y) <= 350:
            models = [
                af.ARM(splits=200, progress=False),
                *(af.ARM(random_state=k, progress=False) for k in range(1, 6)),
            ]
            errors = [1 - model.fit(X[fold > 0], y[fold > 0]).score(X[fold == 0], y[fold == 0]) for model in models]
            ratios.append(np.mean(errors[1:]) / errors[0])
            print_row(problem.source, f"{np.mean([model.n_splits_ for model in models[1:]]):.0f}", f"{ratios[-1]:.3f}")
    print_row("geometric mean", "", f"{gmean(ratios):.3f}")


def large():
    rng = np.random.default_rng(0)
    X, truth = simulators.run(simulators.borehole, 500_000, rng)
    y = truth + 0.2 * truth.std() * rng.normal(size=len(X))
    print_header("n_jobs", "seconds to fit", "to predict the rows", "peak resident MB")
    for n_jobs in 1, 2:
        start = time.perf_counter()
        model = af.ARM(n_jobs=n_jobs, progress=False).fit(X, y)
        fitted = time.perf_counter()
        model.predict(X)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024  # kilobytes, on Linux
        print_row(n_jobs, f"{fitted - start:.1f}", f"{time.perf_counter() - fitted:.1f}", peak)


PARTS = {"real": real, "simulators": noise_free, "splits": splits, "large": large}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in PARTS:
        sys.exit(__doc__)
    warnings.filterwarnings("ignore", message=".*level")  # a test fold may hold one that its training rows lack
    PARTS[sys.argv[1]]()
