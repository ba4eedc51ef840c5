"""Cubic B-splines on equally spaced knots, as a basis for the least-squares engine."""

import numpy as np

from armfast._native import bsplines
from armfast.candidates.cubics import cubic_pieces, mean_knots, spline_curve
from armfast.candidates.least_squares.solve import Solution, gram_of
from armfast.candidates.one_column import curve_function
from armfast.forms.function import Function
from armfast.inputs.data import Data
from armfast.support.arrays import EPSILON, Floats
from armfast.support.records import frozen


@frozen
class SplineBasis:
    """In t = (x − low) × slope the knots are 0, 1, ..., `knots` + 1. Every term is linear beyond those."""

    column: int
    low: float
    slope: float
    knots: int  # interior ones
    spans_constants: bool = True

    @property
    def size(self) -> int:
        return self.knots + 4

    @property
    def pieces(self) -> Floats:
        return cubic_pieces(self.knots + 1)

    def fill_design(self, x: Floats, out: Floats) -> None:
        bsplines.fill_design(x[:, self.column], self.low, self.slope, self.pieces, out)

    def rounding(self) -> Floats:
        return np.full(self.size, 4 * EPSILON * self.size)

    def function(self, solution: Solution, data: Data) -> Function:
        coefficients = solution.coefficients if solution.rank == self.size else self._smoothest(solution, data)
        curve = spline_curve(coefficients)
        return curve_function(data.x.shape[1], solution.offset, curve, self.column, self.low, self.slope)

    def _smoothest(self, solution: Solution, data: Data) -> Floats:
        """Of all least-squares fits, return the one that bends least, so that it bridges empty knot intervals."""
        is_dropped, whitening = np.ones(self.size, dtype=bool), solution.inverse_triangle()
        is_dropped[solution.kept] = False
        unseen = np.eye(self.size)[:, is_dropped]  # combinations of terms that vanish on these rows
        unseen[solution.kept] = -whitening @ (whitening.T @ gram_of(self, data)[solution.kept, :-1][:, is_dropped])
        both = np.column_stack([unseen, solution.coefficients])
        bends = np.diff(np.diff(both, axis=0) / np.diff(mean_knots(self.knots + 1))[:, None], axis=0)
        return solution.coefficients - unseen @ np.linalg.lstsq(bends[:, :-1], bends[:, -1])[0]
