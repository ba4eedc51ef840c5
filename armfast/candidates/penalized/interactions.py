"""Which terms of interactions a fit holds, and where their scales start."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from armfast.candidates.additive.layout import Layout
from armfast.candidates.shrinkage.features import Features
from armfast.candidates.shrinkage.main_effects import MainFit
from armfast.candidates.shrinkage.prior import JOINT, Prior
from armfast.candidates.shrinkage.table import FunctionTable
from armfast.support.arrays import Floats, Indices
from armfast.support.products import dot, product
from armfast.support.records import frozen

_POOL_TERMS = 8_000
_MOST_FUNCTIONS = 10  # of one number in an interaction; a category in a pair may have three times as many levels
_DECAY = 2  # a term's variance falls as this power of each factor's frequency
_FIRST_VARIANCE = 0.07  # of the signal, shared among all interactions
_ROWS_PER_TERM, _FEWEST_TERMS, MOST_TERMS = 3, 150, 400
_HIGHEST_CENTRED_ORDER = 3  # a centred product of k factors is a sum of 2^k terms


@frozen
class Pool:
    """The terms on offer. A fit takes those that its main effects and their residuals make most promising."""

    members: Indices  # interactions × order: axes, padded with −1
    owners: Indices  # the interaction of each term
    factors: Indices  # terms × order: functions of the table, padded with 0
    shapes: Floats
    can_centre: bool  # whether the lower terms of centred products belong to components of the model

    @staticmethod
    def of(layout: Layout, table: FunctionTable) -> "Pool":
        members = layout.members[(layout.members >= 0).sum(axis=1) > 1]
        starts, counts = _offer_functions(table, members)
        owners, factors = np.arange(len(members)), np.zeros((len(members), 0), dtype=np.int64)
        for slot in members.T:
            axes = slot[owners] + 1
            copied = np.repeat(np.arange(len(owners)), counts[axes])
            picks = np.arange(len(copied)) - np.searchsorted(copied, copied)
            owners, factors = owners[copied], np.column_stack([factors[copied], starts[axes[copied]] + picks])
        # The product of two long-tailed numbers would let one far row swing the fit.
        is_tame = table.is_long_tailed[factors].sum(axis=1) < 2
        owners, factors = owners[is_tame], factors[is_tame]
        shapes = (table.variance / table.frequency**_DECAY)[factors].prod(axis=1)
        return Pool(members, owners, factors, shapes, _can_centre(layout))

    def extend(self, main: MainFit) -> tuple[Features, Prior]:
        """Return the main effects' features and prior, followed by those of the chosen terms."""
        scales = main.promise * self._inherited_scales(main.importance) + self._screened_scales(main)
        chosen = self._choose(scales, main)
        present, blocks = np.unique(self.owners[chosen], return_inverse=True)
        extended = main.posterior.prior.with_blocks(self.shapes[chosen], blocks, scales[present], JOINT)
        return self._features(chosen, main), extended

    def _choose(self, scales: Floats, main: MainFit) -> Indices:
        """Return the terms that the prior expects to explain the most variance."""
        variances = dot(main.values**2, main.sample_shares)[self.factors].prod(axis=1)
        expected = scales[self.owners] * self.shapes * variances
        # Single precision keeps ties, so that the choice does not hang on rounding.
        order = np.argsort(-(expected / (expected.max() or 1)).astype(np.float32), kind="stable")
        return order[: min(max(len(main.target) // _ROWS_PER_TERM, _FEWEST_TERMS), MOST_TERMS)]

    def _features(self, chosen: Indices, main: MainFit) -> Features:
        first, target = main.features, main.target
        factors = np.vstack([np.pad(first.factors, ((0, 0), (0, self.factors.shape[1] - 1))), self.factors[chosen]])
        products = Features(first.functions, first.centres * self.can_centre, factors, np.zeros(len(factors)))
        means = dot(products.design(target.data.x[target.sample]), main.sample_shares)
        return replace(products, offsets=np.append(0, means[1:]))

    def _inherited_scales(self, importance: Floats) -> Floats:
        """Columns that matter alone are the likeliest to matter together."""
        scales = np.append(np.sqrt(importance), 1.0)[self.members].prod(axis=1)
        return _FIRST_VARIANCE * scales / (scales.sum() or 1.0)

    def _screened_scales(self, main: MainFit) -> Floats:
        """Find pairs with no main effects: a slow term that follows the residuals more closely than chance allows."""
        is_slow = main.table.frequency <= 2
        tested = np.flatnonzero(is_slow[self.factors].all(axis=1) & ~self.factors[:, 2:].any(axis=1))
        scales = np.zeros(len(self.members))
        if len(tested):
            used, places = np.unique(self.factors[tested, :2], return_inverse=True)
            pairs, values, shares = tuple(places.reshape(-1, 2).T), main.values[used], main.sample_shares
            residuals, squares = shares * main.sample_residuals, values**2
            products = product(values * residuals, values.T)[pairs]
            chance = 2 * math.log(1 + len(tested)) * product(squares * residuals**2, squares.T)[pairs]
            norms = product(squares * shares, squares.T)[pairs] + 1e-9
            energy = np.maximum(products**2 - chance, 0) / norms**2 / self.shapes[tested]
            np.maximum.at(scales, self.owners[tested], np.minimum(energy, 1) / 2)
        return scales


def _offer_functions(table: FunctionTable, members: Indices) -> tuple[Indices, Indices]:
    """Return the functions that may be factors. Those of axis a are `counts[a + 1]` from `starts[a + 1]`."""
    order, axes = members.shape[1], table.terms.axes
    counts = np.bincount(table.axis + 1, minlength=len(axes) + 1)
    most = min(max(int((_POOL_TERMS / max(len(members), 1)) ** (1 / order)), 1), _MOST_FUNCTIONS)
    limit = [1, *(3 * most if axis.shares is not None and order == 2 else most for axis in axes)]
    return np.cumsum(counts) - counts, np.minimum(counts, limit)


def _can_centre(layout: Layout) -> bool:
    if layout.members.shape[1] > _HIGHEST_CENTRED_ORDER:
        return False
    listed = {frozenset(), *map(frozenset, layout.components)}
    return all(frozenset(part) in listed for each in layout.components for part in combinations(each, len(each) - 1))
