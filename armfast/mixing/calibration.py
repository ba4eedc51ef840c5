"""The held-out residuals of a whole mixture, on which its predictive law is calibrated."""

from collections.abc import Callable, Sequence

import numpy as np

from armfast.inputs.schema import Schema
from armfast.mixing.evidence import Evidence
from armfast.mixing.predictive import PredictiveLaw
from armfast.mixing.watch import MOST_ROWS
from armfast.support.arrays import Floats, Indices

LeftOut = Callable[[], Floats] | None

_LEAST_WEIGHT = 1e-6


def calibrate(
    evidence: Evidence, weights: Floats, left_out: Sequence[LeftOut], schema: Schema, weight_unit: float
) -> PredictiveLaw:
    """A split's fit has seen half the rows, so its residuals overstate the errors of the final fit.

    A candidate's residuals are therefore those that its final fit leaves out, where it has them. On many rows the two
    hardly differ, and the splits' come free.
    """
    data, rows = evidence.data, evidence.watched_rows
    total, shares = np.zeros((2, len(rows)))
    for j in np.flatnonzero(weights > _LEAST_WEIGHT).tolist():
        residuals, compute = evidence.mean_by_row(evidence.watched[j]), left_out[j]
        if compute is not None and len(data) <= MOST_ROWS:
            closer = compute()[rows]
            residuals = np.where(np.isfinite(closer), closer, residuals)
        is_known = np.isfinite(residuals)
        total[is_known] += weights[j] * residuals[is_known]
        shares[is_known] += weights[j]
    known = np.flatnonzero(shares)[:: len(rows) // (MOST_ROWS + 1) + 1]
    rows, residuals = rows[known], total[known] / shares[known]
    errors = residuals * data.root_weight[rows]
    crowding = 1.0 if data.groups is None else _crowding(errors, data.groups[rows])
    return PredictiveLaw.calibrate(
        schema, data.x[rows], data.y[rows] - residuals, errors, crowding, data.smallest_scale, weight_unit
    )


def _crowding(errors: Floats, groups: Indices) -> float:
    """Return how many errors tell as much as one independent error, as a group's share their signs or their sizes."""
    ranks = np.abs(errors).argsort(kind="stable").argsort() + 1.0
    scores = np.copysign(ranks, errors), ranks - ranks.mean()
    return max(1.0, *(float(np.square(np.bincount(groups, each)).sum() / max(each @ each, 1)) for each in scores))
