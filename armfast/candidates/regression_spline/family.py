"""Fits every count of knots on many splits at once.

The counts are not nested, and their Gram matrices are banded, so one product with the splits' masks gives all of them.
Each count regresses the residuals of its own fit on all rows, which keeps the sums of squares accurate.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from armfast._native import bsplines
from armfast.candidates.least_squares.residuals import inflation
from armfast.candidates.regression_spline.choice import score
from armfast.inputs.batch import TRAIN, Batch
from armfast.inputs.data import Data
from armfast.model.learner import CELLS_PER_BATCH, Family, SquareSums, Trained
from armfast.support.arrays import Floats, Indices, chunks

if TYPE_CHECKING:
    from armfast.candidates.regression_spline.learner import RegressionSplineLearner

_MOST_TERMS = 1_000  # over all counts
_MOST_UNITS = 1_024  # whose sums are kept
_CELLS_IN_CACHE = 100_000


class RegressionSplineFamily(Family):
    def __init__(self, learners: Sequence["RegressionSplineLearner"], data: Data) -> None:
        super().__init__(learners, data)
        self._criterion, self._solutions = learners[0].criterion, learners[0].solve_each(data)
        self._bases = learners[0].bases[: len(self._solutions)]
        self._sizes = np.array([basis.size for basis in self._bases])
        self._terms, self._sums = _spans(self._sizes), _spans(bsplines.SUMS_PER_TERM * self._sizes + 1)
        self._centred_y = data.y - data.y_mean
        self._unit_sums = None
        if data.units is not None and data.units.max() < _MOST_UNITS:
            self._unit_sums = self._sum_by_unit(slice(None), data.units)

    @classmethod
    def gather(cls, learners: Sequence["RegressionSplineLearner"], data: Data) -> list[Family]:
        return [
            (cls if sum(basis.size for basis in each.bases) <= _MOST_TERMS else Family)([each], data)
            for each in learners
        ]

    @property
    def batch_size(self) -> int:
        return max(2, min(256, CELLS_PER_BATCH // len(self.data)))

    @property
    def summing_batch_size(self) -> int:
        return self.batch_size if self._unit_sums is None else 256

    def refit(self, learner: "RegressionSplineLearner") -> Trained:
        return learner.choose(self.data, self._solutions)

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        best, changes, _ = self._solve(batch)
        residuals = self._residuals_at(slice(None), best, changes)
        if batch.needs_own_residuals:
            growth = np.sqrt(inflation(batch.training_counts, self._sizes[best]))
            residuals *= np.where(batch.is_training, growth, 1)
        yield residuals

    def square_sums(self, batch: Batch, rows: Indices, splits: Indices) -> Iterator[SquareSums] | None:
        if self._unit_sums is None:
            return None
        best, changes, train = self._solve(batch)
        test_sums = self._unit_sums.T @ (batch.unit_roles > TRAIN).astype(float)
        test = [
            _square_sum(test_sums[sums], changes[terms]) for sums, terms in zip(self._sums, self._terms, strict=True)
        ]
        distinct, row_of_cell = np.unique(rows, return_inverse=True)
        watched = self._residuals_at(distinct, best, changes)[row_of_cell, splits]
        own = train * inflation(batch.training_counts, self._sizes[best])
        return iter([SquareSums(own, np.array(test)[best, np.arange(len(batch))], watched)])

    def _solve(self, batch: Batch) -> tuple[Indices, Floats, Floats]:
        """Return each split's best count, every count's change of coefficients, and the best's sum of squares."""
        sums, rows, splits = self._training_sums(batch), batch.counts[0], np.arange(len(batch))
        changes = np.empty((self._terms[-1].stop, len(batch)))
        square_sums, pivots = np.empty((2, len(self._bases), len(batch)))
        for count, terms in enumerate(self._terms):
            bsplines.solve(sums[self._sums[count]], changes[terms], square_sums[count], pivots[count])
        if self.data.weight is not None:
            pivots /= np.exp(batch.totals(np.log(self.data.weight))[0] / rows)
        scores = score(self._criterion, self._sizes[:, None], rows, square_sums, pivots, self.data.smallest_scale)
        best = scores.argmin(axis=0)
        # The plain loop gets a split that pins down no count, or that has a NaN, which counts as least.
        changes[:, ~np.isfinite(scores[best, splits])] = np.nan
        return best, changes, square_sums[best, splits]

    def _training_sums(self, batch: Batch) -> Floats:
        if self._unit_sums is not None:
            return self._unit_sums.T @ (batch.unit_roles == TRAIN).astype(float)
        products = (
            self._sum_by_unit(rows, np.arange(rows.stop - rows.start)).T @ batch.is_training[rows].astype(float)
            for rows in chunks(len(self.data), _CELLS_IN_CACHE // self._sums[-1].stop)
        )
        return sum(products, next(products))

    def _sum_by_unit(self, rows: slice, units: Indices) -> Floats:
        sums = np.zeros((units.max() + 1, self._sums[-1].stop))
        x, y, weight = self.data.x[rows, self._bases[0].column], self._centred_y[rows], self.data.weight_or_ones[rows]
        for basis, solution, own in zip(self._bases, self._solutions, self._sums, strict=True):
            bsplines.add_sums(
                x, basis.low, basis.slope, basis.pieces, solution.coefficients, y, weight, units, sums[:, own]
            )
        return sums

    def _residuals_at(self, rows: Indices | slice, best: Indices, changes: Floats) -> Floats:
        """Return rows × splits."""
        x, y = self.data.x[rows], self._centred_y[rows]
        on_all_rows = np.concatenate([solution.coefficients for solution in self._solutions])
        is_chosen = np.repeat(np.arange(len(self._bases)), self._sizes)[:, None] == best
        combination = np.ones((len(changes) + 1, len(best)))
        combination[:-1] = np.where(is_chosen, -on_all_rows[:, None] - changes, 0)
        residuals = np.empty((len(x), len(best)))
        for part in chunks(len(x), _CELLS_IN_CACHE // len(changes)):
            design = np.empty((len(combination), part.stop - part.start))
            for basis, terms in zip(self._bases, self._terms, strict=True):
                basis.fill_design(x[part], design[terms])
            design[-1] = y[part]
            np.matmul(design.T, combination, out=residuals[part])
        return residuals


def _spans(lengths: Indices) -> list[slice]:
    stops = lengths.cumsum().tolist()
    return list(map(slice, [0, *stops], stops))


def _square_sum(sums: Floats, coefficients: Floats) -> Floats:
    """Return each split's sum of squares of the target less these coefficients' spline."""
    by_term = sums[:-1].reshape(len(coefficients), bsplines.SUMS_PER_TERM, -1)
    factors = by_term[:, 0] * coefficients - 2 * by_term[:, -1]
    for lag in (1, 2, 3):
        factors[:-lag] += 2 * by_term[:-lag, lag] * coefficients[lag:]
    return np.abs(sums[-1] + (factors * coefficients).sum(axis=0))
