"""Smooth functions of a number's rank."""

from libc.math cimport sqrt

cdef enum:
    TILE = 256


def fill_legendre(const double[:] values, const double[::1] knots, const double[::1] ranks, double[:, ::1] out):
    """Fill row k of `out` with the Legendre polynomial of degree k + 1 in the rank, times √(2k + 3) / (k + 1)^1.5.

    The rank is linear between the rising `knots`, and level outside them.
    """
    cdef double x[TILE]
    cdef double rank[TILE]
    cdef double last[TILE]
    cdef double before[TILE]
    cdef double knot, gap, slope, degree, factor, rise, fall, value
    cdef Py_ssize_t first = 0, count, i, k
    with nogil:
        while first < values.shape[0]:
            count = min(<Py_ssize_t>TILE, values.shape[0] - first)
            for i in range(count):
                x[i], rank[i], last[i], before[i] = values[first + i], ranks[0], 1.0, 0.0
            for k in range(knots.shape[0] - 1):  # a sum of ramps needs no search
                knot, gap = knots[k], max(knots[k + 1] - knots[k], 1e-300)
                slope = (ranks[k + 1] - ranks[k]) / gap
                for i in range(count):
                    rank[i] += slope * min(max(x[i] - knot, 0.0), gap)
            for k in range(out.shape[0]):
                degree = k + 1
                rise, fall, factor = 2 - 1 / degree, 1 - 1 / degree, sqrt((2 * degree + 1) / degree) / degree
                for i in range(count):
                    value = rise * rank[i] * last[i] - fall * before[i]
                    before[i], last[i], out[k, first + i] = last[i], value, factor * value
            first += count
