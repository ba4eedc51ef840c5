"""Steps 4 and 5 of ARM: from scores to weights. Stacking is the other way."""

import math
from collections.abc import Callable

import numpy as np

from armfast._native import softmax
from armfast.mixing.evidence import Evidence
from armfast.support.arrays import Floats, Indices
from armfast.support.caching import cached
from armfast.support.records import frozen

_JACKKNIFE_GROUPS = 10
_MISLEADING_RATIO = 5.0  # of root mean square errors
_HUGE = 1e300  # the error of a candidate that mostly fails


@frozen
class Weights:
    values: Floats  # all 0 if no split could be scored
    _deviations: Callable[[], Floats]

    @cached
    def deviations(self) -> Floats:
        """draws × candidates, whose Gram matrix is the Monte Carlo covariance of the values."""
        return self._deviations()

    def mc_error(self) -> Floats:
        if len(self.deviations) < 2:
            return np.full(len(self.values), np.nan)
        return np.sqrt(np.einsum("ij,ij->j", self.deviations, self.deviations))


def arm_weights(evidence: Evidence, priors: Floats, draws: Indices) -> Weights:
    """Normalise prior × likelihood within each split, and average. A prior of 0 shuts a candidate out."""
    shares, values = np.zeros((len(priors), evidence.splits)), np.empty(len(priors))
    softmax.share_out(np.ascontiguousarray(evidence.log_likelihood.T), evidence.law_starts, priors, shares, values)
    return Weights(values, lambda: _deviations_by_draw(shares.T, values, draws))


def _deviations_by_draw(shares: Floats, values: Floats, draws: Indices) -> Floats:
    is_scored = shares.any(axis=1)
    deviations, draws = (shares[is_scored] - values) / max(1, is_scored.sum()), draws[is_scored]
    distinct, draw_of = np.unique(draws, return_inverse=True)
    sums = np.zeros((len(distinct), deviations.shape[1]))
    np.add.at(sums, draw_of, deviations)
    return sums * math.sqrt(len(sums) / max(1, len(sums) - 1))


def is_misled(evidence: Evidence, weights: Weights, priors: Floats, draws: Indices) -> bool:
    """Whether wrong scales have sent the weight to candidates with far larger held-out errors than others have.

    It happens when a fit nearly passes through its training rows, whose residuals then say nothing of its errors.
    """
    if not weights.values.any():
        return True
    typical = np.sort(evidence.square_error, axis=0)[(evidence.splits - 1) // 2]
    sizes = np.fmin(np.sqrt(typical) + evidence.data.smallest_scale, _HUGE)
    bar = weights.values @ sizes / _MISLEADING_RATIO
    return bool(bar > sizes.min() and bar > arm_weights(evidence.by_error_alone(), priors, draws).values @ sizes)


def stacking_weights(evidence: Evidence, priors: Floats, draws: Indices) -> Weights:
    """The convex weights of least held-out squared error, with jackknife deviations over groups of draws."""
    errors, count = evidence.watched_errors(), len(priors)
    is_usable = np.isfinite(evidence.square_error) & (priors > 0)
    watched = np.unique(evidence.cell_splits)
    watched = watched[is_usable[watched].any(axis=1)]
    if not len(watched):
        return Weights(np.zeros(count), lambda: np.zeros((0, count)))

    # Splits on which the same candidates failed are stacked together, without those.
    patterns, pattern_of = np.unique(is_usable[watched], axis=0, return_inverse=True)
    group_of = np.unique(draws[watched] % _JACKKNIFE_GROUPS, return_inverse=True)[1]
    groups = group_of.max() + 1
    totals, counts = np.zeros((groups + 1, count)), np.zeros((groups + 1, 1))
    for number, pattern in enumerate(patterns):
        members = [watched[(pattern_of.ravel() == number) & (group_of == group)] for group in range(groups)]
        grams = [_gram(errors[np.ix_(pattern, np.isin(evidence.cell_splits, each))]) for each in members]
        for left_out in range(groups + 1):  # the last leaves none out
            if splits := sum(len(each) for group, each in enumerate(members) if group != left_out):
                gram = np.sum(grams[:left_out] + grams[left_out + 1 :], axis=0)
                totals[left_out, pattern] += splits * _least_on_simplex(gram)
                counts[left_out] += splits
    estimates = totals / np.maximum(counts, 1)
    deviations = (estimates[:-1] - estimates[:-1].mean(axis=0)) * np.sqrt((groups - 1) / groups)
    return Weights(estimates[-1], lambda: deviations)


def _gram(errors: Floats) -> Floats:
    """The errors are in units of the smallest scale, and adding its square makes all exact fits alike."""
    return errors @ errors.T + errors.shape[1]


def _least_on_simplex(gram: Floats) -> Floats:
    """Minimise wᵀGw. The nonnegative v that minimises vᵀGv + (Σv − 1)² is a multiple of the answer."""
    from scipy.optimize import nnls

    norms = np.sqrt(gram.diagonal())
    correlations = gram / norms / norms[:, None]
    # Copies of one candidate enter once, and share its weight.
    original = ((correlations > 1 - 1e-13) & (np.abs(norms / norms[:, None] - 1) < 1e-9)).argmax(axis=0)
    distinct, copy_of, copies = np.unique(original, return_inverse=True, return_counts=True)
    variances, directions = np.linalg.eigh(correlations[np.ix_(distinct, distinct)])
    system = np.vstack([(directions * np.sqrt(variances.clip(0))).T, norms.min() / norms[distinct]])
    scaled = nnls(system, np.append(np.zeros(len(distinct)), 1), maxiter=30 * len(distinct))[0] / norms[distinct]
    return (scaled / scaled.sum() / copies)[copy_of]
