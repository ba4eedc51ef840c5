"""Fits given ridges, by Levenberg-Marquardt steps on all directions with the splines solved anew after each."""

import math
from dataclasses import replace

import numpy as np

from armfast._native import pursuit_splines
from armfast.candidates.pursuit.ridges import Ridges
from armfast.candidates.pursuit.sample import Sample
from armfast.candidates.pursuit.splines import Splines
from armfast.support.arrays import Floats
from armfast.support.records import frozen

_MOST_STEPS = 60
_FIRST_INTERVALS, _MOST_INTERVALS = 10, 80
_COST_PER_DF = 3.0  # AIC's 2 is too little, as the directions were searched for


@frozen
class Descent:
    """Where a descent ended."""

    ridges: Ridges
    penalties: Floats
    residuals: Floats  # times the roots of the weights
    variance: float  # of the noise
    criterion: float  # a corrected AIC: lower is better

    @staticmethod
    def at_mean(sample: Sample) -> "Descent":
        none, residuals = np.zeros(0), sample.y * sample.root_weight
        ridges = Ridges(np.zeros((0, sample.width)), none, none, np.zeros((0, _FIRST_INTERVALS + 3)))
        square_sum = float(residuals @ residuals)
        variance = max(square_sum / len(sample), sample.least_variance)
        return Descent(ridges, none, residuals, variance, _criterion(sample, square_sum, 1))


def descend(sample: Sample, directions: Floats, penalties: Floats, intervals: int, tolerance: float) -> Descent:
    """Fit ridges from these directions, until a step would gain less than `tolerance` times the noise variance.

    It starts again with new knots when a spline needs more, or the projections have moved off the old ones.
    """
    most_intervals = min(len(sample) // (8 * len(directions)), _MOST_INTERVALS)
    start = Ridges.flat(sample, directions, intervals)
    for _ in range(6):
        ridges, splines = _descend_on_fixed_knots(sample, start, penalties, tolerance)
        needs_more = splines.mode_df.sum(axis=1).max() > 0.6 * (intervals + 3) and 2 * intervals <= most_intervals
        intervals *= 2 if needs_more else 1
        start, penalties = Ridges.flat(sample, ridges.directions, intervals), splines.penalties
        if not needs_more and ridges.has_knots_like(start):
            break
    # The last solve has moved the splines, by much if the directions are alike, so earlier residuals would not do.
    residuals = ridges.residuals(sample)
    return Descent(ridges, penalties, residuals, splines.variance, _criterion(sample, splines.square_sum, splines.df))


def _descend_on_fixed_knots(
    sample: Sample, ridges: Ridges, penalties: Floats, tolerance: float
) -> tuple[Ridges, Splines]:
    gram = ridges.linearise(sample, turning=False)
    splines = Splines.solve(sample, ridges, gram, penalties).tuned(sample, ridges, gram)
    ridges = replace(ridges, amplitudes=splines.amplitudes)
    gram = ridges.linearise(sample)
    splines, damping = Splines.solve(sample, ridges, gram, splines.penalties), 1e-2
    for _ in range(_MOST_STEPS):
        trial, gain = _step(ridges, gram, splines, damping)
        if not gain > tolerance * splines.variance:
            break
        trial_gram = trial.linearise(sample)
        trial_splines = Splines.solve(sample, trial, trial_gram, splines.penalties)
        share = (splines.objective - trial_splines.objective) / gain
        if share > 0:
            ridges, gram = trial, trial_gram
            splines = trial_splines.tuned(sample, ridges, gram)
        if not share > 0.25:
            # Where small predicted gains keep failing, the rest of the way down only fits noise.
            damping, tolerance = 10 * damping, min(3 * tolerance, 10)
        elif share > 0.5:
            damping = max(damping / 10, 1e-9)
    return replace(ridges, amplitudes=splines.amplitudes), splines


def _step(ridges: Ridges, gram: Floats, splines: Splines, damping: float) -> tuple[Ridges, float]:
    """Return the ridges after a damped Gauss-Newton step, and the fall of the objective that it predicts."""
    directions, amplitudes, scales = ridges.directions.copy(), splines.amplitudes.copy(), ridges.scales
    gain = pursuit_splines.turn(gram, splines.root, splines.effects, scales, damping, directions, amplitudes.ravel())
    return Ridges(directions, scales, ridges.offsets, amplitudes), gain


def _criterion(sample: Sample, square_sum: float, df: float) -> float:
    rows = len(sample)
    cost = _COST_PER_DF * df * rows / max(rows - df, 1e-9)
    return rows * math.log(max(square_sum / rows, sample.least_variance)) + cost
