"""Sums over residuals for each split, from which the error laws get their scales and log-likelihoods.

Residuals and roles are rows × splits, so the inner loops run across the splits. A cell outside the role may be NaN.
"""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t

from simd cimport only_if, vector_log

import numpy as np

cpdef enum Summand:
    ABSOLUTE = 0  # |z|, for the Laplace law
    LOG_ONE_PLUS_SQUARE = 1  # log(1 + z²), for the t law
    SQUARE_SHARE = 2  # u = z² / (1 + z²), for the t law's scale
    SQUARE_SHARE_SLOPE = 3  # u (1 − u), for Newton's steps toward it


def square_sums(
    const double[:, ::1] residuals, const uint8_t[:, ::1] roles, const double[::1] weight, double[:, ::1] out
):
    """Add the weighted squares in the roles 1, 2 and 4 to the three rows of `out`."""
    cdef Py_ssize_t row, split, splits = roles.shape[1]
    cdef const double* values
    cdef const uint8_t* cell_roles
    cdef double* sums = &out[0, 0]
    cdef double factor
    with nogil:
        for row in range(roles.shape[0]):
            values, cell_roles, factor = &residuals[row, 0], &roles[row, 0], weight[row]
            for split in range(splits):
                add_by_role(factor * values[split] * values[split], cell_roles[split], sums + split, splits)


def totals(const double[::1] values, const uint8_t[:, ::1] roles, double[:, ::1] out):
    """Add each row's value, in the roles 1, 2 and 4, to the three rows of `out`."""
    cdef Py_ssize_t row, split, splits = roles.shape[1]
    cdef const uint8_t* cell_roles
    cdef double* sums = &out[0, 0]
    cdef double value
    with nogil:
        for row in range(roles.shape[0]):
            value, cell_roles = values[row], &roles[row, 0]
            for split in range(splits):
                add_by_role(value, cell_roles[split], sums + split, splits)


cdef inline void add_by_role(double value, int64_t role, double* sums, Py_ssize_t stride) noexcept nogil:
    sums[0] += only_if(role == 1, value)
    sums[stride] += only_if(role == 2, value)
    sums[2 * stride] += only_if(role == 4, value)


def accumulate(
    Summand summand, const double[:, ::1] residuals, const uint8_t[:, ::1] roles, uint8_t role,
    const double[::1] root_weight, const double[::1] inverse_scale, double[::1] out,
):
    """Add the summand of z = residual × root weight × inverse scale, over the cells in a role, to `out`."""
    cdef Py_ssize_t row, split, splits = residuals.shape[1]
    cdef const double* values
    cdef const uint8_t* cell_roles
    cdef const double* factors = &inverse_scale[0]
    cdef double* totals = &out[0]
    cdef double z, root
    with nogil:
        for row in range(residuals.shape[0]):
            values, cell_roles, root = &residuals[row, 0], &roles[row, 0], root_weight[row]
            if summand == ABSOLUTE:
                for split in range(splits):
                    totals[split] += fabs(standardised(values[split], cell_roles[split], role, root * factors[split]))
            elif summand == LOG_ONE_PLUS_SQUARE:
                for split in range(splits):
                    z = standardised(values[split], cell_roles[split], role, root * factors[split])
                    totals[split] += vector_log(1 + z * z)
            elif summand == SQUARE_SHARE:
                for split in range(splits):
                    z = standardised(values[split], cell_roles[split], role, root * factors[split])
                    totals[split] += z * z / (1 + z * z)
            else:
                for split in range(splits):
                    z = standardised(values[split], cell_roles[split], role, root * factors[split])
                    totals[split] += z * z / ((1 + z * z) * (1 + z * z))


cdef inline double standardised(double residual, int64_t cell_role, int64_t role, double factor) noexcept nogil:
    """Every summand is 0 at 0, which is how the cells outside the role drop out."""
    return only_if(cell_role == role, residual * factor)


def rice_squares(
    const double[::1] y, const double[::1] variance, const int64_t[::1] units, const uint8_t[:, ::1] unit_roles,
    double[::1] sums, double[:, ::1] squares,
):
    """Square each training row's standardised difference from the one before it. The rows are sorted by x.

    The squares are added to `sums`, and written to the rows of `squares` in turn, with −1 where there is none.
    If only the sums are wanted, one row of `squares` is enough. `variance` is None if all rows have the same.
    """
    cdef Py_ssize_t row, splits = sums.shape[0]
    cdef double[:, ::1] last = np.zeros((2, splits))
    cdef double* written
    cdef const uint8_t* roles
    with nogil:
        for row in range(y.shape[0]):
            roles, written = &unit_roles[units[row], 0], &squares[row % squares.shape[0], 0]
            # A constant argument gives rows of equal weight a loop with no division.
            if variance is None:
                step_rice(False, y[row], 1.0, roles, splits, &last[0, 0], written, &sums[0])
            else:
                step_rice(True, y[row], variance[row], roles, splits, &last[0, 0], written, &sums[0])


cdef inline void step_rice(
    bint is_weighted, double y, double variance, const uint8_t* roles, Py_ssize_t splits, double* last,
    double* squares, double* sums,
) noexcept nogil:
    """`last` holds each split's latest training y, and then its variance, which is 0 before the first."""
    cdef double square, last_y, last_variance
    cdef Py_ssize_t split
    for split in range(splits):
        squares[split] = <int>(roles[split] & 1)
    for split in range(splits):
        last_y, last_variance = last[split], last[splits + split]
        square = (y - last_y) * (y - last_y) / (variance + last_variance if is_weighted else 2.0)
        square = square if squares[split] * last_variance > 0 else -1.0
        last[split] = y if squares[split] else last_y
        last[splits + split] = variance if squares[split] else last_variance
        squares[split], sums[split] = square, sums[split] + max(square, 0.0)
