"""Linear and Polynomial, once prepared."""

import numpy as np

from armfast.candidates.explain.inference import Inference
from armfast.candidates.explain.sandwich import sandwich_root
from armfast.candidates.least_squares.coefficients import PowerExpansion
from armfast.candidates.least_squares.family import PowerFamily
from armfast.candidates.least_squares.fit import PowerFit
from armfast.candidates.least_squares.powers import PowerTerms
from armfast.candidates.least_squares.residuals import left_out_residuals, own_residuals, training_residuals
from armfast.candidates.least_squares.solve import Solution, solve
from armfast.candidates.least_squares.stream import PowerStream
from armfast.forms.function import Function
from armfast.forms.series import Series
from armfast.inputs.data import Data
from armfast.model.learner import Trained
from armfast.support.records import Deferred


class PowerLearner(PowerTerms):
    family = PowerFamily

    def fit(self, data: Data) -> Trained:
        solution = solve(self.basis, data)
        return self.trained(data, solution, self.basis.function(solution.coefficients, solution.offset, data))

    def stream(self, data: Data) -> PowerStream:
        return PowerStream.empty(self.terms, self.basis, data)

    def trained(self, data: Data, solution: Solution, function: Function) -> Trained:
        coefficients = Deferred(lambda: PowerExpansion(self.terms, self.basis.terms).refined(solution, data))
        return Trained(
            PowerFit(function, solution.rank, self.terms, coefficients, Deferred(lambda: self._infer(data, solution))),
            lambda: own_residuals(self.basis, data, solution),
            (lambda: left_out_residuals(self.basis, data, solution)) if data.groups is None else None,
        )

    def _infer(self, data: Data, solution: Solution) -> Inference:
        series = Series(self.basis.terms.with_shares_of(data), solution.coefficients)
        whitener = np.zeros((solution.rank, solution.size))
        whitener[:, solution.kept] = solution.inverse_triangle().T
        residuals = training_residuals(self.basis, data, solution)
        return Inference.of(series, data.x, lambda: sandwich_root(series.terms, whitener, residuals, data))
