"""The public estimator, and the reading of its settings."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY
from typing import Any, cast

import numpy as np

from armfast._native import kernel_exact
from armfast.candidates.kernel.ladder import Ladder
from armfast.candidates.kernel.learner import KernelFit, KernelLearner
from armfast.forms.kernel_sums.rows import pick_columns
from armfast.inputs.arguments import is_whole, number_between, one_of
from armfast.inputs.data import Predictors
from armfast.inputs.schema import Schema
from armfast.inputs.tables import find_columns
from armfast.inputs.vectors import CATEGORY
from armfast.model.base import Estimator
from armfast.model.learner import Learner
from armfast.model.parameters import settings
from armfast.support import limits
from armfast.support.arrays import Floats

# A bandwidth more than this factor from its column's range gives the same fit as one that is not, but overflows.
_WIDEST_RATIO = 1e50
# Another level then weighs exp(−125,000). Any less, and that term would round away the distances in other columns.
_NARROWEST_FOR_LEVELS = 0.002


@settings
class KernelRegression(Estimator):
    """The mean of y, or a plane through it, with weights that fall as a Gaussian of the distance from each point.

    Far from the data it predicts the nearest row's y. Constant columns and copies of a column are left out.

    Args:
        bandwidth: The Gaussian's standard deviation in the columns' units, where two different levels of a category
            are 1 apart: one number, or one for each column. "cv" makes it a multiple of each column's spread, chosen
            by leaving out one row, or one group, at a time.
        degree: 0 for the local mean (Nadaraya-Watson), or 1 for the local linear fit.
        columns: Positions or names of the columns to use. All by default.

    Attributes:
        bandwidth_: An array with one bandwidth for each column used.
    """

    bandwidth: Any = "cv"
    _: KW_ONLY
    degree: int = 0

    @property
    def bandwidth_(self) -> Floats:
        return cast(KernelFit, self._fitted.fit).bandwidths.copy()

    def _prepare(self, predictors: Predictors) -> Learner:
        schema = predictors.schema
        picked = find_columns(self.columns, schema.names, schema.width)
        if not is_whole(self.degree) or self.degree not in (0, 1):
            raise ValueError(f"degree must be 0 or 1, not {self.degree!r}.")
        if not picked:
            raise ValueError("columns must pick at least one column.")
        given = _read_bandwidths(self.bandwidth, len(picked))

        numbers, categories = _informative_places(predictors, picked)
        places = numbers + categories
        columns = tuple([picked[place] for place in places])
        way_out = "Use degree=0, or pick fewer columns."
        limits.refuse_above(self.degree * len(numbers), kernel_exact.SLOPE_LIMIT, "columns for degree=1", way_out)
        rule: Floats | Ladder
        if isinstance(self.bandwidth, str):
            rule = Ladder.of(pick_columns(predictors.x, np.array(columns)), len(numbers))
        else:
            rule = np.array([_within_reason(given[place], schema, picked[place]) for place in places])
        return KernelLearner(columns, len(numbers), places, int(self.degree), np.array(given), rule)


def _read_bandwidths(bandwidth: Any, count: int) -> list[float]:
    if isinstance(bandwidth, str):
        one_of(bandwidth, "bandwidth", ["cv"])
        return [math.inf] * count
    bandwidth = bandwidth.tolist() if isinstance(bandwidth, np.ndarray) else bandwidth
    if isinstance(bandwidth, (float, Mapping)) or not isinstance(bandwidth, Iterable):
        return [number_between(bandwidth, "bandwidth")] * count
    each = [number_between(value, "bandwidth") for value in bandwidth]
    if len(each) != count:
        raise ValueError(f"bandwidth has {len(each)} numbers, but must have one for each of the {count} columns used.")
    return each


def _informative_places(predictors: Predictors, picked: list[int]) -> tuple[list[int], list[int]]:
    """Return the places of the numbers and of the categories that vary, and that copy no earlier column."""
    schema, x = predictors.schema, predictors.x
    if len(picked) == 1 and schema.kinds[picked[0]] != CATEGORY:
        return [0], []
    numbers: list[int] = []
    categories: list[int] = []
    alike: dict[tuple[object, ...], list[int]] = {}
    for place, column in enumerate(picked):
        is_category, low, high = schema.kinds[column] == CATEGORY, schema.low[column], schema.high[column]
        earlier = alike.setdefault((is_category, low, high, x[:64, column].tobytes()), [])
        if low < high and not any(np.array_equal(x[:, column], x[:, other]) for other in earlier):
            earlier.append(column)
            (categories if is_category else numbers).append(place)
    # If none varies, any one of them puts all rows at one point, and the fit is the mean.
    return (numbers, categories) if numbers or categories else ([0], [])


def _within_reason(bandwidth: float, schema: Schema, column: int) -> float:
    extent = schema.high.item(column) - schema.low.item(column) or 1.0
    narrowest = _NARROWEST_FOR_LEVELS if schema.kinds[column] == CATEGORY else extent / _WIDEST_RATIO
    return min(max(bandwidth, narrowest), extent * _WIDEST_RATIO)
