"""The public estimator."""

from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY
from typing import Any, cast

import numpy as np

from armfast.candidates.one_column import OneColumnEstimator, find_column
from armfast.candidates.regression_spline.basis import SplineBasis
from armfast.candidates.regression_spline.choice import CRITERIA
from armfast.candidates.regression_spline.learner import RegressionSplineFit, RegressionSplineLearner
from armfast.inputs.arguments import one_of, whole_number
from armfast.inputs.data import Predictors
from armfast.model.learner import Learner
from armfast.model.parameters import settings
from armfast.support import limits

_MOST_COUNTS = 200


@settings
class RegressionSpline(OneColumnEstimator):
    """Least squares on cubic B-splines of one column. It is linear outside the data.

    Args:
        n_knots: The number of equally spaced interior knots, or a sequence of numbers to choose from. The choice
            passes over a number that has under two rows for each term, or a term that the rows barely touch.
        criterion: "aic" or "bic".
        columns: The position or name of the column, if X has several.

    Attributes:
        n_knots_: The number chosen.
        rank_: The number of terms that the rows determine, at most `n_knots_` + 4.
    """

    n_knots: int | Sequence[int] = (0, 1, 2, 3, 4, 5)
    _: KW_ONLY
    criterion: str = "aic"

    def _prepare(self, predictors: Predictors) -> Learner:
        counts, criterion = _read_counts(self.n_knots), one_of(self.criterion, "criterion", CRITERIA)
        column = find_column(predictors.schema, self.columns, "RegressionSpline")
        low, high = float(predictors.schema.low[column]), float(predictors.schema.high[column])
        bases = tuple(
            SplineBasis(column, low, (count + 1) / (high - low) if high > low else 0.0, count) for count in counts
        )
        return RegressionSplineLearner(bases, criterion)

    @property
    def n_knots_(self) -> int:
        return cast(RegressionSplineFit, self._fitted.fit).knots

    @property
    def rank_(self) -> int:
        return cast(int, self._fitted.fit.complexity)


def _read_counts(n_knots: Any) -> list[int]:
    plain = n_knots.tolist() if isinstance(n_knots, np.ndarray) else n_knots
    given = plain if isinstance(plain, Collection) and not isinstance(plain, str) else [plain]
    if not len(given):
        raise ValueError("n_knots must hold at least one number.")
    limits.refuse_above(len(given), _MOST_COUNTS, "choices in n_knots", "Space them more widely.")
    counts = sorted({whole_number(count, "n_knots") for count in given})
    limits.refuse_above(counts[-1] + 4, limits.TERMS, "terms", "Lower n_knots, or use SmoothingSpline.")
    return counts
