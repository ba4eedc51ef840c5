"""Steps 4 and 5 of ARM: from scores to weights. Stacking is the other way."""

import math
from dataclasses import dataclass

import numpy as np

from armfast.mixing.evidence import Evidence
from armfast.support.arrays import Floats, Indices

_JACKKNIFE_GROUPS = 10


@dataclass(frozen=True)
class Weights:
    values: Floats  # all 0 if no split could be scored
    deviations: Floats  # draws × candidates, whose Gram matrix is the Monte Carlo covariance of the values

    @property
    def mc_error(self) -> Floats:
        if len(self.deviations) < 2:
            return np.full(len(self.values), np.nan)
        return np.sqrt(np.einsum("ij,ij->j", self.deviations, self.deviations))


def arm_weights(evidence: Evidence, priors: Floats, draws: Indices) -> Weights:
    """Normalise prior × likelihood within each split, and average. A prior of 0 shuts a candidate out."""
    starts = evidence.law_starts[:-1]
    law_counts = evidence.law_starts[1:] - starts
    log_priors = np.log(priors / law_counts, out=np.full(len(priors), -np.inf), where=priors > 0)
    logs = evidence.log_likelihood + log_priors.repeat(law_counts)
    best = logs.max(axis=1)
    scored = (best > -np.inf).nonzero()[0]
    if not len(scored):
        return Weights(np.zeros(len(priors)), np.zeros((0, len(priors))))
    shares = np.add.reduceat(np.exp(logs[scored] - best[scored, None]), starts, axis=1)
    shares /= len(scored) * shares.sum(axis=1, keepdims=True)
    values = shares.sum(axis=0)
    by_draw = np.zeros((draws.max() + 1, len(priors)))
    np.add.at(by_draw, draws[scored], shares - values / len(scored))
    by_draw = by_draw[np.bincount(draws[scored], minlength=len(by_draw)) > 0]
    return Weights(values, by_draw * math.sqrt(len(by_draw) / max(1, len(by_draw) - 1)))


def stacking_weights(evidence: Evidence, priors: Floats, draws: Indices) -> Weights:
    """The convex weights of least held-out squared error, with jackknife deviations over groups of draws."""
    errors, count = evidence.watched_errors(), len(priors)
    is_usable = np.isfinite(evidence.square_error) & (priors > 0)
    watched = np.unique(evidence.cell_splits)
    watched = watched[is_usable[watched].any(axis=1)]
    if not len(watched):
        return Weights(np.zeros(count), np.zeros((0, count)))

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
    return Weights(estimates[-1], (estimates[:-1] - estimates[:-1].mean(axis=0)) * np.sqrt((groups - 1) / groups))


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
