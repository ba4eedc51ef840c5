"""What mixing costs beyond its fits, and what threads gain. usage: python benchmarks/overheads.py"""

import os
from itertools import combinations
from timeit import repeat

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

import armfast as af


def sample(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(rows, columns))
    return X, np.sin(3 * X[:, 0]) * X[:, 1] + 0.3 * rng.normal(size=rows)


def seconds(run, repeats=5):
    return min(repeat(run, number=1, repeat=repeats))


def foreign_overhead(rows, copies):
    X, y = sample(rows, 5)
    candidates = [LinearRegression(), Ridge(), DecisionTreeRegressor(max_depth=3, random_state=0)]
    model = af.ARM(candidates, splits=100, progress=False)
    splits = list(model.fit(X, y).splits_)

    def bare():
        for candidate in candidates:
            for train, test in splits:
                (clone(candidate) if copies else candidate).fit(X[train], y[train]).predict(X[test])
            candidate.fit(X, y)

    pairs = [(seconds(lambda: model.fit(X, y), 1), seconds(bare, 1)) for _ in range(7)]
    return np.divide(*np.min(pairs, axis=0))


def all_subsets():
    X, y = sample(1000, 10)
    subsets = [subset for size in range(11) for subset in combinations(range(10), size)]
    candidates = [af.Candidate(af.Linear(columns=subset), prior=0.5 ** len(subset)) for subset in subsets]
    return seconds(lambda: af.ARM(candidates, splits=200).fit(X, y))


def thread_gain(rows, **settings):
    X, y = sample(rows, 8)
    one, two = (af.ARM(n_jobs=threads, progress=False, **settings) for threads in (1, 2))
    return seconds(lambda: one.fit(X, y), 2) / seconds(lambda: two.fit(X, y), 2)


if __name__ == "__main__":
    for rows in 200, 5000:
        ratios = foreign_overhead(rows, copies=True), foreign_overhead(rows, copies=False)
        print(f"three scikit-learn models on {rows} rows: {ratios[0]:.2f}x a loop that clones, {ratios[1]:.2f}x bare")
    print(f"1,024 subsets of 10 columns, 1,000 rows, 200 splits: {all_subsets():.2f} s")
    print(f"two threads, the default on 50,000 x 8: {thread_gain(50_000):.2f}x")
    print(f"two threads, AIR on 50,000 x 8 and 20 splits: {thread_gain(50_000, candidates=[af.AIR()], splits=20):.2f}x")
