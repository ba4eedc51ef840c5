"""The covariance of least-squares coefficients, when the noise may vary between rows or be shared within groups."""

import numpy as np

from armfast.candidates.explain.sweeps import design_chunks
from armfast.forms.series import Terms
from armfast.inputs.data import Data
from armfast.support.arrays import Floats

_NO_SLACK = 1e-9  # 1 − leverage, on a row that the fit passes through whatever its y


def sandwich_root(terms: Terms, whitener: Floats, residuals: Floats, data: Data) -> Floats:
    """Return F such that FᵀF is the HC3 covariance, or the clustered one if the rows have groups.

    `whitener` is rank × terms, and makes the rows of the weighted design orthonormal: it is R⁻ᵀ of a QR factorisation,
    with zeros for dropped terms. `residuals` are y − ŷ, not weighted.
    """
    if len(data) <= len(whitener):
        return np.full((1, len(terms)), np.nan)
    errors = residuals * data.root_weight
    unit = float(np.abs(errors).max()) or 1.0
    meat = (_hc3_meat if data.groups is None else _cluster_meat)(terms, whitener, errors / unit, data)
    variances, directions = np.linalg.eigh(meat)
    return (unit * np.sqrt(variances.clip(0)) * directions).T @ whitener


def _hc3_meat(terms: Terms, whitener: Floats, errors: Floats, data: Data) -> Floats:
    # A row of leverage 1 has no residual to tell its noise by, so it gets the pooled one.
    pooled = np.sqrt(errors @ errors / (len(data) - len(whitener)))
    meat = np.zeros((len(whitener), len(whitener)))
    for rows, design in design_chunks(terms, data.x):
        basis = whitener @ design * data.root_weight[rows]
        slack = 1 - np.einsum("ij,ij->j", basis, basis)
        basis *= np.where(slack > _NO_SLACK, errors[rows] / slack.clip(_NO_SLACK), pooled)
        meat += basis @ basis.T
    return meat


def _cluster_meat(terms: Terms, whitener: Floats, errors: Floats, data: Data) -> Floats:
    """Sum the scores within each group. The rows go by in order of group, so only one sum is ever unfinished."""
    assert data.groups is not None
    order = np.argsort(data.groups, kind="stable")
    is_first = np.diff(data.groups[order], prepend=-1) != 0
    factors = (errors * data.root_weight)[order]
    meat, unfinished = np.zeros((len(whitener), len(whitener))), np.zeros((len(whitener), 1))
    for rows, design in design_chunks(terms, data.x[order]):
        scores = np.hstack([unfinished, whitener @ design * factors[rows]])
        sums = np.add.reduceat(scores, np.flatnonzero(np.append(True, is_first[rows])), axis=1)
        finished, unfinished = sums[:, :-1], sums[:, -1:]
        meat += finished @ finished.T
    groups = int(is_first.sum())
    correction = groups / max(groups - 1, 1) * (len(data) - 1) / (len(data) - len(whitener))
    return correction * (meat + unfinished @ unfinished.T)
