"""Every term that a search may use, by component and position, without listing them all."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from armfast._native import evaluator
from armfast.candidates.additive.layout import Layout
from armfast.candidates.additive.tensor import tensor_order
from armfast.forms.series import Terms
from armfast.support import limits
from armfast.support.arrays import Indices

_INTERACTION_STEPS = 300  # the default limit on an interaction's truncation


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Each array but `picks` has an entry for every component. Components of one shape share their picks."""

    layout: Layout
    fixed: Indices  # the truncation that the user set, or −1 if it is searched
    most: Indices  # the highest truncation
    widths: Indices  # terms in one step
    firsts: Indices  # where the component's terms start in `picks`
    picks: Indices  # terms × factors: each factor's function
    depths: Indices  # for each axis, the highest function that any term uses

    @staticmethod
    def of(layout: Layout, fixed: Mapping[int, int], max_truncation: int | None, rows: int) -> "Catalogue":
        """`fixed` maps places in `layout.components` to counts."""
        depth = min(max(32, 2 * math.isqrt(rows)), evaluator.AXIS_FUNCTION_LIMIT)
        order = layout.members.shape[1]
        shapes: dict[tuple, tuple[int, Indices]] = {}
        entries, total = [], 0
        for place, component in enumerate(layout.components):
            sizes, width = layout.step_sizes(component), layout.step_width(component)
            if place in fixed:
                steps = min(fixed[place], math.prod(sizes))
                limits.refuse_above(steps * width, limits.TERMS, "terms", "Lower the truncation.")
            else:
                default = depth if len(component) == 1 else _INTERACTION_STEPS
                wanted = default if max_truncation is None else max_truncation
                steps = min(wanted, min(rows, limits.TERMS) // max(width, 1))
            levels = tuple(0 if layout.axes[axis].shares is None else layout.sizes[axis] for axis in component)
            shape = (
                tuple(
                    min(size, steps, depth if max_truncation is None and place not in fixed else size) for size in sizes
                ),
                levels,
                steps,
                order,
            )
            if shape not in shapes:
                shapes[shape] = total, _pattern(*shape)
                total += len(shapes[shape][1])
            first, pattern = shapes[shape]
            entries.append((fixed.get(place, -1), len(pattern) // max(width, 1), max(width, 1), first))
        counts, most, widths, firsts = np.array(entries, dtype=np.int64).T.copy()
        picks = np.concatenate([pattern for _, pattern in shapes.values()])
        highest = picks.max(initial=0)
        return Catalogue(
            layout, np.minimum(counts, most), most, widths, firsts, picks, np.minimum(layout.sizes, highest)
        )

    @cached_property
    def searched(self) -> Indices:
        return np.flatnonzero((self.fixed < 0) & (self.most > 0))

    @cached_property
    def orders(self) -> Indices:
        return np.count_nonzero(self.layout.members >= 0, axis=1)

    @cached_property
    def fixed_terms(self) -> int:
        """With the constant."""
        return 1 + int(self.fixed.clip(0) @ self.widths)

    @cached_property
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


@lru_cache(maxsize=1024)
def _pattern(sizes: tuple[int, ...], levels: tuple[int, ...], steps: int, order: int) -> Indices:
    """Return terms × `order`. A category has `levels` contrasts, which every step runs through."""
    picks = [
        term + (0,) * (order - len(sizes))
        for step in tensor_order(sizes, steps)
        for term in product(
            *(range(1, count + 1) if count else (pick,) for pick, count in zip(step, levels, strict=True))
        )
    ]
    return np.array(picks, dtype=np.int64).reshape(-1, order)
