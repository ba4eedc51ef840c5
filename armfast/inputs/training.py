"""Reads and checks the arguments of `fit`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from armfast._native import scan
from armfast.inputs.data import Data, Predictors
from armfast.inputs.levels import encode, find_levels
from armfast.inputs.per_row import read_groups, read_target, read_weights
from armfast.inputs.schema import Schema
from armfast.inputs.tables import Table, column_label, find_columns
from armfast.inputs.vectors import CATEGORY, NUMBER, UNUSED, check_finite
from armfast.support import limits
from armfast.support.arrays import EPSILON, Floats, Indices


@dataclass(frozen=True, eq=False)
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
    needed = np.zeros(table.width, dtype=bool)
    for selection in selections:
        needed[find_columns(selection, table.names, table.width)] = True

    weight, kept, weight_unit = None, None, 1.0
    if sample_weight is not None:
        weight = read_weights(sample_weight, table.rows)
        kept = None if weight.all() else np.flatnonzero(weight)
        weight, weight_unit = _normalise(weight if kept is None else weight[kept])
    target = read_target(y, table.rows, kept)
    _settle_spread(target[:, None], target.min(keepdims=True), target.max(keepdims=True), lambda _: "y")
    codes = None if groups is None else read_groups(groups, table.rows, kept)

    read = _read_numeric_array if table.is_numeric_array else _read_each_column
    x, schema = read(table, kept, needed, read_spare)
    _settle_spread(x, schema.low, schema.high, schema.label)
    data = Data(x, target, weight, codes, np.arange(table.rows) if kept is None else kept)
    has_text_names = table.labels is not None and all(isinstance(label, str) for label in table.labels)
    return Training(Predictors(x, schema, table.source), data, table.rows, weight_unit, has_text_names)


def _normalise(weight: Floats) -> tuple[Floats | None, float]:
    if weight.min() == weight.max():
        return None, float(weight[0])
    mean = float(weight.mean())
    return weight / mean, mean


def _read_numeric_array(table: Table, kept: Indices | None, needed: Any, read_spare: bool) -> tuple[Floats, Schema]:
    given = np.require(table.source if kept is None else table.source[kept], np.float64, "CA")
    x = np.empty(given.shape) if np.may_share_memory(given, table.source) else given
    low, high = _copy_with_bounds(given, x)
    is_clean = np.maximum(-low, high) <= limits.LARGEST_VALUE
    is_used = is_clean if read_spare else needed
    if not (is_used & is_clean).all():
        for column in np.flatnonzero(needed & ~is_clean):
            check_finite(x[:, column], column_label(None, column), kept)
        x[:, ~is_used] = low[~is_used] = high[~is_used] = 0
    kinds = tuple(NUMBER if used else UNUSED for used in is_used.tolist())
    return x, Schema(None, kinds, ((),) * table.width, low, high)


def _read_each_column(table: Table, kept: Indices | None, needed: Any, read_spare: bool) -> tuple[Floats, Schema]:
    by_column = np.zeros((table.width, table.rows if kept is None else len(kept)))
    kinds = [UNUSED] * table.width
    levels: list[tuple[str, ...]] = [()] * table.width
    for column in np.flatnonzero(needed | read_spare).tolist():
        try:
            by_column[column], kinds[column], levels[column] = _read_column(table, column, kept)
        except (ValueError, TypeError):
            if needed[column]:
                raise
    schema = Schema(table.names, tuple(kinds), tuple(levels), by_column.min(axis=1), by_column.max(axis=1))
    return np.ascontiguousarray(by_column.T), schema


def _read_column(table: Table, column: int, kept: Indices | None) -> tuple[Floats, str, tuple[str, ...]]:
    vector, label = table.column(column), column_label(table.names, column)
    if kept is not None:
        vector.values = vector.values[kept]
    if vector.kind != CATEGORY:
        check_finite(vector.values, label, kept)
        return vector.values, vector.kind, ()
    levels = find_levels(vector, label)
    return encode(vector, levels, label, kept), CATEGORY, levels


def _copy_with_bounds(given: Floats, copy: Floats) -> tuple[Floats, Floats]:
    lows, highs = np.empty((2, max(1, 64 // given.shape[1]), given.shape[1]))
    scan.copy_with_bounds(given, copy, lows, highs)
    return lows.min(axis=0), highs.max(axis=0)


def _settle_spread(x: Floats, low: Floats, high: Floats, label: Any) -> None:
    """Make a column constant if its spread is mere rounding error, and refuse one too narrow to compute with."""
    spread = high - low
    is_rounding = spread <= 8 * EPSILON * np.maximum(-low, high)
    for column in np.flatnonzero((spread > 0) & (is_rounding | (spread < limits.SMALLEST_SPREAD))):
        if not is_rounding[column]:
            raise ValueError(
                f"{label(column)} spans only {spread[column]:g}, and the limit is {limits.SMALLEST_SPREAD:g}. "
                "Change its units."
            )
        x[:, column] = low[column] = high[column] = low[column] + spread[column] / 2
