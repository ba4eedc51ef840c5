"""The candidates of `ARM()`."""

from typing import Any

from armfast.candidates.linear import Linear
from armfast.candidates.matern import MaternRidge
from armfast.candidates.penalized import PenalizedAIR
from armfast.inputs.data import Predictors


def default_library(predictors: Predictors) -> list[Any]:
    library: list[Any] = [Linear(), PenalizedAIR(1)]
    if 1 < predictors.schema.width <= 100:
        library.append(PenalizedAIR(2))
    return [*library, MaternRidge(), MaternRidge(0.5)]
