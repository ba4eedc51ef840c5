"""What the engine needs of a basis, and the basis made of series terms."""

from typing import Protocol

import numpy as np

from armfast.forms.function import Function
from armfast.forms.series import Series, Terms
from armfast.inputs.data import Data
from armfast.support.arrays import EPSILON, Floats
from armfast.support.records import frozen


class Basis(Protocol):
    """Terms of about unit size on the training rows."""

    @property
    def size(self) -> int: ...

    @property
    def spans_constants(self) -> bool:
        """If so, the engine fits y less its mean, which keeps a large offset exact."""

    def fill_design(self, x: Floats, out: Floats) -> None:
        """Write each term's values to its row of `out`, which has one row more."""

    def rounding(self) -> Floats:
        """Return how far each term may be off because x was rounded, which matters under a large offset."""


@frozen
class SeriesBasis:
    terms: Terms
    spans_constants: bool = True

    @property
    def size(self) -> int:
        return len(self.terms)

    def fill_design(self, x: Floats, out: Floats) -> None:
        self.terms.design(x, out)

    def rounding(self) -> Floats:
        offsets = np.array([abs(axis.centre) / axis.half_range for axis in self.terms.axes] or [0.0])
        # The slope of the kth function of an axis is at most about k².
        return 2 * EPSILON * (offsets[self.terms.axis_of] * self.terms.function_of**2).sum(axis=1)

    def function(self, coefficients: Floats, offset: float, data: Data) -> Function:
        return Function.of(data.x.shape[1], offset, Series(self.terms.with_shares_of(data), coefficients))
