"""Passes over the rows for projection pursuit."""

from libc.string cimport memcpy

from bspline_terms cimport evaluate, slope_at

cdef enum:
    BINS = 12

SCREENING_BINS = BINS


def linearise(
    const double[:, ::1] features, const double[::1] y, const double[::1] root_weight, const double[:, ::1] places,
    const double[:, :, ::1] pieces, const double[:, ::1] coefficients,
    double[:, ::1] values, Py_ssize_t[::1] firsts, double[:, ::1] dense, double[:, ::1] gram,
):
    """Build the weighted Jacobian of a sum of splines of the rows' `places`, which are rows x ridges.

    A row of `dense` gets each spline's slope times the features, and then the residual. The columns of the spline
    terms are sparse, so they only add their rows of the Gram matrix's upper triangle, with the dense columns last.
    `values` and `firsts` are work space for each ridge's four live terms.
    """
    cdef Py_ssize_t ridges = coefficients.shape[0], size = coefficients.shape[1], width = features.shape[1]
    cdef Py_ssize_t i, k, j, m, first
    cdef double residual, slope
    cdef double* row
    with nogil:
        for i in range(y.shape[0]):
            residual, row = y[i], &dense[i, 0]
            for k in range(ridges):
                first = evaluate(&pieces[0, 0, 0], size - 3, places[i, k], &values[k, 0])
                slope = root_weight[i] * slope_at(&pieces[0, 0, 0], size - 3, places[i, k], &coefficients[k, first])
                firsts[k] = k * size + first
                for j in range(4):
                    residual -= values[k, j] * coefficients[k, first + j]
                    values[k, j] *= root_weight[i]
                for j in range(width):
                    row[k * width + j] = slope * features[i, j]
            row[ridges * width] = root_weight[i] * residual
            for k in range(ridges):
                for m in range(k, ridges):
                    add_outer(&gram[firsts[k], firsts[m]], gram.shape[1], &values[k, 0], &values[m, 0], 4)
                add_outer(&gram[firsts[k], ridges * size], gram.shape[1], &values[k, 0], row, dense.shape[1])


cdef inline void add_outer(
    double* block, Py_ssize_t stride, const double* four, const double* row, Py_ssize_t count
) noexcept nogil:
    cdef double left[4]
    cdef double right[4]
    cdef Py_ssize_t start, i, j
    memcpy(left, four, sizeof(left))  # copies cannot overlap the block, so the compiler may use vectors
    for start in range(0, count - 3, 4):
        memcpy(right, row + start, sizeof(right))
        for i in range(4):
            for j in range(4):
                block[i * stride + start + j] += left[i] * right[j]
    for j in range(count - count % 4, count):
        for i in range(4):
            block[i * stride + j] += left[i] * row[j]


def add_to_bins(
    const double[:, ::1] projections, const double[::1] residuals, const double[::1] weight, double[:, :, ::1] sums
):
    """Add each row's weight and weighted residual to its bin along each direction: `sums` is directions x bins x 2.

    The projections, rows x directions, have mean 0 and variance 1.
    """
    cdef Py_ssize_t i, direction
    cdef double place, share, pull
    cdef double* cell
    with nogil:
        for i in range(projections.shape[0]):
            share, pull = weight[i], weight[i] * residuals[i]
            for direction in range(projections.shape[1]):
                # No bin ends at 0, where symmetric designs have many rows that rounding would scatter.
                place = projections[i, direction] * (BINS / 4.4) + (0.5 * BINS + 0.0137)
                cell = &sums[direction, <Py_ssize_t>min(max(place, 0), BINS - 1), 0]
                cell[0] += share
                cell[1] += pull
