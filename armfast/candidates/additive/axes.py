"""Each column's axis, worked out from the x of all rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from armfast._native import evaluator
from armfast.candidates.additive.warp import DECILES, warp_through
from armfast.forms.axis import BENT_COSINE, COSINE, Axis
from armfast.inputs.data import Predictors
from armfast.inputs.schema import Schema
from armfast.inputs.vectors import CATEGORY, read_vector
from armfast.support import limits
from armfast.support.arrays import Floats, Indices


def build_axis(predictors: Predictors, column: int, kind: int, low: float, high: float) -> tuple[Axis, int]:
    """Return a column's axis, and how many of its functions the rows can tell apart from each other and from 1."""
    if predictors.schema.kinds[column] == CATEGORY:
        counts = np.bincount(predictors.x[:, column].astype(np.int64), minlength=len(predictors.schema.levels[column]))
        return Axis.of_levels(column, counts / len(predictors.x)), len(counts) - 1
    ordered = np.sort(predictors.x[:, column])
    axis = Axis.spanning(kind, column, low, high)
    if kind in (COSINE, BENT_COSINE):
        axis = replace(axis, warp=warp_through((_inner_deciles(ordered) - axis.centre) / axis.half_range))
    return axis, min(int(np.count_nonzero(ordered[1:] != ordered[:-1])), evaluator.AXIS_FUNCTION_LIMIT)


def _inner_deciles(ordered: Floats) -> Floats:
    places = DECILES[1:-1] * (len(ordered) - 1)
    below = places.astype(np.int64)
    lower = ordered[below]
    return lower + (places - below) * (ordered.take(below + 1, mode="clip") - lower)


def find_copies(predictors: Predictors, columns: Indices) -> set[int]:
    """Return the places of the columns that repeat an earlier one, perhaps in other units or reversed."""
    schema, x = predictors.schema, predictors.x
    half_ranges = (schema.high - schema.low) / 2
    centres, half_ranges = schema.low + half_ranges, np.where(half_ranges > 0, half_ranges, 1)

    def positions(rows: Floats, chosen: Any) -> Floats:
        return (rows[:, chosen] - centres[chosen]) / half_ranges[chosen]

    # Only columns that agree on a sample of the rows are compared in full.
    sample = positions(x[:: len(x) // 256 + 1], columns)
    marks = np.abs(np.cos(np.arange(len(sample))) @ sample).round(6).tolist()
    first_with: dict[tuple[int, float], int] = {}
    copies = set()
    for place, (column, mark) in enumerate(zip(columns.tolist(), marks, strict=True)):
        first = first_with.setdefault((len(schema.levels[column]), mark), column)
        if first != column:
            own, other = positions(x, [column, first]).T
            if min(np.abs(own - other).max(), np.abs(own + other).max()) < 1e-12:
                copies.add(place)
    return copies


def read_bounds(bounds: Any, schema: Schema, columns: Indices) -> dict[int, Floats]:
    """Return the (low, high) pair of each of these columns that is a number and for which the user gave one."""
    used = set(columns.tolist())
    return {
        column: _read_pair(pair, schema.name(column))
        for column, pair in ([] if bounds is None else _pairs_by_column(bounds, schema, columns))
        if pair is not None and column in used and schema.kinds[column] != CATEGORY
    }


def _pairs_by_column(bounds: Any, schema: Schema, columns: Indices) -> list[tuple[int, Any]]:
    if isinstance(bounds, Mapping):
        return list(zip(schema.find(list(bounds), "bounds").tolist(), bounds.values(), strict=True))
    is_sequence = isinstance(bounds, Sequence) or np.ndim(bounds) > 0
    if is_sequence and len(bounds) in (schema.width, len(columns)):
        return list(zip(range(schema.width) if len(bounds) == schema.width else columns.tolist(), bounds, strict=True))
    raise ValueError(f"bounds must hold a (low, high) pair for each of the {schema.width} columns, not {bounds!r}.")


def _read_pair(pair: Any, name: str) -> Floats:
    if np.shape(pair) == (2,):
        vector = read_vector(pair, "bounds")
        if vector.kind != CATEGORY:
            low, high = vector.values
            if low >= -limits.LARGEST_VALUE and high <= limits.LARGEST_VALUE and high - low >= limits.SMALLEST_SPREAD:
                return vector.values
    raise ValueError(f"bounds must hold a finite (low, high) pair with low < high for {name!r}, not {pair!r}.")
