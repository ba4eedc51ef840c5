"""The attributes that Linear and Polynomial share."""

from dataclasses import dataclass
from typing import cast

from armfast.candidates.explain.inference import Inference, StandardErrors
from armfast.candidates.least_squares.fit import PowerFit
from armfast.candidates.least_squares.powers import term_name
from armfast.model.base import Estimator
from armfast.support.arrays import Floats


@dataclass(eq=False, repr=False)
class PowerModel(StandardErrors, Estimator):
    @property
    def coef_(self) -> Floats:
        return self._power_fit.coefficients.get()[self._has_intercept :].copy()

    @property
    def coef_names_(self) -> list[str]:
        return [term_name(self._fitted.schema, term) for term in self._power_fit.powers[self._has_intercept :]]

    @property
    def intercept_(self) -> float:
        return float(self._power_fit.coefficients.get()[0]) if self._has_intercept else 0.0

    @property
    def rank_(self) -> int:
        return int(self._power_fit.complexity or 0)

    @property
    def _inference(self) -> Inference:
        if self._power_fit.inference is None:
            raise ValueError('Standard errors and marginal effects need loss="squared", outside SequentialARM.')
        return self._power_fit.inference.get()

    @property
    def _power_fit(self) -> PowerFit:
        return cast(PowerFit, self._fitted.fit)

    @property
    def _has_intercept(self) -> bool:
        return self._power_fit.powers[:1] == ((),)
