"""`splits="auto"`: stop when further splits would no longer move the predictions."""

import math

import numpy as np

from armfast.mixing.evidence import Evidence
from armfast.mixing.weighting import Weights, arm_weights

# The Monte Carlo variance of the predictions, as a share of their held-out squared error. Splits of few rows are cheap.
_TOLERANCE, _TOLERANCE_ON_FEW_ROWS, _FEW_ROWS = 0.02, 0.01, 500
_NEGLIGIBLE = 1e-5  # the same, as a share of the variance of y: noise-free data can take long to meet the first
_FIRST_COUNTS = (60, 16), (200, 8), (2000, 4), (math.inf, 2)  # up to so many rows, so many splits
_MOST_GROWTH = 2  # an early estimate of that variance is too rough to jump further on


def first_count(rows: int) -> int:
    """Fewer splits could agree by chance. On more rows, each split tells more."""
    return next(count for most_rows, count in _FIRST_COUNTS if rows <= most_rows)


def next_count(evidence: Evidence, weights: Weights) -> int:
    """Return how many splits there should be: as many as there are, if they are enough."""
    is_live = weights.values > 0
    errors = evidence.watched_errors()[is_live]
    errors = errors[:, np.isfinite(errors).all(axis=0)]
    # A split and its complement are one draw. A few draws hide disagreement that the single splits show.
    by_split = arm_weights(evidence, is_live.astype(np.float64), np.arange(evidence.splits))
    # The deviations sum to zero, so they weigh the differences between predictions as they do those between errors.
    variance = max(np.square(each.deviations[:, is_live] @ errors).sum() for each in (weights, by_split))
    negligible = errors.shape[1] * max(_NEGLIGIBLE * (evidence.data.y_spread / evidence.data.smallest_scale) ** 2, 1)
    tolerance = _TOLERANCE_ON_FEW_ROWS if len(evidence.data) <= _FEW_ROWS else _TOLERANCE
    allowed = max(tolerance * np.square(weights.values[is_live] @ errors).sum(), negligible)
    if variance <= allowed:
        return evidence.splits
    return 2 * math.ceil(evidence.splits * min(variance / allowed, _MOST_GROWTH) / 2)
