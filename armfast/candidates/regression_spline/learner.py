"""RegressionSpline, once prepared."""

from collections.abc import Sequence

import numpy as np

from armfast.candidates.least_squares.residuals import left_out_residuals, own_residuals
from armfast.candidates.least_squares.solve import Solution, solve
from armfast.candidates.regression_spline.basis import SplineBasis
from armfast.candidates.regression_spline.choice import has_rows_for, score
from armfast.candidates.regression_spline.family import RegressionSplineFamily
from armfast.inputs.data import Data
from armfast.model.learner import Fit, Learner, Trained
from armfast.support.records import frozen, record


@record
class RegressionSplineFit(Fit):
    knots: int


@frozen
class RegressionSplineLearner(Learner):
    family = RegressionSplineFamily
    has_complexity = True

    bases: tuple[SplineBasis, ...]  # by rising size
    criterion: str

    def fit(self, data: Data) -> Trained:
        return self.choose(data, self.solve_each(data))

    def solve_each(self, data: Data) -> list[Solution]:
        """Solve the first basis, and the later ones that these rows could choose."""
        first, *others = self.bases
        return [solve(first, data), *(solve(basis, data) for basis in others if has_rows_for(basis.size, len(data)))]

    def choose(self, data: Data, solutions: Sequence[Solution]) -> Trained:
        best = self._best(data, solutions) if len(solutions) > 1 else 0
        basis, solution = self.bases[best], solutions[best]
        return Trained(
            RegressionSplineFit(basis.function(solution, data), solution.rank, basis.knots),
            lambda: own_residuals(basis, data, solution),
            (lambda: left_out_residuals(basis, data, solution)) if data.groups is None else None,
        )

    def _best(self, data: Data, solutions: Sequence[Solution]) -> int:
        typical_weight = 1 if data.weight is None else np.exp(np.log(data.weight).mean())
        sizes, square_sums, pivots = np.array([(s.size, s.square_sum, _least_pivot(s)) for s in solutions]).T
        scores = score(self.criterion, sizes, len(data), square_sums, pivots / typical_weight, data.smallest_scale)
        return int(scores.argmin())


def _least_pivot(solution: Solution) -> float:
    return min(map(abs, solution.triangle.diagonal()[:-1].tolist())) ** 2 if solution.rank == solution.size else 0
