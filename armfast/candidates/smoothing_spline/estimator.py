"""The public estimator."""

import math
from typing import cast

from armfast.candidates.one_column import OneColumnEstimator, find_column
from armfast.candidates.smoothing_spline.learner import SmoothingFit, SmoothingLearner
from armfast.inputs.arguments import number_between
from armfast.inputs.data import Predictors
from armfast.model.learner import Learner
from armfast.model.parameters import settings


@settings
class SmoothingSpline(OneColumnEstimator):
    """The curve f of one column that minimises Σ w (y − f(x))² + penalty × ∫ f''². It is linear outside the data.

    Each distinct x is a knot. Past 4,096 rows, close neighbours share one at their mean.

    Args:
        df: The degrees of freedom, from 2 for a straight line. The number of knots, or more, interpolates.
            By default GCV chooses them, or cross-validation over whole groups if `fit` is given `groups`.
        columns: The position or name of the column, if X has several.

    Attributes:
        df_: The trace of the smoother matrix.
        penalty_: SciPy's `lam`, for weights of mean 1. It is infinite for a straight line.
    """

    df: float | None = None

    def _prepare(self, predictors: Predictors) -> Learner:
        df = math.nan if self.df is None else number_between(self.df, "df", 2, closed=True)
        return SmoothingLearner(find_column(predictors.schema, self.columns, "SmoothingSpline"), df)

    @property
    def df_(self) -> float:
        return cast(float, self._fitted.fit.complexity)

    @property
    def penalty_(self) -> float:
        return cast(SmoothingFit, self._fitted.fit).penalty
