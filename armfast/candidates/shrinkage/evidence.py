"""Shrinks features by a normal prior, whose scales are chosen by the evidence: the likelihood of y alone."""

from dataclasses import dataclass, replace

import numpy as np

from armfast.candidates.shrinkage.features import Features, sum_by
from armfast.candidates.shrinkage.systems import ByFeatures, ByRows, Design, Moments, Solution
from armfast.candidates.shrinkage.target import Target
from armfast.support.arrays import Floats, Indices
from armfast.support.products import dot, gram

CONSTANT, STRAIGHT, WAVY, JOINT, OF_GROUPS = range(5)  # the kinds of blocks; levels count as straight
_MOST_GROUPS = 1000  # more cannot be told apart by the features, so their noise is harmless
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

    def with_blocks(self, shapes: Floats, blocks: Indices, scales: Floats, kind: int) -> "Prior":
        """Return the prior with more features, whose blocks are numbered from 0."""
        return Prior(
            np.append(self.shapes, shapes),
            np.append(self.blocks, len(self.scales) + blocks),
            np.append(self.scales, scales),
            np.append(self.kinds, np.full(len(scales), kind)),
            self.noise,
        )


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


def shrink(features: Features, target: Target, prior: Prior, steps: int) -> Posterior:
    """Fit after a fixed number of MacKay's steps from this prior. Further ones would mostly chase chance effects."""
    regression, groups = _Regression.of(features.design, len(features), target), target.data.groups
    if groups is not None and len(target.folds) > 1 and len(np.unique(groups)) <= _MOST_GROUPS:
        return regression.posterior(_tune_beside_groups(features, target, groups, prior, steps), is_final=True)
    return regression.posterior(regression.tune(prior, steps), is_final=True)


def _tune_beside_groups(features: Features, target: Target, groups: Indices, prior: Prior, steps: int) -> Prior:
    """While the scales are tuned each group has its own intercept, or they would take its noise for signal."""
    rows = target.sample
    codes = np.unique(groups[rows], return_inverse=True)[1]
    each = np.arange(codes.max() + 1)

    def design(x: Floats) -> Floats:
        return np.vstack([features.design(np.ascontiguousarray(x[:, :-1])), x[:, -1] == each[:, None]])

    data = replace(target.data.take(rows), x=np.column_stack([target.data.x[rows], codes]), groups=None)
    sample = replace(Target.of(data), y=target.y[rows])
    extended = prior.with_blocks(np.ones(len(each)), np.zeros_like(each), np.array([prior.noise / 2]), OF_GROUPS)
    tuned = _Regression.of(design, len(extended.shapes), sample).tune(extended, steps)
    return replace(prior, scales=tuned.scales[:-1], noise=tuned.noise + tuned.scales[-1])


class _Regression:
    """Of a target on features, under any prior. Each step costs the cube of the fewer of rows and features."""

    def __init__(self, target: Target) -> None:
        self._target = target

    @staticmethod
    def of(design: Design, size: int, target: Target) -> "_Regression":
        return _Wide(design, target) if len(target) < size else _Tall(design, size, target)

    def tune(self, prior: Prior, steps: int) -> Prior:
        for _ in range(steps):
            prior = self._update(self.posterior(prior, is_final=False))
        return prior

    def posterior(self, prior: Prior, is_final: bool) -> Posterior:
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


class _Tall(_Regression):
    def __init__(self, design: Design, size: int, target: Target) -> None:
        super().__init__(target)
        self._moments, self._total = Moments.of(design, size, target), dot(target.weight, target.y**2)

    def posterior(self, prior: Prior, is_final: bool) -> Posterior:
        deviations = np.sqrt(prior.variances)
        system = ByFeatures(self._moments.scaled(deviations), self._target)
        solution = system.solve_for_new_rows(prior.noise) if is_final else system.solve(prior.noise)
        solved, factor = solution.coefficients, solution.factor
        determined = np.maximum(1 - factor.ridge * factor.inverse_diagonal(), 0)
        square_sum = float(self._total - solved @ (system.product + factor.ridge * solved))
        return Posterior(prior, solution, solved * deviations, determined, square_sum)


class _Wide(_Regression):
    def __init__(self, design: Design, target: Target) -> None:
        super().__init__(target)
        self._rows = np.multiply(design(target.data.x).T, target.root_weight[:, None], order="C")

    def posterior(self, prior: Prior, is_final: bool) -> Posterior:
        deviations = np.sqrt(prior.variances)
        rows = self._rows * deviations
        system = ByRows(gram(rows), self._target)
        solution = system.solve_for_new_rows(prior.noise) if is_final else system.solve(prior.noise)
        solved, factor = solution.coefficients, solution.factor
        coefficients, square_sum = dot(rows.T, solved) * deviations, factor.ridge**2 * float(solved @ solved)
        return Posterior(prior, solution, coefficients, factor.quadratic_forms(rows), square_sum)


def _pool(energy: Floats, count: Floats, kinds: Indices) -> Floats:
    """Return the typical scale of each block's kind. Blocks far above it count for little."""
    trust = np.ones(len(energy))
    for _ in range(5):
        pooled = sum_by(kinds, energy * trust)[kinds] / sum_by(kinds, count * trust)[kinds]
        trust = 1 / (energy + _BORROWED * pooled)
    return pooled
