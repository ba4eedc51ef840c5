"""Shrinks features by a normal prior, whose scales are chosen by the evidence: the likelihood of y alone."""

from dataclasses import dataclass, replace

import numpy as np

from armfast.candidates.shrinkage.features import Features, sum_by
from armfast.candidates.shrinkage.systems import ByFeatures, ByRows, Moments, Solution
from armfast.candidates.shrinkage.target import Target
from armfast.support.arrays import Floats, Indices

_LEAST_NOISE = 1e-15
_LARGEST_SCALE = 1e4
_BORROWED = 0.8  # coefficients


@dataclass(frozen=True, eq=False)
class Prior:
    """A feature's variance is its shape times its block's scale. Block 0 is the constant alone."""

    shapes: Floats
    blocks: Indices  # of each feature
    scales: Floats
    kinds: Indices  # of each block; those of a kind are drawn towards each other
    noise: float  # the variance of a row of weight 1

    @property
    def variances(self) -> Floats:
        return self.shapes * self.scales[self.blocks]


@dataclass(frozen=True, eq=False)
class Posterior:
    prior: Prior
    solution: Solution
    coefficients: Floats
    determined: Floats  # the share of each coefficient that the rows settle, and not the prior
    square_sum: float  # of the weighted residuals

    @property
    def tuned(self) -> float:
        """About how many scales the rows settled. Each is drawn halfway to its kind's, so it counts half."""
        return float(np.minimum(sum_by(self.prior.blocks, self.determined)[1:], 1).sum()) / 2


class Regression:
    """Of a target on features, under any prior. Each step costs the cube of the fewer of rows and features."""

    def __init__(self, target: Target) -> None:
        self._target = target

    @staticmethod
    def of(features: Features, target: Target) -> "Regression":
        return (_Wide if len(target) < len(features) else _Tall)(features, target)

    def tune(self, prior: Prior, steps: int) -> Posterior:
        """Take a fixed number of MacKay's steps. Further ones would mostly chase chance effects."""
        for _ in range(steps):
            prior = self._update(self._posterior(prior, is_final=False))
        return self._posterior(prior, is_final=True)

    def _posterior(self, prior: Prior, is_final: bool) -> Posterior:
        raise NotImplementedError

    def _update(self, posterior: Posterior) -> Prior:
        """A scale is its block's energy for each determined coefficient, with a little borrowed from its kind.

        That is an inverse gamma prior. Its long tail lets a clear effect stand out, while chance ones stay pooled.
        """
        prior, rows = posterior.prior, len(self._target)
        noise = max(posterior.square_sum / max(rows - posterior.determined.sum(), 0.5), _LEAST_NOISE)
        least = 1e-4 * noise / rows  # as good as 0, but a scale can grow back from it
        energy = sum_by(prior.blocks, posterior.coefficients**2 / prior.shapes)
        count = sum_by(prior.blocks, posterior.determined) + 1e-9
        pooled = _pool(energy + least * count, count, prior.kinds)
        scales = ((energy + _BORROWED * pooled) / (count + _BORROWED)).clip(least, _LARGEST_SCALE)
        scales[0] = 1
        return replace(prior, scales=scales, noise=noise)


class _Tall(Regression):
    def __init__(self, features: Features, target: Target) -> None:
        super().__init__(target)
        self._moments, self._total = Moments.of(features.design, len(features), target), target.weight @ target.y**2

    def _posterior(self, prior: Prior, is_final: bool) -> Posterior:
        deviations = np.sqrt(prior.variances)
        system = ByFeatures(self._moments.scaled(deviations), self._target)
        solution = system.solve_for_new_rows(prior.noise) if is_final else system.solve(prior.noise)
        solved, factor = solution.coefficients, solution.factor
        determined = np.maximum(1 - factor.ridge * factor.inverse_diagonal(), 0)
        square_sum = float(self._total - solved @ (system.product + factor.ridge * solved))
        return Posterior(prior, solution, solved * deviations, determined, square_sum)


class _Wide(Regression):
    def __init__(self, features: Features, target: Target) -> None:
        super().__init__(target)
        self._rows = np.multiply(features.design(target.data.x).T, target.root_weight[:, None], order="C")

    def _posterior(self, prior: Prior, is_final: bool) -> Posterior:
        deviations = np.sqrt(prior.variances)
        rows = self._rows * deviations
        system = ByRows(rows @ rows.T, self._target)
        solution = system.solve_for_new_rows(prior.noise) if is_final else system.solve(prior.noise)
        solved, factor = solution.coefficients, solution.factor
        coefficients, square_sum = solved @ rows * deviations, factor.ridge**2 * float(solved @ solved)
        return Posterior(prior, solution, coefficients, factor.quadratic_forms(rows), square_sum)


def _pool(energy: Floats, count: Floats, kinds: Indices) -> Floats:
    """Return the typical scale of each block's kind. Blocks far above it count for little."""
    trust = np.ones(len(energy))
    for _ in range(5):
        pooled = sum_by(kinds, energy * trust)[kinds] / sum_by(kinds, count * trust)[kinds]
        trust = 1 / (energy + _BORROWED * pooled)
    return pooled
