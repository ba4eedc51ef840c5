"""Finds the directions: adds one ridge at a time, and refits all of them together."""

import numpy as np

from armfast._native import pursuit
from armfast.candidates.pursuit.descent import Descent, descend
from armfast.candidates.pursuit.sample import Sample, unit_directions
from armfast.support.arrays import Floats, chunks
from armfast.support.products import product

_MOST_SEARCHED_ROWS = 10_000
_ROUGH, _FINE = 4.0, 0.6  # tolerances of a descent
_FIRST_PENALTY = 1e-3  # per row
_EXCHANGES = 3
_CLEAR_SIGNAL = 4.0 * pursuit.SCREENING_BINS  # as a chi-squared statistic


def pursue(sample: Sample, terms: int) -> Descent:
    """On many rows, search a fixed sample of them, and let all rows finish the fit."""
    best = Descent.at_mean(sample)
    if len(sample) > 2 * _MOST_SEARCHED_ROWS:
        rows = np.random.default_rng(0).choice(len(sample), _MOST_SEARCHED_ROWS, replace=False)
        rough = pursue(sample.take(rows), terms)
        if len(rough.ridges):
            best = descend(sample, rough.ridges.directions, rough.penalties, rough.ridges.intervals, _FINE)
        return _grow(sample, best, terms)
    return _exchange(sample, _grow(sample, best, terms))


def _grow(sample: Sample, best: Descent, terms: int) -> Descent:
    while len(best.ridges) < terms:
        tolerance = _FINE if len(best.ridges) + 1 == terms else _ROUGH
        larger = _add_ridge(sample, best, _screen(sample, best)[0], tolerance)
        if not larger.criterion < best.criterion:
            break
        best = larger
    return best


def _exchange(sample: Sample, best: Descent) -> Descent:
    """While the residuals clearly hold another ridge, add it and drop the weakest, to escape a local minimum."""
    for _ in range(_EXCHANGES if len(best.ridges) and sample.width > 1 else 0):
        direction, signal = _screen(sample, best)
        if signal < _CLEAR_SIGNAL + 2 * sample.width:
            break
        larger = _add_ridge(sample, best, direction, _ROUGH)
        kept = np.argsort(larger.ridges.coefficients.std(axis=1))[1:]
        trial = descend(sample, larger.ridges.directions[kept], larger.penalties[kept], best.ridges.intervals, _FINE)
        if not trial.criterion < best.criterion - 1:
            break
        best = trial
    return best


def _add_ridge(sample: Sample, start: Descent, direction: Floats, tolerance: float) -> Descent:
    directions = np.vstack([start.ridges.directions, direction])
    penalties = np.append(start.penalties, _FIRST_PENALTY * len(sample))
    return descend(sample, directions, penalties, start.ridges.intervals, tolerance)


def _screen(sample: Sample, fit: Descent) -> tuple[Floats, float]:
    """Return the direction along which a step function explains most of the residuals, and how many variances."""
    weighted = fit.residuals * sample.root_weight
    directions = _promising_directions(sample, weighted)
    sums = np.zeros((len(directions), pursuit.SCREENING_BINS, 2))
    centres, spreads = _bulk(sample, directions)
    for rows in chunks(len(sample), max(256, 50_000 // len(directions))):
        projections = directions @ sample.columns[:, rows]
        pursuit.add_to_bins(projections, centres, spreads, sample.weight[rows], weighted[rows], sums)
    explained = np.vecdot(sums[:, :, 1], sums[:, :, 1] / (sums[:, :, 0] + 1e-300))
    best = (explained * (1 - 1e-9 * np.arange(len(explained)))).argmax()  # ties go to the earlier
    return directions[best], explained[best] / fit.variance


def _bulk(sample: Sample, directions: Floats) -> tuple[Floats, Floats]:
    """Return where the bins of each projection should lie: its mean and deviation, unless outliers have set those."""
    if not sample.has_outliers:
        return np.zeros(len(directions)), np.ones(len(directions))
    projections = np.sort(directions @ sample.columns[:, :: 1 + len(sample) // 2_000])
    tail = projections.shape[1] // 10
    lower, upper = projections[:, tail], projections[:, -1 - tail]
    return (lower + upper) / 2, np.where(upper - lower > 1e-9, (upper - lower) / 2.6, 1)  # as for a normal law


def _promising_directions(sample: Sample, weighted_residuals: Floats) -> Floats:
    """Those of the residuals' slope and strongest curvatures, the columns, and fixed mixtures of the columns."""
    from scipy.linalg import lapack

    pulls = sample.columns * weighted_residuals
    curvatures, principal, _ = lapack.dsyevd(product(pulls, sample.features))
    curved = principal.T[(-np.abs(curvatures)).argsort()[:3]]
    return np.concatenate([unit_directions(pulls.sum(axis=1)[None]), curved, sample.fixed_directions])
