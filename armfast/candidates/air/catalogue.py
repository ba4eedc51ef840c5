"""Every term that a search may use, by component and position, without listing them all."""

import math
from functools import lru_cache
from itertools import accumulate, product

import numpy as np

from armfast.candidates.additive.layout import Layout
from armfast.candidates.air.tensor import tensor_order
from armfast.forms.series import Terms
from armfast.support import limits
from armfast.support.arrays import Floats, Indices
from armfast.support.caching import cached
from armfast.support.records import frozen

_INTERACTION_STEPS = 300  # the default limit on an interaction's truncation
_WIDEST_INTERACTION = 1_000  # in terms per step; a search leaves out wider ones


@frozen
class Catalogue:
    """Each array but `picks` has an entry for every component. Components of one shape share their picks."""

    layout: Layout
    fixed: Indices  # the truncation that the user set, or −1 if it is searched
    most: Indices  # the highest truncation
    widths: Indices  # terms in one step
    firsts: Indices  # where the component's terms start in `picks`
    picks: Indices  # terms × factors: each factor's function

    @staticmethod
    def of(layout: Layout, fixed: Indices, max_truncation: int | None, rows: int) -> "Catalogue":
        # An extra axis, with one choice and no levels, stands for the padding of `members`.
        is_category = np.array([axis.shares is not None for axis in layout.axes] + [False])
        sizes = np.array([*layout.sizes, 1])
        levels = (sizes * is_category)[layout.members]
        choices = np.where(is_category, sizes > 0, sizes)[layout.members]
        widths = np.maximum(levels, 1).prod(axis=1, dtype=np.float64)
        steps, depths = _limit_steps(layout, fixed, max_truncation, rows, widths)
        choices = np.minimum(choices, depths[:, None])
        most = np.minimum(steps, choices.prod(axis=1, dtype=np.float64)).astype(np.int64)
        limits.refuse_above(int(most[fixed > 0] @ widths[fixed > 0]), limits.TERMS, "terms", "Lower the truncation.")

        shapes = list(map(tuple, np.column_stack([most, layout.orders, choices, levels]).tolist()))
        patterns = {shape: _pattern(*shape) for shape in dict.fromkeys(shapes)}
        first_of = dict(zip(patterns, accumulate(map(len, patterns.values()), initial=0), strict=False))
        return Catalogue(
            layout,
            np.minimum(fixed, most),
            most,
            np.where(most > 0, widths, 1).astype(np.int64),
            np.array([first_of[shape] for shape in shapes], dtype=np.int64),
            np.concatenate(list(patterns.values())),
        )

    @cached
    def depths(self) -> Indices:
        """For each axis, a bound on the functions that the terms use."""
        return np.minimum(self.layout.sizes, self.picks.max(initial=0))

    @cached
    def searched(self) -> Indices:
        return np.flatnonzero((self.fixed < 0) & (self.most > 0))

    @cached
    def fixed_terms(self) -> int:
        """With the constant."""
        return 1 + int(self.fixed.clip(0) @ self.widths)

    @cached
    def all_terms(self) -> int:
        return 1 + int(self.most @ self.widths)

    @cached
    def has_large_offset(self) -> bool:
        """Whether a column lies so far from 0 that its own rounding errors could pass for a signal."""
        return any(abs(axis.centre) > 10 * axis.half_range for axis in self.layout.axes)

    def terms(self, components: Indices, positions: Indices) -> Terms:
        axes = self.layout.members.take(components, axis=0)
        return Terms(self.layout.axes, np.maximum(axes, 0), self.picks.take(self.firsts[components] + positions, 0))

    def between(self, components: Indices, starts: Indices, stops: Indices) -> tuple[Indices, Indices, Indices]:
        """List the terms that take each component from one truncation to another.

        Return their components, their positions, and the edges between components in those two arrays.
        """
        widths = self.widths[components]
        lengths = (stops - starts) * widths
        edges = np.zeros(len(components) + 1, dtype=np.int64)
        lengths.cumsum(out=edges[1:])
        return components.repeat(lengths), np.arange(edges[-1]) + (starts * widths - edges[:-1]).repeat(lengths), edges


def _limit_steps(
    layout: Layout, fixed: Indices, max_truncation: int | None, rows: int, widths: Floats
) -> tuple[Floats, Indices]:
    """Return the most steps of each component, and the most functions of any one of its columns."""
    is_single = layout.orders == 1
    if max_truncation is None:
        depth = max(32, 2 * math.isqrt(rows))
        wanted = np.where(is_single, depth, _INTERACTION_STEPS)
    else:
        depth, wanted = max_truncation, np.full(len(fixed), max_truncation)
    room = np.where(is_single | (widths <= _WIDEST_INTERACTION), min(rows, limits.TERMS) // widths, 0)
    return np.where(fixed < 0, np.minimum(wanted, room), fixed), np.where(fixed < 0, depth, fixed)


@lru_cache(maxsize=1024)
def _pattern(steps: int, order: int, *choices_and_levels: int) -> Indices:
    """Return terms × factors. A step runs through all the contrasts of each category in it."""
    factors = len(choices_and_levels) // 2
    choices, levels = choices_and_levels[:order], choices_and_levels[factors : factors + order]
    picks: list[tuple[int, ...]] = []
    for step in tensor_order(choices, steps):
        functions = [range(1, count + 1) if count else (pick,) for pick, count in zip(step, levels, strict=True)]
        picks += product(*functions, *[(0,)] * (factors - order))
    return np.array(picks, dtype=np.int64).reshape(-1, factors)
