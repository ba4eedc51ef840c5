"""Weighted least squares on given rows, in chunks, so that the design matrix is never held whole."""

from collections.abc import Iterator

import numpy as np

from armfast._native import least_squares
from armfast.candidates.least_squares.basis import Basis
from armfast.inputs.data import Data
from armfast.support import products
from armfast.support.arrays import EPSILON, Floats, Indices, chunks
from armfast.support.caching import cached
from armfast.support.records import frozen

# Normal equations square the condition number. Below this one they still give eleven digits.
LARGEST_SAFE_CONDITION = 300.0
_LARGEST_SOUND_CONDITION = 1e7
_WORK_PER_CALL = 400_000_000


@frozen
class Solution:
    """The fit is `offset` plus the terms times `coefficients`. Later dependent terms are dropped."""

    size: int
    offset: float
    kept: Indices
    triangle: Floats  # R of the QR factors of the weighted kept terms, with y − offset as one more column
    is_well_conditioned: bool  # with y counted as a column, so a nearly exact fit is not

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def square_sum(self) -> float:
        """Of the weighted residuals."""
        return float(self.triangle[-1, -1] ** 2)

    @cached
    def coefficients(self) -> Floats:
        """One for each term, and 0 for a dropped one."""
        from scipy.linalg import lapack

        coefficients = np.zeros(self.size)
        if self.rank:
            coefficients[self.kept] = lapack.dtrtrs(self.triangle[:-1, :-1], self.triangle[:-1, -1])[0]
        return coefficients

    def leading(self, size: int) -> "Solution":
        """Return the solution on the first `size` terms."""
        rank = int(self.kept.searchsorted(size))
        triangle = self.triangle[: rank + 1, [*range(rank), -1]]
        triangle[-1, -1] = np.linalg.norm(self.triangle[rank:, -1])
        return Solution(size, self.offset, self.kept[:rank], triangle, self.is_well_conditioned)

    def inverse_triangle(self) -> Floats:
        """Return the matrix that makes the weighted kept terms orthonormal."""
        from scipy.linalg import lapack

        return lapack.dtrtri(self.triangle[:-1, :-1])[0] if self.rank else np.zeros((0, 0))

    def count_sound_terms(self) -> int:
        """Return how many leading terms `inverse_triangle` makes orthonormal to nine digits."""
        norms = np.linalg.norm(self.triangle[:-1, :-1], axis=0)
        conditions = np.linalg.norm(self.inverse_triangle() * norms[:, None], axis=0)
        return int(self.kept[conditions > _LARGEST_SOUND_CONDITION].min(initial=self.size))


def offset_of(basis: Basis, data: Data) -> float:
    return data.y_mean if basis.spans_constants else 0.0


def design_with_y(basis: Basis, data: Data, offset: float, rows: Indices | slice, *, weighted: bool = True) -> Floats:
    """Return (terms + 1) × rows, with y − offset last."""
    x = data.x[rows] if isinstance(rows, slice) else data.x.take(rows, axis=0)
    design = np.empty((basis.size + 1, len(x)))
    basis.fill_design(x, design)
    design[-1] = data.y[rows] - offset
    if weighted and data.weight is not None:
        design *= data.root_weight[rows]
    return design


def row_chunks(basis: Basis, rows: int) -> Iterator[slice]:
    """Chunks that stay in cache when the terms are few, and are tall enough for BLAS when they are many."""
    return chunks(rows, max(500, 60_000 // (basis.size + 1)))


def gram_of(basis: Basis, data: Data) -> Floats:
    offset, gram = offset_of(basis, data), np.zeros((basis.size + 1,) * 2)
    for rows in row_chunks(basis, len(data)):
        products.gram(design_with_y(basis, data, offset, rows), gram)
    return gram


def solve(basis: Basis, data: Data, gram: Floats | None = None) -> Solution:
    """Solve by the normal equations where that is safe, and else by QR. Pass `gram_of` the basis if it is at hand."""
    offset = offset_of(basis, data)
    if len(data) > basis.size:
        solution = from_gram(gram_of(basis, data) if gram is None else gram, offset)
        if solution is not None:
            return solution
    return _from_rows(basis, data, offset)


def from_gram(gram: Floats, offset: float) -> Solution | None:
    """Return None unless the terms and y are well conditioned."""
    from scipy.linalg import lapack

    norms = np.sqrt(gram.diagonal())
    triangle, failure = lapack.dpotrf(gram)
    if failure:
        return None
    # With columns of unit norm, the norm of the inverse measures the condition. It only falls in any subset of them.
    inverse = lapack.dtrtri(triangle)[0] * norms[:, None]
    if not np.vdot(inverse, inverse) < LARGEST_SAFE_CONDITION**2:
        return None
    return Solution(len(gram) - 1, offset, np.arange(len(gram) - 1), triangle, True)


def _from_rows(basis: Basis, data: Data, offset: float) -> Solution:
    from scipy.linalg import lapack

    size = basis.size + 1
    triangle = np.zeros((size, size), order="F")
    for rows in row_chunks(basis, len(data)):
        design = design_with_y(basis, data, offset, rows)
        triangle = lapack.dtpqrt(0, min(size, 16), triangle, design.T, overwrite_a=True, overwrite_b=True)[0]
    norms = np.sqrt(np.einsum("ij,ij->j", triangle, triangle))[:-1]
    noise = EPSILON * (64 + 2 * np.sqrt(len(data))) * norms + basis.rounding() * np.sqrt(data.weight_or_ones.sum())
    kept, count = np.empty(size, dtype=np.int64), 0  # with y, which comes last
    for terms in chunks(size, _WORK_PER_CALL // size**2):
        count = least_squares.drop_dependent(triangle.T, noise, kept, count, terms.start, terms.stop)
    return Solution(basis.size, offset, kept[: count - 1], triangle[:count, kept[:count]], False)
