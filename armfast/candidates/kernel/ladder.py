"""The choice of a bandwidth by cross-validation, among the steps of a ladder that is fixed by x alone."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from armfast.support.arrays import Floats, Indices
from armfast.support.records import frozen

STEPS_PER_OCTAVE = 8
FLAT = 20 * STEPS_PER_OCTAVE  # so wide that the fit is the mean, or the least-squares plane
_HIGHEST = 3 * STEPS_PER_OCTAVE
_LOWEST = -100 * STEPS_PER_OCTAVE
_TIE = 1e-7  # a step that gains less than this share may owe it to rounding
# What a step must gain over the flat fit, in rows × log(score). On pure noise, about one data set in twenty has that.
_EVIDENCE = 4.0


@frozen
class Ladder:
    """Step k has the bandwidths spreads × 2^(k / 8)."""

    spreads: Floats
    lowest: int

    @staticmethod
    def of(x: Floats, numbers: int) -> "Ladder":
        """The first `numbers` columns are numbers, and the rest categories."""
        share = len(x) ** (-1 / x.shape[1])  # of each column's range, that a cell with one row in it spans
        scales = [_number_scales(x[:, j], share) if j < numbers else _level_scales(x[:, j]) for j in range(x.shape[1])]
        spreads, finest = np.array(scales).T
        return Ladder(spreads, max(_LOWEST, math.floor(STEPS_PER_OCTAVE * math.log2((finest / spreads).min()))))

    def bandwidths(self, step: int) -> Floats:
        return self.spreads * 2.0 ** (step / STEPS_PER_OCTAVE)

    def search(self, score: Callable[[int], Floats], rows: Floats, negligible: Floats) -> Indices:
        """Return the best step of each split, from a function that gives all their scores at one step.

        Each split has a count of `rows`, and a gain that is `negligible`. Its result depends on its own scores alone.
        """
        score = cache(score)
        best, least = np.full(len(rows), FLAT), score(FLAT).copy()

        def consider(step: int, is_open: np.ndarray) -> None:
            is_better = is_open & (score(step) < (1 - _TIE) * least - negligible)
            best[is_better], least[is_better] = step, score(step)[is_better]

        # A score well above the best is that of a fit which follows the noise, and narrower ones only do so more.
        is_descending, slack = np.ones(len(rows), dtype=bool), 1.1 + 30 / rows
        for step in range(_HIGHEST, self.lowest - 1, -STEPS_PER_OCTAVE):
            consider(step, is_descending)
            is_descending &= score(step) <= slack * least + negligible
            if not is_descending.any():
                break
        for stride in (4, 2, 1):
            centres = best.copy()
            for centre in np.unique(centres[centres != FLAT]).tolist():
                consider(centre + stride, centres == centre)
                consider(centre - stride, centres == centre)
        return np.where(least * np.exp(_EVIDENCE / rows) < score(FLAT), best, FLAT)


def _number_scales(values: Floats, share: float) -> tuple[float, float]:
    """Return a column's spread, which a far value does not widen, and the finest bandwidth worth trying."""
    ordered = np.sort(values)
    gaps = np.diff(ordered)
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return 1.0, 1.0
    deviation = float((ordered - ordered[0]).std())
    quartile = len(ordered) // 4
    spread = min(deviation, float(ordered[-1 - quartile] - ordered[quartile]) / 1.35 or deviation)
    return spread, float(np.median(gaps)) * max(1, len(gaps) * share) / 8


def _level_scales(codes: Floats) -> tuple[float, float]:
    """Two levels get the spread of a column of 0 and 1."""
    shares = np.bincount(codes.astype(np.int64)) / len(codes)
    return math.sqrt((1 - shares @ shares) / 2), 1 / 8
