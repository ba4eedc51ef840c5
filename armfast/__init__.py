"""Adaptive regression by mixing, and additive interactive series models, on a compiled core."""

from importlib import import_module
from typing import Any

_HOMES = {
    "AIR": "candidates.air",
    "ARM": "mixing.arm",
    "Candidate": "mixing.candidate",
    "KernelRegression": "candidates.kernel",
    "Linear": "candidates.linear",
    "MaternRidge": "candidates.matern",
    "NeuralNet": "candidates.network",
    "NotFittedError": "support.errors",
    "PenalizedAIR": "candidates.penalized",
    "Polynomial": "candidates.polynomial",
    "ProjectionPursuit": "candidates.pursuit",
    "RegressionSpline": "candidates.regression_spline",
    "Select": "mixing.select",
    "SequentialARM": "mixing.sequential",
    "SmoothingSpline": "candidates.smoothing_spline",
    "StudentT": "mixing.laws",
    "get_include": "config",
    "load": "model.storage",
    "show_config": "config",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    globals()[name] = getattr(import_module(f"armfast.{_HOMES[name]}"), name)
    return globals()[name]
