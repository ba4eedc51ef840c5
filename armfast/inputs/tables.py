"""The user's X, whether an array or any library's data frame, read one column at a time."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from armfast.inputs.arguments import is_whole
from armfast.inputs.vectors import Vector, as_array, from_array, from_series, holds_plain_numbers, read_vector
from armfast.support import limits
from armfast.support.arrays import Indices
from armfast.support.caching import cached


class Table:
    def __init__(self, X: Any) -> None:
        self.frame = None if isinstance(X, (np.ndarray, list, tuple)) else _as_frame(X)
        self.source: Any = X if self.frame is not None else _as_matrix(X)
        self.rows, self.width = (self.source if self.frame is None else self.frame).shape
        self.labels: list[Any] | None = None if self.frame is None else self.frame.columns
        self.names = None if self.labels is None else tuple(map(str, self.labels))
        if self.names is not None and len(set(self.names)) < self.width:
            raise ValueError("The names of the columns of X must differ as text.")
        if self.rows == 0:
            raise ValueError(f"X has no rows: found 0 sample(s) (shape=(0, {self.width})).")
        if self.width == 0:
            raise ValueError(f"X has 0 feature(s) (shape=({self.rows}, 0)) while a minimum of 1 is required.")
        limits.refuse_above(self.rows, limits.ROWS, "rows", "Pass a sample of them, or one part at a time.")
        limits.refuse_above(self.width, limits.COLUMNS, "columns", "Drop some from X.")

    @cached
    def numbers(self) -> np.ndarray | None:
        """All the columns at once, if they hold plain numbers and one call gives them."""
        if self.frame is None:
            return self.source if self.source.dtype.kind in "biuf" else None
        is_pandas = self.frame.implementation.is_pandas()
        if is_pandas and all(map(holds_plain_numbers, self.source.dtypes.array)):
            return self.source.to_numpy(np.float64)
        return None

    def column(self, position: int) -> Vector:
        label = column_label(self.names, position)
        if self.frame is None:
            return from_array(self.source[:, position], label)
        if self.frame.implementation.is_pandas():  # through narwhals, a column of plain numbers takes 5 times as long
            return read_vector(self.source.iloc[:, position], label)
        assert self.labels is not None
        return from_series(self.frame.get_column(self.labels[position]), label)

    def positions_of(self, names: tuple[str, ...]) -> list[int | None]:
        """Return where each name is in this frame, or None if it is not."""
        position_of = {name: position for position, name in enumerate(self.names or ())}
        return [position_of.get(name) for name in names]

    def arranged_as(self, names: tuple[str, ...] | None) -> Any:
        """Return what the user gave, with a frame's columns in the order of `names`."""
        if self.frame is None or names is None or names == self.names:
            return self.source
        positions = self.positions_of(names)
        if None in positions:
            raise missing_column(names[positions.index(None)])
        return self.frame[:, positions].to_native()


def take_rows(source: Any, rows: Indices) -> Any:
    """Return a copy of some rows of a table's source, of the same type."""
    if isinstance(source, np.ndarray):
        return source.take(rows, axis=0)
    # Through narwhals, pandas takes longer to do this than a cheap candidate does to fit.
    return source.take(rows) if hasattr(source, "iloc") else _as_frame(source)[rows].to_native()


def join_rows(first: Any, second: Any) -> Any:
    """Return one source that has the rows of both."""
    import narwhals

    if isinstance(first, np.ndarray):
        return np.concatenate([first, second])
    return narwhals.concat([_as_frame(first), _as_frame(second)]).to_native()


def column_label(names: tuple[str, ...] | None, position: int) -> str:
    return f"Column {position if names is None else repr(names[position])} of X"


def missing_column(name: str) -> ValueError:
    return ValueError(f"X lacks the column {name!r}, which the model was fitted on.")


def find_columns(selection: Any, names: tuple[str, ...] | None, width: int, argument: str = "columns") -> list[int]:
    """Return the positions of the columns that the user picked by position or name. None picks all."""
    if selection is None:
        return list(range(width))
    if isinstance(selection, str) or not isinstance(selection, Iterable):
        selection = [selection]
    elif isinstance(selection, Iterator):
        raise ValueError(f"{argument} must be a list or a tuple, not a {type(selection).__name__}.")
    positions = [j if type(j) is int and 0 <= j < width else _find_column(j, names, width, argument) for j in selection]
    if len(set(positions)) < len(positions):
        raise ValueError(f"{argument} names a column twice: {selection!r}.")
    return positions


def _find_column(column: Any, names: tuple[str, ...] | None, width: int, argument: str) -> int:
    if is_whole(column):
        if not -width <= int(column) < width:
            raise ValueError(f"{argument} has the position {column}, but X has {width} feature(s).")
        return int(column) % width
    if not isinstance(column, str):
        raise ValueError(f"{argument} must hold positions or names, not {column!r}.")
    if names is None:
        raise ValueError(f"{argument} has the name {column!r}, but X is an array, whose columns have no names.")
    if column not in names:
        raise ValueError(f"{argument} has the name {column!r}, but X has no such column.")
    return names.index(column)


def _as_frame(X: Any) -> Any:
    import narwhals.stable.v2 as nw

    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy frame. Collect or compute it first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def _as_matrix(X: Any) -> np.ndarray:
    if hasattr(X, "toarray"):
        raise TypeError("Sparse data was passed for X, but dense data is required. Use X.toarray().")
    array = as_array(X, "X")
    if array.dtype.names:
        raise ValueError("X is a structured array. Convert it to a data frame.")
    if array.ndim != 2:
        raise ValueError(
            f"Expected 2D array, got {array.ndim}D array instead as X. Reshape your data with X.reshape(-1, 1) if it "
            "has one column, or X.reshape(1, -1) if it is one row."
        )
    return array
