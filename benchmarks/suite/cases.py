"""Named cases, each with what its method must do at the least.

That is so many floating-point operations, and so many passes over the rows' n × (d + 1) numbers. A multiply-add is
two operations, and an exponential `EXP`. Searches are charged for their usual number of steps.
"""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

import armfast as af

from .samples import as_frame, extras, sample

EXP = 30
SORT = 10  # passes
FEW, SOME, MANY = 50, 5000, 500_000


@dataclass
class Case:
    model: object
    call: str
    rows: int
    columns: int
    flops: Callable[[int, int], float]  # of the rows and the columns
    passes: float
    kind: str = "array"  # or "frame", "weights" or "groups"

    @property
    def bytes(self):
        return 8 * self.passes * self.rows * (self.columns + 1)

    def prepared(self):
        """Return what is to be timed. All calls but `fit` go to a model fitted on 5,000 rows."""
        (X, y), (first_X, first_y) = sample(self.rows, self.columns), sample(SOME, self.columns)
        more, model = extras(self.kind, X), copy(self.model)
        if self.kind == "frame":
            X, first_X = as_frame(X), as_frame(first_X)
        if self.call == "fit":
            return lambda: model.fit(X, y, **more)
        model.fit(first_X, first_y)
        if self.call == "partial_fit":
            return lambda: copy(model).partial_fit(X, y)
        if self.call == "compiled":
            return partial(model.compiled(), X[0])
        if self.call == "armfast_eval_batch":
            return in_c(model, X)
        method = getattr(model, self.call)
        method(X[:1])  # intervals are calibrated on first use
        return lambda: method(X)


def in_c(model, X):
    with tempfile.TemporaryDirectory() as folder:
        library, exported, source = Path(folder, "armfast.so"), Path(folder, "model"), Path(af.get_include())
        subprocess.run(["cc", "-O3", "-shared", "-fPIC", source / "armfast.c", "-o", library, "-lm"], check=True)
        model.export(exported)
        c, buffer = ctypes.CDLL(str(library)), exported.read_bytes()
    c.armfast_open.restype = ctypes.c_void_p
    opened, out = ctypes.c_void_p(c.armfast_open(buffer, ctypes.c_size_t(len(buffer)))), np.empty(len(X))
    return lambda: c.armfast_eval_batch(opened, X.ctypes, ctypes.c_size_t(len(X)), out.ctypes)


def least_squares(terms):
    return lambda n, d: n * terms**2 + terms**3 / 3


def per_row(flops):
    return lambda n, d: n * flops


def kernel_sums(others, rounds=1):
    return lambda n, d: rounds * n * others * (3 * d + EXP)


def simplex(n, d):
    """Six pivots a term, each of which finds every row's speed and step."""
    return least_squares(d + 1)(n, d) + 6 * (d + 1) * n * (2 * d + 10)


def landmark_ridge(landmarks):
    """Its Gram matrix, and five steps of tuning on eight blocks of 250 rows."""
    return lambda n, d: n * landmarks * (landmarks + 3 * d + EXP) + 5 * 8 * 250**2 * (250 + 8 * d + 2 * EXP)


def shrunk(terms, steps):
    return lambda n, d: n * terms**2 + steps * terms**3


def default(n, d):
    """Two halves and all rows cost about two fits of each candidate."""
    return 2 * (landmark_ridge(530)(n, d) + landmark_ridge(1200)(n, d) + shrunk(480, 4)(n, d))


def nested(count, **settings):
    return [af.Linear(columns=range(k + 1), **settings) for k in range(count)]


ABSOLUTE, CURVES = af.Linear(loss="absolute"), af.ARM([af.Linear(), af.Polynomial(2)])
STREAM = af.SequentialARM([af.Linear(), af.Polynomial(2)])
KERNELS = af.ARM([af.KernelRegression(h) for h in (0.02, 0.05, 0.2)], splits=200)
SUBSETS = [af.Linear(columns=subset) for size in range(11) for subset in combinations(range(10), size)]
SPLINES = af.ARM([af.RegressionSpline(), af.SmoothingSpline()], splits=200)
AIR_FLOPS = 5 * 40 + 3 * 15  # of one row: five warps, and about 15 terms

