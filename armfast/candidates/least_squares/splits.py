"""Least squares on many splits at once. A split is a sum of Gram matrices and one factorisation."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from armfast._native import least_squares
from armfast.candidates.least_squares.basis import Basis
from armfast.candidates.least_squares.solve import design_with_y, gram_of, offset_of, row_chunks, solve
from armfast.inputs.batch import TEST, TRAIN, Batch
from armfast.inputs.data import Data
from armfast.support.arrays import Bytes, Floats, Indices, chunks
from armfast.support.products import add_role_totals
from armfast.support.records import frozen

MOST_TERMS = 400  # past this, the Gram matrices of many splits cost more than refitting
_LEAST_PIVOT = 1e-5  # as a share of the column's square sum on all rows


@frozen
class NestedFits:
    """Several models on a batch. All is NaN for a model and split that are too near to singular."""

    combinations: Floats  # models × columns × splits; the residuals are `SplitSolver.columns` times these
    train_square_sums: Floats  # models × splits, weighted
    test_square_sums: Floats


class SplitSolver:
    """Works on *columns*: the kept terms and then y.

    If those are ill conditioned, they are first made orthogonal on all rows, and the last becomes the residual. Each
    leading set of columns then still spans what its terms do, but no other subset does.
    """

    def __init__(self, basis: Basis, data: Data) -> None:
        self.basis, self.data, self.offset = basis, data, offset_of(basis, data)
        self._transform: Floats | None = None
        self._unit_grams = self._sum_by_unit(basis.size + 1)
        self.gram = gram_of(basis, data) if self._unit_grams is None else _unpack(self._unit_grams.sum(axis=0))
        self.solution = solution = solve(basis, data, self.gram)
        self.size = solution.rank + 1
        self._target = np.zeros(self.size)
        self._least_pivots = _LEAST_PIVOT * self.gram.diagonal()
        if not solution.is_well_conditioned:
            self._transform = np.zeros((self.size, basis.size + 1))
            self._transform[:-1, solution.kept] = solution.inverse_triangle().T
            self._transform[-1] = np.append(-solution.coefficients, 1)
            self._target[:-1] = solution.triangle[:-1, -1]
            self._least_pivots = np.full(self.size, _LEAST_PIVOT)
            self._unit_grams = self._sum_by_unit(self.size)
        self._target[-1] = 1

    def columns(self, rows: Indices | slice, *, weighted: bool = False) -> Floats:
        """Return columns × rows."""
        design = design_with_y(self.basis, self.data, self.offset, rows, weighted=weighted)
        return design if self._transform is None else self._transform @ design

    def grams(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the packed Gram matrices of the training and test rows, each pairs × splits."""
        train, test = np.zeros((2, len(_pairs(self.size)[0]), len(batch)))
        for products, roles in self._products(batch):
            add_role_totals(products, roles, TRAIN, train)
            add_role_totals(products, roles, TEST, test)
        return train, test

    def solve(self, grams: tuple[Floats, Floats], lengths: Indices, chain: Indices | None = None) -> NestedFits:
        """Fit the models made of the first `lengths` columns of a chain, which ends with y's. It is all by default."""
        chain = np.arange(self.size) if chain is None else chain
        splits = grams[0].shape[1]
        combinations, sums = np.empty((len(lengths), len(chain), splits)), np.empty((len(lengths), 2, splits))
        least_squares.solve_nested(
            *grams, chain, self._target[chain], self._least_pivots[chain], lengths, combinations, sums
        )
        return NestedFits(combinations, sums[:, 0], sums[:, 1])

    def _products(self, batch: Batch) -> Iterator[tuple[Floats, Bytes]]:
        """Yield pairs × units for some units, or for some rows, with their roles."""
        if self._unit_grams is not None:
            yield self._unit_grams.T, batch.unit_roles
            return
        left, right = _pairs(self.size)
        for rows in chunks(len(self.data), max(64, 200_000 // len(left))):
            columns = self.columns(rows, weighted=True)
            yield columns[left] * columns[right], batch.roles[rows]

    def _sum_by_unit(self, size: int) -> Floats | None:
        """Return units × pairs, if the splits deal the rows in a few large units."""
        units = self.data.units
        if units is None or 8 * units.max() > len(units) or units.max() >= 1024:
            return None
        narrow = units.astype(np.uint16)  # which NumPy sorts by radix
        order, grams = narrow.argsort(kind="stable"), np.zeros((units.max() + 1, size * (size + 1) // 2))
        for part in row_chunks(self.basis, len(order)):
            least_squares.add_unit_grams(self.columns(order[part], weighted=True), narrow[order[part]], grams)
        return grams


@cache
def _pairs(size: int) -> tuple[Indices, ...]:
    return np.tril_indices(size)


def _unpack(packed: Floats) -> Floats:
    size = int(np.sqrt(2 * len(packed)))
    square = np.empty((size, size))
    square[_pairs(size)] = square.T[_pairs(size)] = packed
    return square
