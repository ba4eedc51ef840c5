"""Fits given ridges: Levenberg-Marquardt steps on all directions and splines together, with the smoothness retuned."""

import math
from dataclasses import dataclass, replace

import numpy as np

from armfast.candidates.pursuit.ridges import FREE_MODES, Ridges
from armfast.candidates.pursuit.sample import Sample
from armfast.support.arrays import Floats

# Per row. The ridges share their constant, and may share more, so every solve is damped a little.
_LEAST_DAMPING = 1e-10
_PENALTY_RANGE = 1e-20, 1e3
_MOST_STEPS = 60
_FIRST_INTERVALS, _MOST_INTERVALS = 10, 80
_COST_PER_DF = 3.0  # AIC's 2 is too little, as the directions were searched for


@dataclass(frozen=True, eq=False)
class Splines:
    """The best splines along fixed directions, for given penalties."""

    penalties: Floats  # of each ridge
    amplitudes: Floats
    square_sum: float
    objective: float  # with the penalty
    df: Floats  # ridges × modes

    @staticmethod
    def solve(ridges: Ridges, gram: Floats, penalties: Floats, rows: int) -> "Splines":
        from scipy.linalg import lapack

        current, diagonal = ridges.amplitudes.ravel(), _diagonal(ridges, penalties)
        size, damped = len(current), diagonal + _LEAST_DAMPING * rows
        root = lapack.dtrtri(lapack.dpotrf(gram[:size, :size] + np.diag(damped))[0])[0]
        change = root @ ((gram[-1, :size] - diagonal * current) @ root)
        amplitudes = current + change
        square_sum = max(gram[-1, -1] + change @ (gram[:size, :size] @ change - 2 * gram[-1, :size]), 0)
        df = 1 - damped * np.einsum("ij,ij->i", root, root)
        shape, objective = ridges.amplitudes.shape, square_sum + diagonal @ amplitudes**2
        return Splines(penalties, amplitudes.reshape(shape), square_sum, objective, df.reshape(shape))


@dataclass(frozen=True, eq=False)
class Descent:
    """Where a descent ended."""

    ridges: Ridges
    penalties: Floats
    residuals: Floats  # times the roots of the weights
    variance: float  # of the noise
    largest_df: float  # of one spline
    criterion: float  # a corrected AIC: lower is better

    @staticmethod
    def at_mean(sample: Sample) -> "Descent":
        none, residuals = np.zeros(0), sample.y * sample.root_weight
        ridges, square_sum = Ridges(np.zeros((0, sample.width)), none, none, np.zeros((0, _FIRST_INTERVALS + 3))), residuals @ residuals
        return Descent(ridges, none, residuals, square_sum / len(sample), 0, _criterion(sample, square_sum, 1))


