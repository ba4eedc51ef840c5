"""The weighted values of terms at the training rows."""

from collections.abc import Iterator

import numpy as np

from armfast._native import series_qr
from armfast.candidates.air.catalogue import Catalogue
from armfast.forms.series import Terms
from armfast.inputs.data import Data
from armfast.support.arrays import CELLS_IN_CACHE, Floats, Indices, chunks
from armfast.support.records import frozen

_LARGEST_TABLE = 1_000_000
_CELLS_PER_CALL = 40_000_000


@frozen
class AxisTable:
    """Every function of every axis at some rows. On small inputs it saves evaluating them for each block of terms."""

    values: Floats  # functions × rows; the first is the constant 1
    offsets: Indices  # function k of axis a is in row offsets[a] + k

    @staticmethod
    def of(catalogue: Catalogue, x: Floats) -> "AxisTable | None":
        depths = catalogue.depths
        if not len(catalogue.searched) or depths.sum() * len(x) > _LARGEST_TABLE:
            return None
        offsets = depths.cumsum() - depths
        axis_of = np.append(0, np.arange(len(depths)).repeat(depths))
        function_of = np.arange(len(axis_of)) - offsets[axis_of]
        return AxisTable(Terms(catalogue.layout.axes, axis_of[:, None], function_of[:, None]).design(x), offsets)

    def take(self, rows: Indices) -> "AxisTable":
        return AxisTable(self.values.take(rows, axis=1), self.offsets)

    def slots(self, terms: Terms) -> Indices:
        return (self.offsets[terms.axis_of] + terms.function_of) * (terms.function_of > 0)


@frozen
class Design:
    data: Data
    table: AxisTable | None

    def fill(self, terms: Terms, out: Floats) -> None:
        """`out` is terms × all rows."""
        rows = slice(0, len(self.data))
        if self.table is not None:
            self._fill(self.table.slots(terms), rows, out)
            return
        for part in chunks(len(terms), _CELLS_PER_CALL // len(self.data)):
            self._fill(terms.take(part), rows, out[part])

    def chunks(self, terms: Terms) -> Iterator[tuple[slice, Floats]]:
        """Yield each chunk of rows with its design. The next chunk overwrites it."""
        source = terms if self.table is None else self.table.slots(terms)
        height = min(len(self.data), max(64, CELLS_IN_CACHE // len(terms)))
        cells = np.empty(len(terms) * height)
        for rows in chunks(len(self.data), height):
            out = cells[: len(terms) * (rows.stop - rows.start)].reshape(len(terms), -1)
            self._fill(source, rows, out)
            yield rows, out

    def _fill(self, source: Terms | Indices, rows: slice, out: Floats) -> None:
        if isinstance(source, Terms):
            source.design(self.data.x[rows], out)
        elif self.table is not None:
            series_qr.multiply_rows(self.table.values, source, rows.start, out)
        if self.data.weight is not None:
            out *= self.data.root_weight[rows]
