"""Splines by dense linear algebra."""

from fractions import Fraction

import numpy as np
from scipy.interpolate import BSpline


def reinsch_matrices(knots):
    """Return Q and R, in the knots' own number type. The roughness of the spline through f is fᵀ Q R⁻¹ Qᵀ f."""
    gaps, inner = np.diff(knots), np.arange(len(knots) - 2)
    Q, R = np.zeros((len(knots), len(inner)), knots.dtype), np.zeros((len(inner),) * 2, knots.dtype)
    Q[inner, inner], Q[inner + 2, inner] = 1 / gaps[:-1], 1 / gaps[1:]
    Q[inner + 1, inner] = -1 / gaps[:-1] - 1 / gaps[1:]
    R[inner, inner] = (gaps[:-1] + gaps[1:]) / 3
    R[inner[1:], inner[:-1]] = R[inner[:-1], inner[1:]] = gaps[1:-1] / 6
    return Q, R


def smoother_matrix(x, weight, penalty):
    """Return the matrix that takes y to the smoothing spline at the rows. x may hold ties."""
    knots, knot_of = np.unique(x, return_inverse=True)
    Q, R = reinsch_matrices(knots)
    members = np.eye(len(knots))[knot_of]
    weighted = members.T * weight
    return members @ np.linalg.solve(weighted @ members + penalty * Q @ np.linalg.solve(R, Q.T), weighted)


def gcv(x, y, weight, penalty):
    smoother = smoother_matrix(x, weight, penalty)
    return weight @ (y - smoother @ y) ** 2 / (len(y) - np.trace(smoother)) ** 2


def exact_smooth(x, y, penalty):
    """Return the smoothing spline at rising x, in rational arithmetic."""
    x, y = (np.array([Fraction(value) for value in values]) for values in (x, y))
    Q, R = reinsch_matrices(x)
    system = np.column_stack([R + Fraction(penalty) * Q.T @ Q, Q.T @ y])
    for j in range(len(system)):
        pivot_row = system[j] / system[j, j]
        system = system - np.outer(system[:, j], pivot_row)
        system[j] = pivot_row
    return (y - Fraction(penalty) * Q @ system[:, -1]).astype(float)


def bspline_design(x, low, high, knots):
    return BSpline.design_matrix(x, np.r_[[low] * 3, np.linspace(low, high, knots + 2), [high] * 3], 3).toarray()


def regression_spline(x, y, weight, knots, at):
    """Return the least-squares spline at the points `at`, and its weighted sum of squared residuals."""
    design, root = bspline_design(x, x.min(), x.max(), knots), np.sqrt(weight)
    coefficients = np.linalg.lstsq(design * root[:, None], y * root)[0]
    return bspline_design(at, x.min(), x.max(), knots) @ coefficients, weight @ (y - design @ coefficients) ** 2
