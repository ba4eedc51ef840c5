"""Chooses the penalty by leaving out whole groups, as GCV overfits when a group's rows share their noise."""

import math

import numpy as np

from armfast.candidates.smoothing_spline.points import Points
from armfast.support.arrays import Floats, Indices

_FOLDS = 10
_MOST_POINTS = 10_000  # past this, the search runs on the means of close rows
_STEP = 2.0  # of the log penalty


def deal_folds(groups: Indices | None) -> Indices | None:
    """Return each row's fold, or None if the groups give no reason or no way to leave any out."""
    if groups is None:
        return None
    places = np.cumsum(np.bincount(groups) > 0) - 1
    return places[groups] % _FOLDS if 0 < places[-1] < len(groups) - 1 else None


def held_out_residuals(points: Points, folds: Indices, penalty: float) -> Floats:
    is_training = folds[:, None] != np.arange(folds.max() + 1)
    return points.split_residuals(is_training, penalty=penalty)[~is_training]


def penalty_by_folds(points: Points, folds: Indices) -> float:
    """Scan from a straight line to near interpolation, then refine the best step by a parabola."""
    if len(points) > _MOST_POINTS:
        points, folds = _pool_close_rows(points, folds)
    top = points.weight.sum() * np.ptp(points.x) ** 3 or 1.0  # gives a straight line
    penalties = top * np.exp(-np.arange(0, 4 * math.log(len(points)) + 9, _STEP))
    errors = np.array([points.weight @ held_out_residuals(points, folds, each) ** 2 for each in penalties])
    errors *= 1 + 1e-9 * np.arange(len(errors))  # ties go to the smoother fit
    best = int(errors.argmin())
    if best in (0, len(errors) - 1):
        return float(penalties[best])
    before, after = errors[best - 1] - errors[best], errors[best + 1] - errors[best]
    return float(penalties[best] * math.exp(_STEP * 0.5 * (after - before) / (after + before)))


def _pool_close_rows(points: Points, folds: Indices) -> tuple[Points, Indices]:
    """Replace each fold's rows in a cell by their mean. Cells are narrow both in x and in rank."""
    x, y, weight = points.sorted
    x, y = x - x[0], y - y[0]
    rank = np.maximum.accumulate(np.where(np.diff(x, prepend=0) > 0, np.arange(len(x)), 0))  # the same for tied x
    cells = ((x + rank / len(x)) * (_MOST_POINTS / _FOLDS / 2)).astype(np.int64) * _FOLDS + folds[points.order]
    totals = np.bincount(cells, weight).astype(float)
    used = np.flatnonzero(totals)
    mean_x, mean_y = (np.bincount(cells, weight * values)[used] / totals[used] for values in (x, y))
    return Points(mean_x, mean_y, totals[used], mean_x.argsort(), points.scale), used % _FOLDS
