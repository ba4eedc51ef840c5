"""Reads and checks the arguments of `fit`."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from armfast._native import scan
from armfast.inputs.data import Data, Predictors
from armfast.inputs.levels import encode, find_levels
from armfast.inputs.per_row import read_groups, read_weights, require_two_groups, unchecked_target
from armfast.inputs.schema import Schema
from armfast.inputs.tables import Table, column_label, find_columns
from armfast.inputs.vectors import CATEGORY, NUMBER, UNUSED, check_finite
from armfast.support import limits
from armfast.support.arrays import EPSILON, Floats, Indices, as_c_floats, typical
from armfast.support.records import frozen

_ROUNDING = 8 * EPSILON  # a spread below this share of a column's size is no spread


@frozen
class Training:
    predictors: Predictors
    data: Data
    given_rows: int  # with those of zero weight
    weight_unit: float  # the user's weights are `data.weight` times this
    has_text_names: bool


def read_training(
    X: Any, y: Any, sample_weight: Any, groups: Any, selections: Iterable[Any], *, read_spare: bool = False
) -> Training:
    """Read the columns that any of the `columns=` selections picks. With `read_spare`, read other clean ones too."""
    table = Table(X)
    needed: set[int] = set()
    for selection in selections:
        needed.update(find_columns(selection, table.names, table.width))

    weight, kept, weight_unit = None, None, 1.0
    if sample_weight is not None:
        weight = read_weights(sample_weight, table.rows)
        kept = None if weight.all() else np.flatnonzero(weight)
        weight, weight_unit = _normalise(weight if kept is None else weight[kept])
    target, _ = _clean_copy(unchecked_target(y, table.rows, kept)[:, None], lambda _: "y", kept)
    codes = None if groups is None else read_groups(groups, table.rows, kept)
    require_two_groups(codes)

    if table.numbers is None:
        given, kinds, levels = _read_each_column(table, kept, needed, read_spare)
    else:
        given, kinds, levels = _read_numbers(table.numbers if kept is None else table.numbers[kept], needed, read_spare)
    x, bounds = _clean_copy(given, lambda column: column_label(table.names, column), kept, kinds)
    schema = Schema(table.names, kinds, levels, bounds[0], bounds[1], typical(x, 64).copy())

    data = Data(x, target[:, 0], weight, codes, np.arange(table.rows) if kept is None else kept)
    has_text_names = table.labels is not None and all(isinstance(label, str) for label in table.labels)
    return Training(Predictors(x, schema, table.source), data, table.rows, weight_unit, has_text_names)


def _normalise(weight: Floats) -> tuple[Floats | None, float]:
    if weight.min() == weight.max():
        return None, float(weight[0])
    mean = float(weight.mean())
    return weight / mean, mean


Columns = tuple[Floats, tuple[str, ...], tuple[tuple[str, ...], ...]]  # values, kinds and levels


def _read_numbers(given: np.ndarray, needed: set[int], read_spare: bool) -> Columns:
    if read_spare:
        needed = needed.union(np.flatnonzero((np.abs(given, dtype=float) <= limits.LARGEST_VALUE).all(axis=0)).tolist())
    width = given.shape[1]
    kinds = (
        (NUMBER,) * width if len(needed) == width else tuple(NUMBER if j in needed else UNUSED for j in range(width))
    )
    return given, kinds, ((),) * width


def _read_each_column(table: Table, kept: Indices | None, needed: set[int], read_spare: bool) -> Columns:
    by_column = np.zeros((table.width, table.rows if kept is None else len(kept)))
    kinds = [UNUSED] * table.width
    levels: list[tuple[str, ...]] = [()] * table.width
    for column in range(table.width) if read_spare else sorted(needed):
        try:
            by_column[column], kinds[column], levels[column] = _read_column(table, column, kept)
        except (ValueError, TypeError):
            if column in needed:
                raise
    return by_column.T, tuple(kinds), tuple(levels)


def _read_column(table: Table, column: int, kept: Indices | None) -> tuple[Floats, str, tuple[str, ...]]:
    vector, label = table.column(column), column_label(table.names, column)
    if kept is not None:
        vector.values = vector.values[kept]
    if vector.kind != CATEGORY:
        check_finite(vector.values, label, kept)
        return vector.values, vector.kind, ()
    levels = find_levels(vector, label)
    return encode(vector, levels, label, kept), CATEGORY, levels


def _clean_copy(
    given: np.ndarray, label: Callable[[int], str], kept: Indices | None, kinds: tuple[str, ...] = ()
) -> tuple[Floats, Floats]:
    """Return a private, checked copy with zeros in the unused columns, and the bounds of its columns."""
    floats = as_c_floats(given)
    x = np.empty(given.shape) if floats is given or np.may_share_memory(floats, given) else floats
    bounds = np.empty((2, x.shape[1]))
    is_ordinary = scan.copy_with_bounds(floats, x, bounds, (limits.LARGEST_VALUE, limits.SMALLEST_SPREAD, _ROUNDING))
    if UNUSED in kinds:
        unused = [column for column, kind in enumerate(kinds) if kind == UNUSED]
        x[:, unused] = bounds[:, unused] = 0
    if not is_ordinary:
        for column, (low, high) in enumerate(bounds.T.tolist()):
            check_finite(x[:, column], label(column), kept)
            if high - low <= _ROUNDING * max(-low, high):
                x[:, column] = bounds[:, column] = low + (high - low) / 2
            elif high - low < limits.SMALLEST_SPREAD:
                raise ValueError(
                    f"{label(column)} spans only {high - low:g}, and the limit is {limits.SMALLEST_SPREAD:g}. "
                    "Change its units."
                )
    return x, bounds
