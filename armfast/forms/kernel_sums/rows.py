"""The training rows that a smoother keeps."""

import math

import numpy as np

from armfast._native import scan
from armfast.inputs.data import Data
from armfast.support.arrays import Floats, Indices, typical
from armfast.support.caching import cached
from armfast.support.records import frozen, record


def pick_columns(x: Floats, columns: Indices) -> Floats:
    return x if x.shape[1] == 1 else x.take(columns, axis=1)


@frozen
class Arranged:
    """The rows as the compiled loops read them: sorted if they lie on a line, and less their origin and centre."""

    order: Indices
    x: Floats  # columns × rows
    y: Floats
    weight: Floats
    total_weight: float
    log_weight: Floats
    log_weight_range: float
    charges: Floats  # rows × (w, w y)

    @staticmethod
    def of(order: Indices, x: Floats, y: Floats, weight: Floats | None) -> "Arranged":
        charges = np.empty((len(y), 2))
        if weight is None:
            charges[:, 0], charges[:, 1] = 1, y
            return Arranged(order, x, y, charges[:, 0].copy(), len(y), np.zeros(len(y)), 0.0, charges)
        charges[:, 0], charges[:, 1], log_weight = weight, weight * y, np.log(weight)
        return Arranged(order, x, y, weight, float(weight.sum()), log_weight, float(np.ptp(log_weight)), charges)


@record
class KernelRows:
    """Smoothers of several bandwidths share one of these, and with it the sorting."""

    columns: Indices
    numbers: int  # how many of the columns are numbers; the categories follow them
    x: Floats  # rows × these columns
    y: Floats
    weight: Floats | None
    centre: float  # a smoother is a function of y less this

    def __post_init__(self) -> None:
        rows, width = len(self.y), len(self.columns)
        shapes = (self.x.shape, self.y.shape, (self.y if self.weight is None else self.weight).shape)
        if shapes != ((rows, width), (rows,), (rows,)) or not (rows and width and 0 <= self.numbers <= width):
            raise ValueError("The rows of a kernel regression have sizes that do not agree.")

    @staticmethod
    def of(data: Data, columns: Indices, numbers: int) -> "KernelRows":
        return KernelRows(columns, numbers, pick_columns(data.x, columns), data.y, data.weight, float(typical(data.y)))

    def __len__(self) -> int:
        return len(self.y)

    @cached
    def is_line(self) -> bool:
        return len(self.columns) == self.numbers == 1

    @cached
    def _given_bounds(self) -> Floats:
        bounds = np.empty((2, len(self.columns)))
        scan.find_bounds(np.ascontiguousarray(self.x), bounds)
        return bounds

    @cached
    def origin(self) -> float:
        """What is taken off a line, so that points between its rows have precise places. The subtraction is exact."""
        low, high = self._given_bounds[:, 0].tolist()
        return low if self.is_line and high - low <= min(abs(low), abs(high)) else 0.0

    @cached
    def bounds(self) -> Floats:
        """The lowest and the highest value of each column, less the origin."""
        return self._given_bounds - self.origin

    @cached
    def middle(self) -> Floats:
        return typical(self.x)

    @cached
    def spread(self) -> float:
        """On a line: about the width of the rows, without a few far ones. It is 0 only if all are tied."""
        gaps = self.x[:: len(self) // 1000 + 1, 0] - self.middle[0]
        return 2 * math.sqrt(gaps @ gaps / len(gaps)) or float(self.bounds[1, 0] - self.bounds[0, 0])

    def less_origin(self, x: Floats) -> Floats:
        return x - self.origin if self.origin else x

    @cached
    def arranged(self) -> Arranged:
        order = self.x[:, 0].argsort() if self.is_line else np.arange(len(self))
        x = np.ascontiguousarray(self.less_origin(self.x.take(order, axis=0)).T)
        weight = None if self.weight is None else self.weight[order]
        return Arranged.of(order, x, self.y[order] - self.centre, weight)

    @cached
    def places(self) -> Indices:
        """Of each row among the arranged ones."""
        places = np.empty(len(self), dtype=np.int64)
        places[self.arranged.order] = np.arange(len(self))
        return places

    @cached
    def distinct(self) -> Arranged:
        """On a line, tied rows become one, with their total weight and their mean y. That changes no prediction."""
        rows = self.arranged
        is_new = rows.x[0, 1:] != rows.x[0, :-1]
        if not self.is_line or is_new.all():
            return rows
        firsts = np.flatnonzero(np.append(True, is_new))
        weight, total = (np.add.reduceat(each, firsts) for each in rows.charges.T)
        return Arranged.of(rows.order[firsts], rows.x.take(firsts, axis=1), total / weight, weight)
