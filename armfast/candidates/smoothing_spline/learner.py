"""Fits a smoothing spline on given rows, or on many splits at once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from armfast._native import smoothing
from armfast.candidates.one_column import curve_function
from armfast.candidates.smoothing_spline.groups import deal_folds, held_out_residuals, penalty_by_folds
from armfast.candidates.smoothing_spline.points import Points
from armfast.forms.curve import Curve
from armfast.inputs.batch import Batch
from armfast.inputs.data import Data
from armfast.model.learner import CELLS_PER_BATCH, Family, Fit, Learner, Trained
from armfast.support.arrays import Floats
from armfast.support.records import record

_X, _SLACK = 0, 3  # columns of the table of knots
_MOST_UNTHINNED_KNOTS = 2_000
_PIECES_PER_DF = 64


@record
class SmoothingFit(Fit):
    penalty: float


class SmoothingFamily(Family):
    """Sorts the rows once, and fits all splits in one compiled call."""

    def __init__(self, learners: Sequence["SmoothingLearner"], data: Data) -> None:
        super().__init__(learners, data)
        self._df, self._points = learners[0].df, Points.of(data, learners[0].column)

    @classmethod
    def gather(cls, learners: Sequence["SmoothingLearner"], data: Data) -> list[Family]:
        return [(Family if each.leaves_out_groups(data) else cls)([each], data) for each in learners]

    @property
    def batch_size(self) -> int:
        return max(2, min(256, CELLS_PER_BATCH // 4 // len(self.data)))

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        yield self._points.split_residuals(batch.is_training, df=self._df)


@dataclass(frozen=True, eq=False)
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
        table, residuals = np.empty((len(points), smoothing.KNOT_SIZE)), np.empty((2, len(points)))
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
    if len(knots) > _MOST_UNTHINNED_KNOTS:
        knots = _thin(knots)
    cubics = np.empty((len(knots) + 1, 4))
    smoothing.fill_cubics(knots, cubics)
    return Curve(knots[:, _X].copy(), cubics)


def _thin(knots: Floats) -> Floats:
    """Keep enough knots that cubics through their values and slopes stray by far less than the fit's own error.

    Leverage measures how fast the curve can turn. Both ends of each step are kept, so a wide gap keeps its own cubic.
    """
    steps = np.floor(_PIECES_PER_DF * (np.cumsum(1 - knots[:, _SLACK]) + 8 * (knots[:, _X] - knots[0, _X])))
    is_step = np.diff(steps, prepend=-1, append=np.inf) > 0
    return knots[is_step[:-1] | is_step[1:]]
