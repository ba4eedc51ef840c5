"""The shrunk additive fit of order 1, from which the other shrunk models start."""

from collections.abc import Hashable

import numpy as np

from armfast.candidates.additive.layout import Layout
from armfast.candidates.shrinkage.evidence import shrink
from armfast.candidates.shrinkage.features import Features
from armfast.candidates.shrinkage.prior import CONSTANT, STRAIGHT, WAVY, Posterior, Prior
from armfast.candidates.shrinkage.table import FunctionTable
from armfast.candidates.shrinkage.target import Target
from armfast.inputs.data import Data
from armfast.support.arrays import Floats, Indices
from armfast.support.caching import cached
from armfast.support.products import dot
from armfast.support.records import frozen

_DECAY = 3  # a cosine's variance falls as this power of its frequency
_STEPS = 7


@frozen
class MainEffects:
    """A prepared fit. Each column has one scale for its straight line or its levels, and one for its cosines."""

    table: FunctionTable
    chosen: Indices  # the table's functions whose columns have a main effect, after the constant

    @staticmethod
    def of(layout: Layout, x: Floats) -> "MainEffects":
        table = FunctionTable.of(layout, x)
        alone = [component[0] for component in layout.components if len(component) == 1]
        return MainEffects(table, np.flatnonzero(np.isin(table.axis, [-1, *alone])))

    @property
    def key(self) -> Hashable:
        """Those prepared from the same rows, with equal keys, give the same fit."""
        return tuple(axis.column for axis in self.table.terms.axes), self.table.axis.tobytes(), self.chosen.tobytes()

    def fit(self, data: Data) -> "MainFit":
        target, functions = Target.of(data), self.table.terms.with_shares_of(data)
        values, weight = functions.design(data.x[target.sample]), target.weight[target.sample]
        centres = dot(values, weight) / weight.sum()
        centres[0] = 0
        values -= centres[:, None]
        features = Features(functions, centres, self.chosen[:, None], np.zeros(len(self.chosen)))
        return MainFit(self.table, target, features, values, shrink(features, target, self._prior, _STEPS))

    @cached
    def _prior(self) -> Prior:
        table, chosen = self.table, self.chosen
        _, first, blocks = np.unique((2 * table.axis + table.is_wave)[chosen], return_index=True, return_inverse=True)
        kinds = np.where(table.is_wave[chosen[first]], WAVY, STRAIGHT)
        kinds[0] = CONSTANT
        scales = np.where(kinds == WAVY, 0.12, 0.25) / max(1, np.count_nonzero(kinds == STRAIGHT))
        scales[0] = 1
        return Prior((table.variance / table.frequency**_DECAY)[chosen], blocks, scales, kinds, noise=0.65)


@frozen
class MainFit:
    table: FunctionTable
    target: Target
    features: Features
    values: Floats  # of the table's centred functions at the target's sample
    posterior: Posterior

    @property
    def promise(self) -> float:
        """A first guess at the share of y's variance that is signal. Some may lie beyond the main effects."""
        return max(1 - self.posterior.prior.noise, 0) + 0.05

    @cached
    def sample_shares(self) -> Floats:
        """Each sampled row's share of their weight."""
        weight = self.target.weight[self.target.sample]
        return weight / weight.sum()

    @cached
    def sample_residuals(self) -> Floats:
        return self.target.y[self.target.sample] - self._effects.sum(axis=0)

    @cached
    def importance(self) -> Floats:
        """Each axis's share of the fitted variance. What chance could hide is added, so only idle axes have 0."""
        axes = self.table.axis
        variances = np.zeros(len(self.table.terms.axes))
        variances[np.unique(axes[self.features.factors[1:, 0]])] = self._effects[1:] ** 2 @ self.sample_shares
        variances[axes[1:]] += self.posterior.prior.noise / len(self.target) + 0.002 * variances.sum()
        return variances / (variances.sum() or 1.0)

    @cached
    def _effects(self) -> Floats:
        """The constant, and then each main effect, at the sample."""
        chosen = self.features.factors[:, 0]
        starts = np.flatnonzero(np.diff(self.table.axis[chosen], prepend=-2))
        parts = np.split(np.arange(len(chosen)), starts[1:])
        return np.array([self.posterior.coefficients[part] @ self.values[chosen[part]] for part in parts])
