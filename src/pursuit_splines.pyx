"""The penalised least squares of projection pursuit's splines, from the upper triangle of a Gram matrix."""

from scipy.linalg.cython_lapack cimport dpotrf, dtrtri

from simd cimport dot


def invert_root(const double[:, ::1] gram, const double[::1] penalties, double damping, double[:, ::1] root):
    """Write the inverse of the upper Cholesky factor of the leading block plus a diagonal, or return False."""
    cdef int size = <int>root.shape[0], failure = 0
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(size):
            for j in range(size):
                root[i, j] = gram[i, j] if j >= i else 0.0
            root[i, i] += penalties[i] + damping
        dpotrf("L", &size, &root[0, 0], &size, &failure)
        if not failure:
            dtrtri("L", "N", &size, &root[0, 0], &size, &failure)
    return not failure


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
