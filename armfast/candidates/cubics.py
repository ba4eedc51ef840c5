"""Cubic B-splines on the knots 0, 1, ..., `intervals`, continued linearly beyond them. There are `intervals` + 3."""

from functools import lru_cache

import numpy as np

from armfast.forms.curve import Curve
from armfast.support.arrays import Floats


@lru_cache(maxsize=256)
def cubic_pieces(intervals: int) -> Floats:
    """Return pieces × powers × live terms, as `src/bspline_terms.pxd` reads them, by de Boor's recurrence."""
    start = np.arange(intervals)[:, None]
    terms = [np.tile([1.0, 0, 0, 0], (intervals, 1))]
    for degree in (1, 2, 3):
        raised = [np.zeros((intervals, 4)) for _ in range(degree + 1)]
        for j, term in enumerate(terms):
            left, right = np.maximum(start + j + 1 - degree, 0), np.minimum(start + j + 1, intervals)
            rising = ((start - left) * term + np.roll(term, 1, axis=1)) / (right - left)
            raised[j] += term - rising
            raised[j + 1] += rising
        terms = raised
    below = [[1.0, 0, 0, 0], [-3, 3, 0, 0], [0] * 4, [0] * 4]
    above = [[0.0, 0, 0, 1], [0, 0, -3, 3], [0] * 4, [0] * 4]
    return np.concatenate([[below], np.stack(terms, axis=2), [above]])


def spline_curve(coefficients: Floats) -> Curve:
    intervals = len(coefficients) - 3
    first_terms = np.array([0, *range(intervals), intervals - 1])
    cubics = cubic_pieces(intervals) @ coefficients[first_terms[:, None] + np.arange(4), None]
    return Curve(np.arange(intervals + 1.0), cubics[:, :, 0])


def roughness(intervals: int, order: int) -> Floats:
    """Return the matrix of ∫ (a spline's derivative of this order)², with the knots squeezed into [0, 1]."""
    derivatives = np.polynomial.polynomial.polyder(cubic_pieces(intervals)[1:-1], order, axis=1)
    powers = np.arange(4 - order)
    blocks = derivatives.transpose(0, 2, 1) @ (1 / (powers[:, None] + powers + 1)) @ derivatives
    matrix = np.zeros((intervals + 3, intervals + 3))
    for first, block in enumerate(blocks):
        matrix[first : first + 4, first : first + 4] += block
    return matrix * intervals ** (2 * order - 1)
