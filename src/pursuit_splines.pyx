"""Projection pursuit's penalised splines, and the turn of its directions, from the upper triangle of a Gram matrix."""

from libc.math cimport sqrt
from scipy.linalg.cython_lapack cimport dposv, dpotrf, dtrtri

from matrices cimport Operand, add_gram, multiply
from simd cimport add_multiple, dot

import numpy as np

cdef double ALONG_ITSELF = 1e4  # how much stiffer a direction is against a step that would only stretch its spline


def invert_root(const double[:, ::1] gram, const double[::1] penalties, double damping_share, double[:, ::1] root):
    """Write the inverse of the upper Cholesky factor of the leading block plus a diagonal, and return the damping.

    That is added to the diagonal too. It is a share of the trace, or more if rounding error needs more.
    """
    cdef int size = <int>root.shape[0], failure = 0
    cdef double damping = 0
    cdef Py_ssize_t i, j, _attempt
    with nogil:
        for i in range(size):
            damping += damping_share * gram[i, i]
        for _attempt in range(8):
            for i in range(size):
                for j in range(size):
                    root[i, j] = gram[i, j] if j >= i else 0.0
                root[i, i] += penalties[i] + damping
            dpotrf("L", &size, &root[0, 0], &size, &failure)
            if not failure:
                dtrtri("L", "N", &size, &root[0, 0], &size, &failure)
                break
            damping *= 100
    return damping


def solve(
    const double[:, ::1] gram, const double[::1] penalties, double damping, const double[:, ::1] root,
    const double[::1] current, double[::1] amplitudes, double[::1] effects, double[::1] mode_df,
):
    """Solve for the change from the `current` amplitudes, to which the last column's residuals belong.

    `effects` must start at zero. Return the new sum of squares, the penalty and the degrees of freedom.
    """
    cdef Py_ssize_t i, j, size = root.shape[0], last = gram.shape[0] - 1
    cdef double pull, change, damped, square_sum = gram[last, last], penalty = 0.0, df = 0.0
    with nogil:
        for i in range(size):
            pull = gram[i, last] - penalties[i] * current[i]
            for j in range(i, size):
                effects[j] += pull * root[i, j]
        for i in range(size):
            change, damped = dot(&root[i, i], &effects[i], size - i), penalties[i] + damping
            amplitudes[i] = current[i] + change
            mode_df[i] = 1 - damped * dot(&root[i, i], &root[i, i], size - i)
            square_sum += effects[i] * effects[i] - change * (damped * change + 2 * gram[i, last])
            penalty += penalties[i] * amplitudes[i] * amplitudes[i]
            df += mode_df[i]
    return max(square_sum, 0.0), penalty, df


def turn(
    const double[:, ::1] gram, const double[:, ::1] root, const double[::1] effects, const double[::1] scales,
    double damping, double[:, ::1] directions, double[::1] amplitudes,
):
    """Take a damped Gauss-Newton step in place, and return the fall of the objective that it predicts.

    `root` and `effects` are those of `solve`. If there is no step, nothing changes and the fall is 0.
    """
    cdef int size = root.shape[0], width = directions.shape[1], slopes = directions.shape[0] * width, one = 1, failure
    # What the splines can make up for when the directions turn, slopes × amplitudes.
    cdef double[:, ::1] shared = np.empty((slopes, size))
    cdef double[:, ::1] system = np.zeros((slopes + 2, slopes))  # the curvature's lower triangle, the pull, the step
    cdef double[::1] made_up = np.zeros(size)
    cdef Operand block = Operand(&gram[0, size], <int>gram.shape[1], True)
    cdef double* pull = &system[slopes, 0]
    cdef double* step = &system[slopes + 1, 0]
    cdef Py_ssize_t i, j, k
    with nogil:
        multiply(slopes, size, size, block, Operand(&root[0, 0], size, False), 0.0, &shared[0, 0], size)
        add_gram(slopes, size, Operand(&shared[0, 0], size, False), &system[0, 0])
        for i in range(slopes):
            for j in range(i + 1):
                system[i, j] = gram[size + j, size + i] - system[i, j]
            pull[i] = step[i] = gram[size + i, size + slopes] - dot(&shared[i, 0], &effects[0], size)
        for k in range(directions.shape[0]):
            stiffen(gram, size + k * width, &directions[k, 0], width, damping, &system[k * width, k * width], slopes)
        dposv("U", &slopes, &one, &system[0, 0], &slopes, step, &slopes, &failure)
    if failure:
        return 0.0
    for k in range(directions.shape[0]):
        add_multiple(&directions[k, 0], 1 / scales[k], step + k * width, width)
        normalise(&directions[k, 0], width)
    for i in range(slopes):
        add_multiple(&made_up[0], step[i], &shared[i, 0], size)
    for i in range(size):
        amplitudes[i] -= dot(&root[i, 0], &made_up[0], size)
    return dot(step, pull, slopes)


cdef void stiffen(
    const double[:, ::1] gram, Py_ssize_t first, const double* direction, Py_ssize_t width, double damping,
    double* block, Py_ssize_t stride,
) noexcept nogil:
    """Damp one direction's block, in units of its mean curvature. Stretching its spline would dodge the penalty."""
    cdef double stiffness = 1e-20
    cdef Py_ssize_t i
    for i in range(first, first + width):
        stiffness += gram[i, i] / width
    for i in range(width):
        add_multiple(block + i * stride, ALONG_ITSELF * stiffness * direction[i], direction, i + 1)
        block[i * stride + i] += damping * stiffness


cdef void normalise(double* vector, Py_ssize_t count) noexcept nogil:
    cdef double length = sqrt(dot(vector, vector, count))
    cdef Py_ssize_t i
    for i in range(count):
        vector[i] /= length
