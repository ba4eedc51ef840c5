"""The candidates of `ARM()`."""

from typing import Any

from armfast.candidates.linear import Linear
from armfast.inputs.data import Predictors


def default_library(predictors: Predictors) -> list[Any]:
    return [Linear()]
