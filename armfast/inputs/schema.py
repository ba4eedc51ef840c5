"""What a fitted model remembers of the columns, and how it reads new rows by that."""

from collections.abc import Collection
from typing import Any

import numpy as np

from armfast._native import scan
from armfast.inputs.levels import encode
from armfast.inputs.tables import Table, column_label, find_columns, missing_column
from armfast.inputs.vectors import CATEGORY, NUMBER, UNUSED, check_finite
from armfast.support import limits
from armfast.support.arrays import Floats, Indices, as_c_floats
from armfast.support.caching import cached
from armfast.support.records import record


@record
class Schema:
    """Each field has one entry for every column given to `fit`."""

    names: tuple[str, ...] | None  # None if X was an array
    kinds: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]  # empty but for categories
    low: Floats
    high: Floats
    middle: Floats  # the median of a sample of the rows: where a plot holds the columns that it does not vary

    @property
    def width(self) -> int:
        return len(self.kinds)

    @cached
    def used(self) -> Indices:
        return np.array([column for column, kind in enumerate(self.kinds) if kind != UNUSED], dtype=np.int64)

    def find(self, selection: Any, argument: str = "columns") -> Indices:
        """Return the positions of the columns that the user picked by position or name. None picks all."""
        return np.array(find_columns(selection, self.names, self.width, argument), dtype=np.int64)

    def key(self, column: int) -> str | int:
        """Return what the user calls a column: its name, or its position in an array."""
        return int(column) if self.names is None else self.names[column]

    def name(self, column: int) -> str:
        return f"x{column}" if self.names is None else self.names[column]

    def label(self, column: int) -> str:
        """Return the words with which a message about a column starts."""
        return column_label(self.names, column)

    def restricted_to(self, columns: Collection[int]) -> "Schema":
        if len(columns) == len(self.used):
            return self
        kinds = [UNUSED] * self.width
        for column in columns:
            kinds[column] = self.kinds[column]
        return Schema(self.names, tuple(kinds), self.levels, self.low, self.high, self.middle)

    @cached
    def _holds_only_numbers(self) -> bool:
        return set(self.kinds) <= {NUMBER, UNUSED}

    def read(self, X: Any, reader: str = "the model") -> Floats:
        """Return new rows as C-ordered floats, in the columns of `fit`. Unused columns may hold anything."""
        is_plain = type(X) is np.ndarray and X.dtype.kind in "biuf" and X.ndim == 2 and X.shape[1] == len(self.kinds)
        if is_plain and (x := self._read_at_once(X)) is not None:
            return x
        table = Table(X)
        is_alike = table.names is not None and table.names == self.names
        if is_alike and table.numbers is not None and (x := self._read_at_once(table.numbers)) is not None:
            return x
        return self._read_table(table, reader)

    def _read_at_once(self, numbers: np.ndarray) -> Floats | None:
        """Return None if the columns need reading one by one, if only to name a fault."""
        x = as_c_floats(numbers)
        return x if self._holds_only_numbers and len(x) and scan.all_within(x, limits.LARGEST_VALUE) else None

    def _read_table(self, table: Table, reader: str) -> Floats:
        by_name = self.names is not None and table.names is not None
        if not by_name and table.width != self.width:
            raise ValueError(f"X has {table.width} features, but {reader} is expecting {self.width} features as input.")
        positions = table.positions_of(self.names or ()) if by_name else list(range(self.width))
        x = np.zeros((table.rows, self.width))
        for column in self.used.tolist():
            position, kind, label = positions[column], self.kinds[column], self.label(column)
            if position is None:
                raise missing_column(self.name(column))
            vector = table.column(position)
            if kind == CATEGORY:
                x[:, column] = encode(vector, self.levels[column], label)
                continue
            if vector.kind != CATEGORY:
                check_finite(vector.values, label)
            if vector.kind != kind:
                raise ValueError(f"{label} held {kind} at fit, but now holds {vector.kind}.")
            x[:, column] = vector.values
        return x
