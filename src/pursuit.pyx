"""Passes over the rows for projection pursuit."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from bspline_terms cimport Place, cubic_at, evaluate, locate

cdef enum:
    BINS = 12
    RUN = 256

SCREENING_BINS = BINS


def differentiate(
    const double[:, ::1] features, const double[::1] y, const double[::1] root_weight, const double[:, ::1] places,
    const double[:, :, ::1] pieces, const double[:, :, ::1] cubics,
    double[:, :, ::1] values, int64_t[:, ::1] firsts, double[:, ::1] dense,
):
    """Fill the weighted Jacobian of a sum of splines of the rows' `places`, which are ridges x rows.

    `cubics` holds each spline's polynomial on each piece.
    `values` and `firsts` get each ridge's four live terms and the first one's place among all ridges' terms. A row
    of `dense` gets each spline's slope times the features, if it has room for those, and then the residual.
    """
    cdef Py_ssize_t ridges = cubics.shape[0], intervals = cubics.shape[1] - 2, width = (dense.shape[1] - 1) // ridges
    cdef Py_ssize_t i, k, j
    cdef double residual, slope, root
    cdef double live[4]
    cdef const double* cubic
    cdef Place place
    with nogil:
        for i in range(y.shape[0]):
            residual, root = y[i], root_weight[i]
            for k in range(ridges):
                place = locate(intervals, places[k, i])
                cubic = &cubics[k, place.piece, 0]
                residual -= cubic_at(cubic, 1, place.distance)
                slope = root * (cubic[1] + place.distance * (2 * cubic[2] + 3 * place.distance * cubic[3]))
                firsts[i, k] = k * (intervals + 3) + place.first_term
                evaluate(&pieces[0, 0, 0], place, live)
                for j in range(4):
                    values[i, k, j] = root * live[j]
                for j in range(width):
                    dense[i, k * width + j] = slope * features[i, j]
            dense[i, ridges * width] = root * residual


def add_spline_products(
    const double[:, :, ::1] values, const int64_t[:, ::1] firsts, const double[:, ::1] dense, double[:, ::1] gram
):
    """Add the spline terms' rows of the Jacobian's Gram matrix, but for the blocks below the diagonal."""
    cdef Py_ssize_t i, k, m, ridges = firsts.shape[1], stride = gram.shape[1], width = dense.shape[1]
    cdef double* row
    with nogil:
        for i in range(firsts.shape[0]):
            for k in range(ridges):
                row = &gram[firsts[i, k], 0]
                for m in range(k, ridges):
                    add_outer(row + firsts[i, m], stride, &values[i, k, 0], &values[i, m, 0], 4)
                add_outer(row + stride - width, stride, &values[i, k, 0], &dense[i, 0], width)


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
    const double[:, ::1] projections, const double[::1] centres, const double[::1] spreads,
    const double[::1] weight, const double[::1] weighted, double[:, :, ::1] sums,
):
    """Add each row's weight and weighted residual to its bin along each direction: `sums` is directions x bins x 2.

    The projections are directions x rows. The bins reach about two spreads to each side of the centre.
    """
    cdef Py_ssize_t direction, run, start, count, i
    cdef int bins[RUN]
    cdef double place, scale, offset
    cdef const double* along
    cdef double* cell
    with nogil:
        for direction in range(projections.shape[0]):
            # No bin ends at the centre, where symmetric designs have many rows that rounding would scatter.
            scale = BINS / (4.4 * spreads[direction])
            offset = 0.5 * BINS + 0.0137 - scale * centres[direction]
            for run in range((projections.shape[1] + RUN - 1) // RUN):
                start = run * RUN
                along, count = &projections[direction, start], min(<Py_ssize_t>RUN, projections.shape[1] - start)
                for i in range(count):
                    place = along[i] * scale + offset
                    place = place if place > 0 else 0
                    bins[i] = <int>(place if place < BINS - 1 else BINS - 1)
                for i in range(count):
                    cell = &sums[direction, bins[i], 0]
                    cell[0], cell[1] = cell[0] + weight[start + i], cell[1] + weighted[start + i]