# Each of the 1,024 subsets also returns 3,900 watched residuals, which are written twice.
CASES = {
    "Linear, small": Case(af.Linear(), "fit", FEW, 5, least_squares(6), 3),
    "Linear, wide": Case(af.Linear(), "fit", MANY, 50, least_squares(51), 3),
    "Linear, weights": Case(af.Linear(), "fit", MANY, 5, least_squares(6), 4, "weights"),
    "Linear, frame": Case(af.Linear(), "fit", MANY, 5, least_squares(8), 5, "frame"),
    "Linear, frame, predict": Case(af.Linear(), "predict", MANY, 5, per_row(16), 3, "frame"),
    "absolute loss, wide": Case(ABSOLUTE, "fit", SOME, 50, simplex, 3),
    "absolute loss, long": Case(ABSOLUTE, "fit", MANY, 5, least_squares(12), 15),
    "Polynomial": Case(af.Polynomial(2), "fit", SOME, 50, least_squares(1326), 3),
    "Polynomial, gradient": Case(af.Polynomial(2), "gradient", MANY, 5, per_row(150), 2),
    "RegressionSpline": Case(af.RegressionSpline(), "fit", MANY, 1, per_row(6 * 60), 8),
    "SmoothingSpline, long": Case(af.SmoothingSpline(), "fit", MANY, 1, per_row(40), 6 + SORT),
    "SmoothingSpline, groups": Case(af.SmoothingSpline(), "fit", SOME, 1, per_row(22 * 10 * 130), 3, "groups"),
    "KernelRegression, CV": Case(af.KernelRegression(), "fit", SOME, 5, kernel_sums(3200, rounds=14), 3),
    "KernelRegression, line": Case(af.KernelRegression(0.01), "predict", MANY, 1, per_row(25), 2),
    "KernelRegression, wide": Case(af.KernelRegression(0.5), "predict", SOME, 50, kernel_sums(SOME), 1),
    "KernelRegression, gradient": Case(af.KernelRegression(0.2), "gradient", SOME, 5, kernel_sums(SOME, 1.5), 2),
    "ProjectionPursuit": Case(af.ProjectionPursuit(), "fit", SOME, 50, per_row(12 * 127**2), 15),
    "NeuralNet": Case(af.NeuralNet(), "fit", SOME, 50, per_row(50 * 158**2), 50),
    "NeuralNet, predict": Case(af.NeuralNet(), "predict", MANY, 5, per_row(3 * (20 + EXP)), 1),
    "AIR, small": Case(af.AIR(), "fit", FEW, 5, per_row(4 * 128**2), 3),
    "AIR, groups": Case(af.AIR(), "fit", SOME, 5, per_row(4 * 128**2), 3, "groups"),
    "AIR, long": Case(af.AIR(), "fit", MANY, 5, per_row(4 * 128**2), 30),
    "AIR, predict": Case(af.AIR(), "predict", MANY, 5, per_row(AIR_FLOPS), 1),
    "AIR, gradient": Case(af.AIR(), "gradient", MANY, 5, per_row(2 * AIR_FLOPS), 2),
    "AIR, one point": Case(af.AIR(), "compiled", 1, 5, per_row(AIR_FLOPS), 1),
    "AIR, from C": Case(af.AIR(), "armfast_eval_batch", MANY, 5, per_row(AIR_FLOPS), 1),
    "PenalizedAIR, groups": Case(af.PenalizedAIR(), "fit", SOME, 5, shrunk(480, 25), 3, "groups"),
    "MaternRidge, weights": Case(af.MaternRidge(), "fit", SOME, 5, landmark_ridge(530), 3, "weights"),
    "MaternRidge, predict": Case(af.MaternRidge(0.5), "predict", SOME, 50, kernel_sums(1200), 1),
    "ARM, default, small": Case(af.ARM(), "fit", FEW, 1, lambda n, d: 17 * 5 * 10 * n**3, 3),
    "ARM, default": Case(af.ARM(), "fit", SOME, 5, default, 3),
    "ARM of 50 linear models": Case(af.ARM(nested(50), splits=200), "fit", MANY, 50, least_squares(51), 3),
    "ARM of 1,024 subsets": Case(af.ARM(SUBSETS, splits=200), "fit", SOME, 10, per_row(1024 * 90), 150),
    "ARM of splines": Case(SPLINES, "fit", SOME, 1, per_row(100 * (32 * 90 + 200)), 3),
    "ARM of kernels, groups": Case(KERNELS, "fit", MANY, 1, per_row(3 * 100 * 60), 6 + SORT, "groups"),
    "ARM, interval": Case(CURVES, "predict_interval", MANY, 5, per_row(100 + 6 * 90), 3),
    "Select": Case(af.Select(nested(5)), "fit", MANY, 5, least_squares(6), 6),
    "SequentialARM": Case(STREAM, "fit", MANY, 5, per_row(4 * (7**2 + 22**2)), 10),
    "SequentialARM, one row": Case(STREAM, "partial_fit", 1, 5, per_row(4 * (7**2 + 22**2)), 3),
}