def descend(sample: Sample, directions: Floats, penalties: Floats, intervals: int, tolerance: float) -> Descent:
    """Fit ridges from these directions, until a step would gain less than `tolerance` times the noise variance.

    It starts again with new knots when the projections have moved off the old ones, or a spline needs more.
    """
    most_intervals = min(len(sample) // (8 * len(directions)), _MOST_INTERVALS)
    for _ in range(6):
        end = _descend_on_fixed_knots(sample, Ridges.flat(sample, directions, intervals), penalties, tolerance)
        if end.largest_df > 0.6 * (intervals + 3) and 2 * intervals <= most_intervals:
            intervals *= 2
        elif np.vecdot(end.ridges.directions, directions).min() > 0.8:
            break
        directions, penalties = end.ridges.directions, end.penalties
    return end

def _descend_on_fixed_knots(sample: Sample, ridges: Ridges, penalties: Floats, tolerance: float) -> Descent:
    splines = _tune(sample, ridges, ridges.linearise(sample)[0], penalties)
    ridges = replace(ridges, amplitudes=splines.amplitudes)
    gram, residuals = ridges.linearise(sample)
    damping = 1e-4
    for _ in range(_MOST_STEPS):
        trial, gain = _step(ridges, gram, splines, damping, len(sample))
        if gain < tolerance * _variance(sample, splines):
            break
        trial_gram, trial_residuals = trial.linearise(sample)
        trial_splines = Splines.solve(trial, trial_gram, splines.penalties, len(sample))
        share = (splines.objective - trial_splines.objective) / gain
        if share > 0:
            ridges, gram, residuals = trial, trial_gram, trial_residuals
            splines = _tune(sample, ridges, gram, splines.penalties, trial_splines)
        damping *= 10 if share < 0.25 else 0.1 if share > 0.5 else 1
    criterion = _criterion(sample, splines.square_sum, _total_df(sample, splines))
    ridges = replace(ridges, amplitudes=splines.amplitudes)
    return Descent(ridges, splines.penalties, residuals, _variance(sample, splines), splines.df.sum(1).max(), criterion)


def _step(ridges: Ridges, gram: Floats, splines: Splines, damping: float, rows: int) -> tuple[Ridges, float]:
    """Return the ridges after a damped Gauss-Newton step, and its predicted gain over refitting the splines alone."""
    from scipy.linalg import lapack

    size, (count, width) = ridges.amplitudes.size, ridges.directions.shape
    diagonal, pull, matrix = _diagonal(ridges, splines.penalties), gram[-1, :-1].copy(), gram[:-1, :-1].copy()
    pull[:size] -= diagonal * ridges.amplitudes.ravel()
    matrix.ravel()[:: len(matrix) + 1][:size] += diagonal + _LEAST_DAMPING * rows
    for direction, start in zip(ridges.directions, range(size, len(matrix), width), strict=True):
        block = matrix[start : start + width, start : start + width]
        # A step along the direction itself would only stretch the spline, to dodge the penalty.
        stiffness = block.trace() / width + 1e-20
        block += stiffness * (1e4 * np.outer(direction, direction) + max(damping, 1e-9) * np.eye(width))
    root, failure = lapack.dpotrf(matrix, overwrite_a=True)
    if failure:
        return ridges, 0.0
    effects = lapack.dtrtrs(root, pull, trans=1)[0]
    step = lapack.dtrtrs(root, effects)[0]
    directions = ridges.directions + step[size:].reshape(count, width) / ridges.scales[:, None]
    directions /= np.sqrt(np.vecdot(directions, directions))[:, None]
    moved = Ridges(directions, ridges.scales, ridges.offsets, ridges.amplitudes + step[:size].reshape(count, -1))
    return moved, effects[size:] @ effects[size:]


def _tune(sample: Sample, ridges: Ridges, gram: Floats, penalties: Floats, splines: Splines | None = None) -> Splines:
    """Raise the marginal likelihood by MacKay's updates of the penalties, until the degrees of freedom settle."""
    splines = splines or Splines.solve(ridges, gram, penalties, len(sample))
    for _ in range(10):
        rough, rough_df = splines.amplitudes[:, FREE_MODES:], splines.df[:, FREE_MODES:].sum(axis=1)
        penalties = _variance(sample, splines) * rough_df / (np.vecdot(rough, rough) + 1e-100)
        penalties = np.minimum(np.maximum(penalties, _PENALTY_RANGE[0] * len(sample)), _PENALTY_RANGE[1] * len(sample))
        if (rough_df * np.abs(np.log(penalties / splines.penalties))).max() < 0.3:
            break
        splines = Splines.solve(ridges, gram, penalties, len(sample))
    return splines

def _diagonal(ridges: Ridges, penalties: Floats) -> Floats:
    diagonal = np.zeros(ridges.amplitudes.shape)
    diagonal[:, FREE_MODES:] = penalties[:, None]
    return diagonal.ravel()


def _total_df(sample: Sample, splines: Splines) -> float:
    return float(splines.df.sum()) + len(splines.df) * (sample.width - 1)


def _variance(sample: Sample, splines: Splines) -> float:
    return max(splines.square_sum / max(len(sample) - _total_df(sample, splines), 1), sample.least_variance)


def _criterion(sample: Sample, square_sum: float, df: float) -> float:
    rows = len(sample)
    cost = _COST_PER_DF * df * rows / max(rows - df, 1e-9)
    return rows * math.log(max(square_sum / rows, sample.least_variance)) + cost
