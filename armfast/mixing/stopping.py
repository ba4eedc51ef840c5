"""`splits="auto"`: stop when further splits would no longer move the predictions."""

import numpy as np

from armfast.mixing.evidence import Evidence
from armfast.mixing.weighting import Weights

TOLERANCE = 0.01  # the Monte Carlo variance of the predictions, as a share of their held-out squared error


def first_count(rows: int) -> int:
    """Fewer splits could agree by chance. On more rows, each split tells more."""
    return 8 if rows <= 1500 else 2


def next_count(evidence: Evidence, weights: Weights) -> int:
    """Return how many splits there should be: as many as there are, if they are enough."""
    is_live = weights.values > 0
    errors = evidence.watched_errors()[is_live]
    errors = errors[:, np.isfinite(errors).all(axis=0)]
    # The deviations sum to zero, so they weigh the differences between predictions as they do those between errors.
    variance = np.square(weights.deviations[:, is_live] @ errors).sum()
    allowed = TOLERANCE * (np.square(weights.values[is_live] @ errors).sum() + errors.shape[1])
    if variance <= allowed:
        return evidence.splits
    return 2 * int(np.ceil(evidence.splits * min(variance / allowed, 4) / 2))
