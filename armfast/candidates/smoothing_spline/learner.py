"""Fits a smoothing spline on given rows, or on many splits at once."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from armfast._native import smoothing
from armfast.candidates.one_column import curve_function
from armfast.candidates.smoothing_spline.groups import deal_folds, held_out_residuals, penalty_by_folds
from armfast.candidates.smoothing_spline.points import Points
from armfast.forms.curve import Curve
from armfast.inputs.batch import Batch
from armfast.inputs.data import Data
from armfast.model.learner import Family, Fit, Learner, SharingFamily, Trained
from armfast.support.arrays import Floats
from armfast.support.records import frozen, record


@record
class SmoothingFit(Fit):
    penalty: float


class SmoothingFamily(SharingFamily):
    """Sorts the rows once, and fits all splits in one compiled call."""

    def __init__(self, learners: Sequence["SmoothingLearner"], data: Data) -> None:
        super().__init__(learners, data)
        self._df, self._points = learners[0].df, Points.of(data, learners[0].column)

    @classmethod
    def gather(cls, learners: Sequence["SmoothingLearner"], data: Data) -> list[Family]:
        return [(Family if each.leaves_out_groups(data) else cls)([each], data) for each in learners]

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        yield self._points.split_residuals(batch.is_training, df=self._df)


@frozen
class SmoothingLearner(Learner):
    family = SmoothingFamily
    has_complexity = True

    column: int
    df: float  # NaN if it is to be chosen

    def leaves_out_groups(self, data: Data) -> bool:
        return data.groups is not None and math.isnan(self.df)

    def fit(self, data: Data) -> Trained:
        points, folds = Points.of(data, self.column), deal_folds(data.groups)
        penalty = penalty_by_folds(points, folds) if folds is not None and math.isnan(self.df) else math.nan
        table, residuals = np.empty(smoothing.table_shape(len(points))), np.empty((2, len(points)))
        knots, penalty, df, y_origin = smoothing.fit(
            points.x, points.y, points.weight, points.order, self.df, penalty, table, residuals
        )
        function = curve_function(data.x.shape[1], y_origin, _curve(table[:knots]), self.column, 0.0, points.scale)
        return Trained(
            SmoothingFit(function, df, penalty / points.scale / points.scale / points.scale),
            lambda: residuals[0],
            lambda: residuals[1] if folds is None else held_out_residuals(points, folds, penalty),
        )


def _curve(knots: Floats) -> Curve:
    cubics = np.zeros((len(knots) + 1, 4))
    cubics[0, :2], cubics[1:] = knots[0, 1:3], knots[:, 1:5]
    return Curve(knots[:, 0].copy(), cubics)
