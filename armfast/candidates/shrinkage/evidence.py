"""Shrinks features by a normal prior, whose scales are chosen by the evidence: the likelihood of y alone."""

from dataclasses import replace

import numpy as np

from armfast.candidates.shrinkage.features import Features, sum_by
from armfast.candidates.shrinkage.prior import OF_GROUPS, Estimate, Posterior, Prior
from armfast.candidates.shrinkage.systems import ByFeatures, ByRows, Cholesky, DesignOf, FoldMoments
from armfast.candidates.shrinkage.target import Target
from armfast.support.arrays import Indices
from armfast.support.products import dot, gram

_MOST_GROUPS = 1000  # more cannot be told apart by the features, so their noise is harmless


def shrink(features: Features, target: Target, prior: Prior, steps: int) -> Posterior:
    """Fit after a fixed number of MacKay's steps from this prior. Further ones would mostly chase chance effects."""
    regression, groups = _Regression.of(features.design, len(features), target), target.data.groups
    if groups is not None and len(target.folds) > 1 and len(np.unique(groups)) <= _MOST_GROUPS:
        return regression.posterior(_tune_beside_groups(features, target, groups, prior, steps), is_final=True)
    return regression.posterior(regression.tune(prior, steps), is_final=True)


def _tune_beside_groups(features: Features, target: Target, groups: Indices, prior: Prior, steps: int) -> Prior:
    """While the scales are tuned each group has its own intercept, or they would take its noise for signal."""
    rows, codes = target.sample, np.unique(groups[target.sample], return_inverse=True)[1]
    sample = replace(Target.of(replace(target.data.take(rows), groups=None)), y=target.y[rows])
    each = np.arange(codes.max() + 1)
    extended = prior.with_blocks(np.ones(len(each)), np.zeros_like(each), np.array([prior.noise / 2]), OF_GROUPS)
    regression: _Regression
    if len(rows) < len(features):
        regression = _Wide(lambda x: np.vstack([features.design(x), codes == each[:, None]]), sample)
    else:
        regression = _BesideGroups(features.design, codes, sample)
    tuned = regression.tune(extended, steps)
    return replace(prior, scales=tuned.scales[:-1], noise=tuned.noise + tuned.scales[-1])


class _Regression:
    """Of a target on features, under any prior. Each step costs the cube of the fewer of rows and features."""

    def __init__(self, target: Target) -> None:
        self._target = target

    @staticmethod
    def of(design: DesignOf, size: int, target: Target) -> "_Regression":
        return _Wide(design, target) if len(target) < size else _Tall(design, size, target)

    def tune(self, prior: Prior, steps: int) -> Prior:
        for _ in range(steps):
            prior = self.estimate(prior).next_prior(len(self._target))
        return prior

    def estimate(self, prior: Prior) -> Estimate:
        return self.posterior(prior, is_final=False)

    def posterior(self, prior: Prior, is_final: bool) -> Posterior:
        raise NotImplementedError


class _Tall(_Regression):
    def __init__(self, design: DesignOf, size: int, target: Target) -> None:
        super().__init__(target)
        self._moments, self._total = FoldMoments.of(design, size, target), dot(target.weight, target.y**2)

    def posterior(self, prior: Prior, is_final: bool) -> Posterior:
        deviations = np.sqrt(prior.variances)
        system = ByFeatures(self._moments.scaled(deviations), self._target)
        solution = system.solve_for_new_rows(prior.noise) if is_final else system.solve(prior.noise)
        solved, factor = solution.coefficients, solution.factor
        determined = np.maximum(1 - factor.ridge * factor.inverse_diagonal(), 0)
        square_sum = float(self._total - solved @ (system.product + factor.ridge * solved))
        return Posterior(prior, solved * deviations, determined, square_sum, solution)


class _Wide(_Regression):
    def __init__(self, design: DesignOf, target: Target) -> None:
        super().__init__(target)
        self._rows = np.multiply(design(target.data.x).T, target.root_weight[:, None], order="C")

    def posterior(self, prior: Prior, is_final: bool) -> Posterior:
        deviations = np.sqrt(prior.variances)
        rows = self._rows * deviations
        system = ByRows(gram(rows), self._target)
        solution = system.solve_for_new_rows(prior.noise) if is_final else system.solve(prior.noise)
        solved, factor = solution.coefficients, solution.factor
        coefficients, square_sum = dot(rows.T, solved) * deviations, factor.ridge**2 * float(solved @ solved)
        return Posterior(prior, coefficients, factor.quadratic_forms(rows), square_sum, solution)


class _BesideGroups(_Regression):
    """The last features indicate groups. They are orthogonal, so they are eliminated one by one."""

    def __init__(self, design: DesignOf, groups: Indices, target: Target) -> None:
        super().__init__(target)
        columns, self._sizes = np.vstack([design(target.data.x), target.y]), sum_by(groups, target.weight)
        self._means = np.array([sum_by(groups, each * target.weight) for each in columns]) / self._sizes
        self._within = gram((columns - self._means.take(groups, axis=1)) * target.root_weight)

    def estimate(self, prior: Prior) -> Estimate:
        deviations, noise = np.append(np.sqrt(prior.variances[: len(self._means) - 1]), 1), prior.noise
        left = noise / (noise + self._sizes * prior.scales[-1])  # the share of a group's mean that its intercept leaves
        means, within = self._means * deviations[:, None], self._within * np.outer(deviations, deviations)
        moments = within + gram(means * np.sqrt(left * self._sizes))
        factor = Cholesky.of(moments[:-1, :-1], noise)
        solved = factor.solve(moments[-1, :-1])
        combination = np.append(-solved, 1)
        gaps, leverages = dot(means.T, combination), self._sizes * factor.quadratic_forms(means[:-1].copy())
        coefficients = np.append(solved * deviations[:-1], (1 - left) * gaps)
        determined = np.append(1 - factor.ridge * factor.inverse_diagonal(), (1 - left) * (1 - left * leverages))
        square_sum = combination @ dot(within, combination) + self._sizes @ (left * gaps) ** 2
        return Estimate(prior, coefficients, np.maximum(determined, 0), float(square_sum))
