"""Which components an additive model has, and the axes of their columns."""

import math
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np

from armfast._native import evaluator
from armfast.candidates.additive.axes import build_axis, find_copies, read_bounds
from armfast.forms.axis import COSINE, Axis
from armfast.inputs.arguments import whole_number
from armfast.inputs.data import Predictors
from armfast.inputs.schema import Schema
from armfast.support import limits
from armfast.support.arrays import Floats, Indices
from armfast.support.caching import cached
from armfast.support.records import frozen

COMPONENT_LIMIT = 50_000

Component = tuple[int, ...]  # places in `Layout.axes`


@frozen
class Layout:
    axes: tuple[Axis, ...]  # one for each chosen column
    sizes: tuple[int, ...]  # how many functions of each axis the rows can tell apart; 0 for a constant or a copy
    components: tuple[Component, ...]
    bounds: Floats  # (low, high) for every column given to `fit`
    bounded: frozenset[int]  # the columns whose bounds the user gave

    @staticmethod
    def read(
        predictors: Predictors, columns: Any, order: Any, components: Any, kind: int = COSINE, bounds: Any = None
    ) -> "Layout":
        """Check the user's settings of these names, and build axes of one `kind` for the numbers."""
        schema = predictors.schema
        chosen = schema.find(columns)
        if not len(chosen):
            raise ValueError("columns picks no column, but an additive model needs at least one.")
        order = whole_number(order, "order", 1)
        listed = _up_to_order(len(chosen), order) if components is None else _read_list(components, schema, chosen)
        limits.refuse_above(max(map(len, listed)), evaluator.FACTOR_LIMIT, "columns in a component", "Split it.")
        table, given = np.column_stack([schema.low, schema.high]), read_bounds(bounds, schema, chosen)
        for column, pair in given.items():
            table[column] = pair
        built = [build_axis(predictors, column, kind, *table[column].tolist()) for column in chosen.tolist()]
        axes, sizes = zip(*built, strict=True)
        if components is None:
            copies = find_copies(predictors, chosen)
            sizes = tuple(0 if place in copies else size for place, size in enumerate(sizes))
        return Layout(axes, sizes, listed, table, frozenset(given))

    @cached
    def members(self) -> Indices:
        """components × factors: the axes of each component, padded with −1."""
        order = max(map(len, self.components))
        return np.array([component + (-1,) * (order - len(component)) for component in self.components], np.int64)

    @cached
    def orders(self) -> Indices:
        """How many columns each component has."""
        return np.count_nonzero(self.members >= 0, axis=1)


def read_component(component: Any, schema: Schema, columns: Indices, argument: str) -> Component:
    """Return the places among `columns` of one column, or of a tuple of them, as the user names them."""
    found = [] if component is None else schema.find(component, argument).tolist()
    if not found:
        raise ValueError(f"{argument} has an empty component. Each needs at least one column.")
    places = [np.flatnonzero(columns == column) for column in found]
    if not all(map(len, places)):
        raise ValueError(f"{argument} has {component!r}, which uses a column that columns leaves out.")
    return tuple(int(place[0]) for place in places)


def _up_to_order(width: int, order: int) -> tuple[Component, ...]:
    orders = range(1, min(order, width) + 1)
    count = sum(math.comb(width, size) for size in orders[: evaluator.FACTOR_LIMIT])
    limits.refuse_above(count, COMPONENT_LIMIT, "components", "Lower order, pick columns, or list the components.")
    return tuple(component for size in orders for component in combinations(range(width), size))


def _read_list(components: Any, schema: Schema, columns: Indices) -> tuple[Component, ...]:
    if isinstance(components, str) or not isinstance(components, Iterable):
        raise ValueError(f"components must be a list of columns and tuples of columns, not {components!r}.")
    given = list(components)
    limits.refuse_above(len(given), COMPONENT_LIMIT, "components", "List fewer.")
    listed = tuple(read_component(component, schema, columns, "components") for component in given)
    if not listed or len(set(map(frozenset, listed))) < len(listed):
        raise ValueError(f"components must list one or more components, each once, not {components!r}.")
    return listed
