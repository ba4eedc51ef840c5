"""One small fitted model of each kind, on a table with every kind of column."""

from functools import cache

import numpy as np
import pandas as pd

import armfast as af

_NUMBERS = ["speed", "load"]
SETTINGS = {
    "Linear": lambda: af.Linear(),
    "Linear-absolute": lambda: af.Linear(loss="absolute", columns=[*_NUMBERS, "alloy"]),
    "Polynomial": lambda: af.Polynomial(2, columns=[*_NUMBERS, "alloy"]),
    "RegressionSpline": lambda: af.RegressionSpline(columns="speed"),
    "SmoothingSpline": lambda: af.SmoothingSpline(columns="speed"),
    "KernelRegression": lambda: af.KernelRegression(columns=[*_NUMBERS, "alloy"]),
    "KernelRegression-linear": lambda: af.KernelRegression(0.4, degree=1, columns="speed"),
    "ProjectionPursuit": lambda: af.ProjectionPursuit(),
    "NeuralNet": lambda: af.NeuralNet(2),
    "AIR": lambda: af.AIR(),
    "AIR-fourier": lambda: af.AIR(basis="fourier", truncation={"load": 1}, columns=_NUMBERS),
    "PenalizedAIR": lambda: af.PenalizedAIR(1),
    "MaternRidge": lambda: af.MaternRidge(),
    "MaternRidge-rough": lambda: af.MaternRidge(0.5),
    "ARM": lambda: af.ARM(),
    "ARM-laws": lambda: af.ARM(_few(), errors=("normal", af.StudentT(4)), variance="local", splits=6),
    "SequentialARM": lambda: af.SequentialARM(_few(), burn_in=0.8),
    "Select": lambda: af.Select(_few()),
}


def _few():
    return [af.Linear(), af.Candidate(af.Polynomial(3, columns=_NUMBERS), name="cubic", prior=2)]


def wear_table(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "speed": rng.uniform(0, 3, rows),
            "alloy": rng.choice(["brass", "steel", "zinc"], rows),
            "load": rng.uniform(1, 2, rows),
            "day": np.datetime64("2020-01-01", "s") + rng.integers(0, 900, rows) * np.timedelta64(1, "D"),
        }
    )
    y = np.sin(2 * X["speed"]) * X["load"] + (X["alloy"] == "brass") + rng.normal(0, 0.1, rows)
    return X, y.to_numpy()


def as_points(X):
    """The rows of a `wear_table` as the C evaluator takes them."""
    codes = X["alloy"].map({"brass": 0, "steel": 1, "zinc": 2})
    seconds = X["day"].to_numpy().astype("datetime64[s]").astype(np.int64)
    return np.column_stack([X["speed"], codes, X["load"], seconds]).astype(np.float64)


@cache
def fitted(name):
    """Tests share the result, so they must not fit it again."""
    return SETTINGS[name]().fit(*wear_table())
