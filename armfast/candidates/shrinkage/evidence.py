"""Shrinks features by a normal prior, whose scales are chosen by the evidence: the likelihood of y alone."""

from dataclasses import dataclass, replace

import numpy as np

from armfast._native import positive
from armfast.candidates.shrinkage.features import Features
from armfast.candidates.shrinkage.systems import ByFeatures, ByRows, Moments, Solution, System
from armfast.candidates.shrinkage.target import Target
from armfast.support.arrays import Floats, Indices

LEAST_NOISE = 1e-15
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
        return float(np.minimum(np.bincount(self.prior.blocks, self.determined)[1:], 1).sum()) / 2


class Regression:
    """Of a target on features, under any prior. Each step costs the cube of the fewer of rows and features."""

    def __init__(self, features: Features, target: Target) -> None:
        self._target, self._is_wide = target, len(target) < len(features)
        if self._is_wide:
            self._rows = np.multiply(features.design(target.data.x).T, target.root_weight[:, None], order="C")
        else:
            self._moments = Moments.of(features.design, len(features), target)

    def tune(self, prior: Prior, steps: int) -> Posterior:
        """Take a fixed number of MacKay's steps. Further ones would mostly chase chance effects."""
        for _ in range(steps):
            prior = self._update(self.posterior(prior))
        return self.posterior(prior, is_final=True)

    def posterior(self, prior: Prior, *, is_final: bool = False) -> Posterior:
        deviations, target = np.sqrt(prior.variances), self._target
        system: System
        if self._is_wide:
            rows, kernel = self._rows * deviations, np.zeros((len(target), len(target)))
            positive.add_square(rows, kernel)
            system = ByRows(kernel + np.tril(kernel, -1).T if len(target.folds) > 1 else kernel, target)
        else:
            system = ByFeatures(self._moments.scaled(deviations), target)
        solution = system.solve_for_new_rows(prior.noise) if is_final else system.solve(prior.noise)
        solved, factor = solution.coefficients, solution.factor
        if isinstance(system, ByFeatures):
            determined = np.maximum(1 - factor.ridge * factor.inverse_diagonal(), 0)
            square_sum = target.weight @ target.y**2 - solved @ (system.product + factor.ridge * solved)
            return Posterior(prior, solution, solved * deviations, determined, square_sum)
        coefficients = solved @ rows * deviations
        return Posterior(prior, solution, coefficients, factor.quadratic_forms(rows), factor.ridge**2 * solved @ solved)

    def _update(self, posterior: Posterior) -> Prior:
        """A scale is its block's energy for each determined coefficient, with a little borrowed from its kind.

        That is an inverse gamma prior. Its long tail lets a clear effect stand out, while chance ones stay pooled.
        """
        prior, rows = posterior.prior, len(self._target)
        noise = max(posterior.square_sum / max(rows - posterior.determined.sum(), 0.5), LEAST_NOISE)
        least = 1e-4 * noise / rows  # as good as 0, but a scale can grow back from it
        energy = np.bincount(prior.blocks, posterior.coefficients**2 / prior.shapes, len(prior.scales))
        count = np.bincount(prior.blocks, posterior.determined, len(prior.scales)) + 1e-9
        pooled = _pool(energy + least * count, count, prior.kinds)
        scales = ((energy + _BORROWED * pooled) / (count + _BORROWED)).clip(least, _LARGEST_SCALE)
        scales[0] = 1
        return replace(prior, scales=scales, noise=noise)


def _pool(energy: Floats, count: Floats, kinds: Indices) -> Floats:
    """Return the typical scale of each block's kind. Blocks far above it count for little."""
    trust = np.ones(len(energy))
    for _ in range(5):
        pooled = np.bincount(kinds, energy * trust)[kinds] / np.bincount(kinds, count * trust)[kinds]
        trust = 1 / (energy + _BORROWED * pooled)
    return pooled
