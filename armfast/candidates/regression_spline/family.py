"""Fits every count of knots on many splits at once.

The counts are not nested, and their Gram matrices are banded, so one product with the splits' masks sums each.
Each count regresses the residuals of its own fit on all rows, which keeps the sums of squares accurate.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from armfast._native import bsplines, masks
from armfast.candidates.least_squares.residuals import inflation
from armfast.candidates.regression_spline.choice import score
from armfast.inputs.batch import SCORE, TRAIN, Batch
from armfast.inputs.data import Data
from armfast.model.learner import Family, SharingFamily, SquareSums, Trained
from armfast.support.arrays import CELLS_IN_CACHE, Bytes, Floats, Indices, chunks, distinct
from armfast.support.products import add_role_totals

if TYPE_CHECKING:
    from armfast.candidates.regression_spline.learner import RegressionSplineLearner

_MOST_TERMS = 1_000  # over all counts
_MOST_UNITS = 1_024  # whose sums are kept
_LEAST_TEST_SHARE = 1e-5  # of the sum of squares on all rows; a smaller difference has lost too many digits
_LEAST_TRAINING_SHARE = 1e-3  # likewise, before solving loses more


class RegressionSplineFamily(SharingFamily):
    """Each count has a span of *columns*: its terms, and then its target. A column has SUMS_PER_TERM sums."""

    def __init__(self, learners: Sequence["RegressionSplineLearner"], data: Data) -> None:
        super().__init__(learners, data)
        self._criterion, self._solutions = learners[0].criterion, learners[0].solve_each(data)
        self._bases = learners[0].bases[: len(self._solutions)]
        self._sizes = np.array([basis.size for basis in self._bases])
        stops = (self._sizes + 1).cumsum().tolist()
        self._columns = list(map(slice, [0, *stops], stops))
        self._count_of_column = np.arange(len(self._bases)).repeat(self._sizes + 1)
        self._on_all_rows = np.concatenate([part for each in self._solutions for part in (each.coefficients, [0.0])])
        self._centred_y = data.y - data.y_mean
        units, self._unit_sums = data.units, None
        if units is not None and units.max() < _MOST_UNITS:
            self._unit_sums = [self._sum_by_unit(count, slice(None), units) for count in range(len(self._bases))]

    @classmethod
    def gather(cls, learners: Sequence["RegressionSplineLearner"], data: Data) -> list[Family]:
        return [
            (cls if sum(basis.size for basis in each.bases) <= _MOST_TERMS else Family)([each], data)
            for each in learners
        ]

    @property
    def summing_batch_size(self) -> int:
        return self.batch_size if self._unit_sums is None else 256

    def refit(self, learner: "RegressionSplineLearner") -> Trained:
        return learner.choose(self.data, self._solutions)

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        best, changes, _, _ = self._solve(batch)
        residuals = self._residuals_at(slice(None), best, changes)
        if batch.needs_own_residuals:
            residuals *= np.where(batch.is_training, np.sqrt(inflation(batch.counts[0], self._sizes[best])), 1)
        yield residuals

    def square_sums(self, batch: Batch, rows: Indices, splits: Indices) -> SquareSums | None:
        if not batch.unit_roles.all():
            return None
        best, changes, train, totals = self._solve(batch)
        whole = _square_sum(totals, changes)
        test = np.where(whole - train >= _LEAST_TEST_SHARE * whole, whole - train, np.nan)
        seen, row_of_cell = distinct(rows, len(self.data))
        watched = slice(splits.max(initial=-1) + 1)
        residuals = self._residuals_at(seen, best[watched], changes[:, watched])[row_of_cell, splits]
        own = train * inflation(batch.counts[0], self._sizes[best])
        return SquareSums(own[None], test[None], residuals[None])

    def _solve(self, batch: Batch) -> tuple[Indices, Floats, Floats, Floats]:
        """Return each split's best count, change from the fit on all rows and sum of squares; and all rows' sums.

        The changes are columns × splits: 0 in the other counts, and −1 for the best one's target.
        """
        rows, splits = batch.counts[0], np.arange(len(batch))
        changes = np.full((len(self._count_of_column), len(batch)), -1.0)
        square_sums, pivots = np.empty((2, len(self._bases), len(batch)))
        totals = np.zeros((len(changes), bsplines.SUMS_PER_TERM))
        # Uneven weights could cancel in a complement's Gram matrix.
        is_paired = self.data.weight is None and masks.are_complements(batch.unit_roles, TRAIN + SCORE)
        summed = batch.select(slice(0, None, 2)) if is_paired else batch
        for count, columns in enumerate(self._columns):
            sums = self._sum_by_split(count, summed, totals[columns].ravel())
            sums = _with_complements(sums, totals[columns].ravel()) if is_paired else sums
            bsplines.solve(sums, changes[columns][:-1], square_sums[count], pivots[count])
        if self.data.weight is not None:
            pivots /= np.exp(batch.totals(np.log(self.data.weight))[0] / rows)
        scores = score(self._criterion, self._sizes[:, None], rows, square_sums, pivots, self.data.smallest_scale)
        best = scores.argmin(axis=0)
        changes[self._count_of_column[:, None] != best] = 0
        # The plain loop gets a split that pins down no count, or that has a NaN, which counts as least.
        changes[:, ~np.isfinite(scores[best, splits])] = np.nan
        return best, changes, square_sums[best, splits], totals

    def _sum_by_split(self, count: int, batch: Batch, totals: Floats) -> Floats:
        """Return one count's sums × splits, and add its sums over all rows to `totals`."""
        sums = np.zeros((len(totals), len(batch)))
        for by_unit, roles in self._sums_with_roles(count, batch):
            add_role_totals(by_unit.T, roles, TRAIN, sums)
            totals += by_unit.sum(axis=0)
        return sums

    def _sums_with_roles(self, count: int, batch: Batch) -> Iterator[tuple[Floats, Bytes]]:
        if self._unit_sums is not None:
            yield self._unit_sums[count], batch.unit_roles
            return
        for rows in chunks(len(self.data), CELLS_IN_CACHE // (bsplines.SUMS_PER_TERM * self._bases[count].size)):
            yield self._sum_by_unit(count, rows, np.arange(rows.stop - rows.start)), batch.roles[rows]

    def _sum_by_unit(self, count: int, rows: slice, units: Indices) -> Floats:
        basis, coefficients = self._bases[count], self._solutions[count].coefficients
        sums = np.zeros((units.max() + 1, bsplines.SUMS_PER_TERM * (basis.size + 1)))
        x, y, weight = self.data.x[rows, basis.column], self._centred_y[rows], self.data.weight_or_ones[rows]
        bsplines.add_sums(x, basis.low, basis.slope, basis.pieces, coefficients, y, weight, units, sums)
        return sums

    def _residuals_at(self, rows: Indices | slice, best: Indices, changes: Floats) -> Floats:
        """Return rows × splits."""
        x, y = self.data.x[rows], self._centred_y[rows]
        combination = -changes - (self._count_of_column[:, None] == best) * self._on_all_rows[:, None]
        residuals = np.empty((len(x), len(best)))
        for part in chunks(len(x), CELLS_IN_CACHE // len(changes)):
            design = np.empty((len(changes), part.stop - part.start))
            for basis, columns in zip(self._bases, self._columns, strict=True):
                basis.fill_design(x[part], design[columns])
                design[columns.stop - 1] = y[part]
            np.matmul(design.T, combination, out=residuals[part])
        return residuals


def _with_complements(sums: Floats, totals: Floats) -> Floats:
    """Follow each split's sums by those of the rows that it leaves out."""
    both = np.empty((len(sums), 2 * sums.shape[1]))
    both[:, ::2], both[:, 1::2] = sums, totals[:, None] - sums
    squares = both[-bsplines.SUMS_PER_TERM, 1::2]
    squares[squares < _LEAST_TRAINING_SHARE * totals[-bsplines.SUMS_PER_TERM]] = np.nan
    return both


def _square_sum(totals: Floats, changes: Floats) -> Floats:
    """Return the sum of squares on all rows of each split's residuals."""
    factors = totals[:, :1] * changes - 2 * totals[:, -1:]
    for lag in (1, 2, 3):
        factors[:-lag] += 2 * totals[:-lag, lag, None] * changes[lag:]
    return np.einsum("ij,ij->j", factors, changes)
