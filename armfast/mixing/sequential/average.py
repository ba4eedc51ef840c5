"""A running weighted sum of one candidate's fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from armfast.forms.function import Function
from armfast.mixing.foreign import ForeignFit
from armfast.mixing.mixture import NEGLIGIBLE_WEIGHT, has_function
from armfast.model.learner import Fit
from armfast.support.arrays import Floats
from armfast.support.records import record


@record
class FitSum:
    """`mass` times `function`, plus foreign estimators with their weights. Fits of like form merge into one."""

    mass: float = 0.0
    function: Function | None = None
    foreign: tuple[tuple[float, Any], ...] = ()

    @staticmethod
    def of_fits(weights: Floats, fits: Sequence[Fit | None]) -> "FitSum":
        pairs = zip(weights.tolist(), fits, strict=True)
        return FitSum.total([_alone(weight, fit) for weight, fit in pairs if fit and weight > NEGLIGIBLE_WEIGHT])

    @staticmethod
    def total(parts: Sequence["FitSum"]) -> "FitSum":
        masses = np.array([part.mass for part in parts if part.function])
        functions = [part.function for part in parts if part.function]
        function = Function.average(masses / masses.sum(), functions) if functions[1:] else next(iter(functions), None)
        return FitSum(float(masses.sum()), function, tuple(pair for part in parts for pair in part.foreign))

    @property
    def cost(self) -> int:
        """About how many multiplications the function spends on one row."""
        return sum(form.cost for form in self.function.forms) if self.function else 0

    def normalised(self, width: int) -> tuple[Function, tuple[tuple[float, Any], ...]]:
        """Return the two parts, with weights that sum to 1."""
        total = self.mass + sum(weight for weight, _ in self.foreign)
        function = Function.average([self.mass / total], [self.function]) if self.function else Function.of(width, 0)
        return function, tuple((weight / total, estimator) for weight, estimator in self.foreign)


def _alone(weight: float, fit: Fit) -> FitSum:
    if not isinstance(fit, ForeignFit):
        return FitSum(weight, fit.function)
    if has_function(fit.estimator):
        return FitSum(weight, fit.estimator._fitted.fit.function)
    return FitSum(foreign=((weight, fit.estimator),))
