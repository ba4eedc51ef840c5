"""Time and peak memory at ten times the usual rows, columns, candidates and splits.

usage: python benchmarks/scaling.py
"""

import os
import tracemalloc
from timeit import repeat

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np

import armfast as af

USUAL = {"rows": 5000, "columns": 5, "candidates": 10, "splits": 20}


def linear_mix(columns, candidates, splits):
    rng = np.random.default_rng(0)
    subsets = [sorted(rng.choice(columns, 1 + columns // 2, replace=False)) for _ in range(candidates)]
    return af.ARM([af.Linear(columns=subset) for subset in subsets], splits=splits)


def kernel_mix(candidates, splits):
    return af.ARM([af.KernelRegression(h, columns=[0]) for h in np.geomspace(0.01, 0.3, candidates)], splits=splits)


# Each takes, by name, the sizes that matter to it besides the rows.
MODELS = {
    "ARM()": (af.ARM, ["columns"], []),
    "ARM of Linear": (linear_mix, ["columns", "candidates", "splits"], ["columns", "candidates", "splits"]),
    "ARM of one-column kernels": (kernel_mix, ["candidates", "splits"], ["candidates", "splits"]),
    "AIR()": (af.AIR, ["columns"], []),
    "PenalizedAIR()": (af.PenalizedAIR, ["columns"], []),
    "MaternRidge()": (af.MaternRidge, ["columns"], []),
    "KernelRegression()": (af.KernelRegression, ["columns"], []),
    "absolute loss": (lambda: af.Linear(loss="absolute"), ["columns"], []),
    "ProjectionPursuit()": (af.ProjectionPursuit, ["columns"], []),
    "NeuralNet()": (af.NeuralNet, ["columns"], []),
    "SmoothingSpline()": (lambda: af.SmoothingSpline(columns=[0]), [], []),
    "SequentialARM": (lambda: af.SequentialARM([af.Linear(), af.Linear(columns=[0])]), ["columns"], []),
}


def cost(make, arguments, sizes):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(sizes["rows"], sizes["columns"]))
    y = np.sin(3 * X[:, 0]) * X[:, 1] + 0.3 * rng.normal(size=len(X))

    def run():
        make(*[sizes[name] for name in arguments]).fit(X, y).predict(X[:1000])

    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([min(repeat(run, number=1, repeat=2)), peak])


if __name__ == "__main__":
    af.ARM().fit(np.eye(20), np.arange(20))  # imports are no part of the cost
    print("| model | usual | " + " | ".join(f"10 × {size}" for size in USUAL) + " |\n" + "|---" * 6 + "|")
    for name, (make, varied, arguments) in MODELS.items():
        usual = cost(make, arguments, USUAL)
        cells = [f"{1e3 * usual[0]:,.1f} ms, {usual[1] / 1e6:.2g} MB"]
        for size in USUAL:
            is_varied = size in ("rows", *varied)
            growth = cost(make, arguments, USUAL | {size: 10 * USUAL[size]}) / usual if is_varied else None
            cells.append("" if growth is None else f"{growth[0]:.1f}, {growth[1]:.1f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
