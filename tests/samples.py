"""Data and estimators that many tests share."""

import numpy as np

import armfast as af


def wavy(rows, columns=2, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(rows, columns))
    return X, np.sin(3 * X[:, 0]) + X[:, -1] ** 2 + noise * rng.normal(size=rows)


def _few():
    return [af.Linear(), af.Polynomial(2), af.AIR(order=1)]


# Each makes a fresh estimator that takes any number of columns.
GENERAL = {
    "Linear": af.Linear,
    "absolute": lambda: af.Linear(loss="absolute"),
    "Polynomial": lambda: af.Polynomial(3),
    "kernel": lambda: af.KernelRegression(),
    "local_linear": lambda: af.KernelRegression(degree=1),
    "ProjectionPursuit": lambda: af.ProjectionPursuit(),
    "NeuralNet": lambda: af.NeuralNet(),
    "AIR": lambda: af.AIR(),
    "PenalizedAIR": lambda: af.PenalizedAIR(),
    "smooth_matern": lambda: af.MaternRidge(),
    "rough_matern": lambda: af.MaternRidge(0.5),
    "ARM": lambda: af.ARM(),
    "stacking": lambda: af.ARM(_few(), weighting="stacking", splits=6),
    "SequentialARM": lambda: af.SequentialARM([af.Linear(), af.Polynomial(2)]),
    "Select": lambda: af.Select(_few()),
}
ONE_COLUMN = {"RegressionSpline": lambda: af.RegressionSpline(), "SmoothingSpline": lambda: af.SmoothingSpline()}
EVERY = GENERAL | ONE_COLUMN
