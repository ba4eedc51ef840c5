"""Linear with absolute loss, once prepared. Weights are precisions, so the loss is the sum of √w |y − ŷ|."""

from collections.abc import Iterator

import numpy as np

from armfast._native import simplex_start
from armfast.candidates.absolute import solver
from armfast.candidates.least_squares.basis import SeriesBasis
from armfast.candidates.least_squares.coefficients import PowerExpansion
from armfast.candidates.least_squares.fit import PowerFit
from armfast.candidates.least_squares.powers import PowerTerms
from armfast.candidates.least_squares.residuals import inflation
from armfast.candidates.least_squares.solve import design_with_y, row_chunks, solve
from armfast.inputs.batch import Batch
from armfast.inputs.data import Data
from armfast.model.learner import CELLS_PER_BATCH, Family, Trained
from armfast.support.arrays import Floats, typical
from armfast.support.caching import cached
from armfast.support.products import gram
from armfast.support.records import Deferred

_MOST_SMALL_CELLS = 100_000  # of a design; past this, Python's part in a fit is slight
_PLAIN_CONDITION = 50.0  # so low that no term can be near to dependent


class Problem:
    """The weighted rows, with the terms that least squares keeps made orthonormal."""

    def __init__(self, basis: SeriesBasis, data: Data) -> None:
        # A middle y takes out a large offset. The mean would bring one in, if there are wild outliers.
        self.offset = float(typical(data.y)) if basis.spans_constants else 0.0
        design = design_with_y(basis, data, self.offset, slice(None))
        self.whitening = np.zeros((len(design) - 1,) * 2)  # terms × rank
        is_small = design.size <= _MOST_SMALL_CELLS
        if not (is_small and simplex_start.orthonormalise(design, self.whitening, _PLAIN_CONDITION)):
            if is_small:  # the attempt has overwritten some terms
                design = design_with_y(basis, data, self.offset, slice(None))
            least_squares = solve(basis, data, gram(design))  # only its terms are used, so y's offset may differ
            self.whitening = np.zeros((basis.size, least_squares.rank))
            self.whitening[least_squares.kept] = least_squares.inverse_triangle()
            for rows in row_chunks(basis, len(data)):
                design[: least_squares.rank, rows] = self.whitening.T @ design[:-1, rows]
        self.rank = self.whitening.shape[1]
        self.design, self.y = design[: self.rank], design[-1]


class AbsoluteFamily(Family):
    """Orthonormalises once, and fits all the splits in one compiled loop."""

    @cached
    def _problem(self) -> Problem:
        return Problem(self.learners[0].basis, self.data)

    @property
    def _is_small(self) -> bool:
        return len(self.data) * len(self.learners[0].terms) <= _MOST_SMALL_CELLS

    @property
    def batch_size(self) -> int:
        return min(256, CELLS_PER_BATCH // len(self.data)) if self._is_small else super().batch_size

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        if not (self._is_small and self._problem.rank):
            return
        problem = self._problem
        coefficients = solver.solve_splits(problem.design, problem.y, batch.is_training.view(np.uint8))
        residuals = (problem.y[:, None] - problem.design.T @ coefficients.T) / self.data.root_weight[:, None]
        factors = inflation(batch.training_counts, problem.rank)
        residuals *= np.where(batch.is_training, np.where(factors < np.inf, factors, np.nan), 1)
        residuals[batch.is_training & (factors == np.inf)] = np.inf
        yield residuals


class AbsoluteLearner(PowerTerms):
    family = AbsoluteFamily
    law = "laplace"

    def fit(self, data: Data) -> Trained:
        problem = Problem(self.basis, data)
        rank, offset = problem.rank, problem.offset
        fitted = problem.whitening.dot(solver.solve(problem.design, problem.y) if rank else np.zeros(0))
        function = self.basis.function(fitted, offset, data)

        def own_residuals() -> Floats:
            if rank >= len(data):
                return np.full(len(data), np.inf)
            centred = self.basis.function(fitted, 0.0, data).values(data.x)
            return (data.y - offset - centred) * inflation(len(data), rank)

        coefficients = Deferred(lambda: PowerExpansion(self.terms, self.basis.terms).coefficients(fitted, offset))
        return Trained(PowerFit(function, rank, self.terms, coefficients), own_residuals)
