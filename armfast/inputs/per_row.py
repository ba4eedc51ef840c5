"""The arguments that hold one value for each row: y, weights and groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from armfast.inputs.vectors import CATEGORY, NUMBER, Vector, check_finite, read_vector
from armfast.support.arrays import Floats, Indices
from armfast.support.errors import DataConversionWarning, as_in_sklearn, warn


def read_target(y: Any, rows: int) -> Floats:
    values = unchecked_target(y, rows, None)
    check_finite(values, "y")
    return values


def unchecked_target(y: Any, rows: int, kept: Indices | None) -> Floats:
    """Return y at the rows `kept`. It may be the user's own array, and may hold NaN."""
    if y is None:
        raise ValueError("A regressor requires y to be passed, but the target y is None.")
    vector = read_vector(y, "y")
    shape = vector.values.shape
    if len(shape) == 2 and shape[1] > 1:
        raise ValueError(
            f"y has {shape[1]} columns, but a model predicts one. Fit one model for each, as scikit-learn's "
            "MultiOutputRegressor does."
        )
    if len(shape) == 2 and shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. It was flattened."
        warn(message, as_in_sklearn(DataConversionWarning))
        vector.values = vector.values[:, 0]
    return _as_numbers(vector, "y", rows, kept)


def read_numbers(source: Any, argument: str, rows: int, kept: Indices | None = None) -> Floats:
    """Return one finite number for each row, from as many or from a single one."""
    vector = read_vector(np.full(rows, source) if np.isscalar(source) else source, argument)
    values = _as_numbers(vector, argument, rows, kept).copy()
    check_finite(values, argument, kept)
    return values


def read_weights(sample_weight: Any, rows: int) -> Floats:
    weight = read_numbers(sample_weight, "sample_weight", rows)
    if weight.min() < 0:
        raise ValueError(f"sample_weight has a negative value, first in row {np.argmax(weight < 0)}.")
    if not weight.any():
        raise ValueError("sample_weight is zero in every row, so no rows are left.")
    return weight


def read_groups(groups: Any, rows: int, kept: Indices | None) -> Indices:
    """Return codes in order of first appearance, so that renaming the groups changes nothing."""
    vector = read_vector(groups, "groups")
    values = _one_per_row(vector.values, "groups", rows, kept)
    if vector.kind == CATEGORY:
        replace(vector, values=values).refuse_missing("groups", kept)
        return _in_order_of_appearance(values)
    check_finite(values, "groups", kept)
    low, high = values.min(), values.max()
    if max(-low, high) < 2**53:
        if high - low <= 4 * rows and np.array_equal(whole := values.astype(np.int64), values):
            return _in_order_of_appearance(whole - int(low))
    elif (exact := np.asarray(groups)).dtype.kind in "iu":  # identifiers too large for a float
        values = _one_per_row(exact, "groups", rows, kept)
    return _in_order_of_appearance(np.unique(values, return_inverse=True)[1])


def _in_order_of_appearance(places: Indices) -> Indices:
    first_rows = np.full(places.max() + 1, len(places))
    np.minimum.at(first_rows, places, np.arange(len(places)))
    codes = np.empty_like(first_rows)
    codes[first_rows.argsort()] = np.arange(len(codes))
    return codes[places]


def require_two_groups(codes: Indices | None) -> None:
    if codes is not None and not codes.any():
        raise ValueError("groups has one group only, so none can be left out.")


def _as_numbers(vector: Vector, argument: str, rows: int, kept: Indices | None) -> Floats:
    if vector.kind != NUMBER:
        held = "text or levels" if vector.kind == CATEGORY else vector.kind
        raise ValueError(f"{argument} must hold numbers, but holds {held}. Convert it.")
    return _one_per_row(vector.values, argument, rows, kept)


def _one_per_row(values: np.ndarray, argument: str, rows: int, kept: Indices | None) -> np.ndarray:
    if values.ndim != 1:
        raise ValueError(f"{argument} should be a 1d array with one value for each row, but has shape {values.shape}.")
    if len(values) != rows:
        raise ValueError(f"Found inconsistent numbers of samples: X has {rows} rows, but {argument} has {len(values)}.")
    return values if kept is None else values[kept]
