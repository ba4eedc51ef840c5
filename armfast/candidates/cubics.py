"""Cubic B-splines on the knots 0, 1, ..., `intervals`, continued linearly beyond them. There are `intervals` + 3."""

from functools import lru_cache

import numpy as np

from armfast.forms.curve import Curve
from armfast.support.arrays import Floats, Indices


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


def spline_cubics(coefficients: Floats) -> Floats:
    """Return pieces × powers for the spline along the last axis of `coefficients`."""
    intervals = coefficients.shape[-1] - 3
    return np.vecdot(cubic_pieces(intervals), coefficients.take(_live_terms(intervals), axis=-1))


def spline_curve(coefficients: Floats) -> Curve:
    return Curve(np.arange(len(coefficients) - 2.0), spline_cubics(coefficients))


@lru_cache(maxsize=256)
def _live_terms(intervals: int) -> Indices:
    return np.arange(-1, intervals + 1).clip(0, intervals - 1)[:, None, None] + np.arange(4)


def mean_knots(intervals: int) -> Floats:
    """Return the mean of each term's inner knots. As coefficients they give the line t."""
    return (np.arange(intervals + 3)[:, None] - np.arange(3)).clip(0, intervals).mean(axis=1)


def roughness(intervals: int, order: int) -> Floats:
    """Return the matrix of ∫ (a spline's derivative of this order)², with the knots squeezed into [0, 1]."""
    derivatives = np.polynomial.polynomial.polyder(cubic_pieces(intervals)[1:-1], order, axis=1)
    powers = np.arange(4 - order)
    blocks = derivatives.transpose(0, 2, 1) @ (1 / (powers[:, None] + powers + 1)) @ derivatives
    matrix = np.zeros((intervals + 3, intervals + 3))
    for first, block in enumerate(blocks):
        matrix[first : first + 4, first : first + 4] += block
    return matrix * intervals ** (2 * order - 1)
