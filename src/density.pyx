"""Sums over residuals for each split, from which the error laws get their scales and log-likelihoods.

Residuals and roles are rows × splits, so the inner loops run across the splits. A cell outside the role may be NaN.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport uint8_t

from simd cimport vector_log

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


cdef inline void add_by_role(double value, double role, double* sums, Py_ssize_t stride) noexcept nogil:
    sums[0] += value if role == 1 else 0
    sums[stride] += value if role == 2 else 0
    sums[2 * stride] += value if role == 4 else 0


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


cdef inline double standardised(double residual, double cell_role, double role, double factor) noexcept nogil:
    """Every summand is 0 at 0, which is how the cells outside the role drop out."""
    return residual * factor if cell_role == role else 0


def rice_differences(
    const double[::1] y, const double[::1] variance, const uint8_t[:, ::1] roles, double[:, ::1] out,
    uint8_t[:, ::1] out_roles,
):
    """Write each training row's standardised difference from the one before it. The rows are sorted by x."""
    cdef Py_ssize_t row, split, splits = roles.shape[1]
    cdef double[::1] last_y = np.zeros(splits)
    cdef double[::1] last_variance = np.zeros(splits)
    cdef double role
    with nogil:
        for row in range(roles.shape[0]):
            for split in range(splits):
                out_roles[row, split] = (roles[row, split] == 1) & (last_variance[split] > 0)
            for split in range(splits):
                role = roles[row, split]
                out[row, split] = (y[row] - last_y[split]) / sqrt(variance[row] + last_variance[split])
                last_y[split] = y[row] if role == 1 else last_y[split]
                last_variance[split] = variance[row] if role == 1 else last_variance[split]
