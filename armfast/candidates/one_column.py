"""What the splines share: they are curves of one numeric column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from armfast.forms.curve import Curve
from armfast.forms.function import Function
from armfast.forms.ridge import Ridge
from armfast.inputs.schema import Schema
from armfast.model.base import Estimator


@dataclass(eq=False, repr=False)
class OneColumnEstimator(Estimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on scikit-learn's test data, which has ten columns
        return tags


def find_column(schema: Schema, selection: Any, who: str) -> int:
    columns = schema.find(selection)
    if len(columns) != 1:
        raise ValueError(
            f"{who} takes one column, but got {len(columns)} features. Pick one with columns=, or use AIR for several."
        )
    column = int(columns[0])
    if schema.levels[column]:
        raise ValueError(f"{schema.label(column)} is a category, but {who} needs numbers.")
    return column


def curve_function(width: int, constant: float, curve: Curve, column: int, centre: float, slope: float) -> Function:
    """Return constant + curve(slope × (x[column] − centre))."""
    ridge = Ridge(0.0, np.array([column], dtype=np.int64), np.array([centre]), np.array([slope]), curve)
    return Function.of(width, constant, ridge)
