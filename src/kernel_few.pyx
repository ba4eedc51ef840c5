"""Local means on a line with few rows or few points, for several bandwidths at once. Exponents are to base 2."""

from libc.math cimport M_LOG2E, sqrt
from libc.stdint cimport int64_t

from simd cimport LANES, rough_exp2

cdef double NEGLIGIBLE = 36.0  # a row whose log weight is this far below the nearest row's is left out


cdef struct Tile:
    double points[LANES]
    double nearest[LANES]  # the x of the row that is nearest to each point
    Py_ssize_t left, right  # the rows on either side of all the points


cdef inline void add_means(
    const Tile* tile, const double* x, const double* charges, Py_ssize_t count, double bandwidth, double share,
    double* out,
) noexcept nogil:
    cdef double w[LANES]
    cdef double wy[LANES]
    cdef double value, rate = -M_LOG2E / 2 / (bandwidth * bandwidth)
    cdef Py_ssize_t i, j
    for i in range(LANES):
        w[i] = wy[i] = 0.0
    for j in range(count):
        for i in range(LANES):
            # The squared distance less that of the nearest row: no sum underflows, and a far point loses no digits.
            value = (x[j] - tile.nearest[i]) * ((x[j] - tile.points[i]) + (tile.nearest[i] - tile.points[i]))
            value = rough_exp2(rate * value)
            w[i] += value * charges[2 * j]
            wy[i] += value * charges[2 * j + 1]
    for i in range(LANES):
        out[i] += share * wy[i] / w[i]


cdef inline void place(Tile* tile, Py_ssize_t lane, double point, const double* x, Py_ssize_t rows) noexcept nogil:
    """Points come in rising order, so the search for their rows goes on from the last."""
    while tile.right < rows - 1 and x[tile.right] < point:
        tile.right += 1
    cdef Py_ssize_t left = max(0, tile.right - 1)
    tile.points[lane] = point
    tile.nearest[lane] = x[left] if point - x[left] < x[tile.right] - point else x[tile.right]
    if lane == 0:
        tile.left = left


def add_mixed_means(
    const double[::1] x, const double[:, ::1] charges, double log_weight_range, const double[:, ::1] mix,
    const double[::1] points, const int64_t[::1] order, double[::1] out,
):
    """Add the local means of a `mix` of bandwidths and shares. The rows are sorted, and `order` sorts the points."""
    cdef Tile tile
    cdef double means[LANES]
    cdef double reach, bandwidths_in_reach = sqrt(2 * (NEGLIGIBLE + log_weight_range))
    cdef Py_ssize_t i, k, start, end, count, first = 0, rows = x.shape[0]
    tile.right = 0
    with nogil:
        while first < points.shape[0]:
            count = min(<Py_ssize_t>LANES, points.shape[0] - first)
            for i in range(LANES):
                place(&tile, i, points[order[first + min(i, count - 1)]], &x[0], rows)
                means[i] = 0.0
            for k in range(mix.shape[0]):
                start, end, reach = tile.left, tile.right + 1, bandwidths_in_reach * mix[k, 0]
                while start > 0 and x[tile.left] - x[start - 1] <= reach:
                    start -= 1
                while end < rows and x[end] - x[tile.right] <= reach:
                    end += 1
                add_means(&tile, &x[start], &charges[start, 0], end - start, mix[k, 0], mix[k, 1], means)
            for i in range(count):
                out[order[first + i]] += means[i]
            first += count
