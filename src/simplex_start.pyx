"""What the simplex method wants of a problem: orthonormal terms, and no ties."""

from libc.math cimport fabs, sqrt
from libc.stdint cimport uint64_t

from simd cimport add_multiple, dot, from_bits
from splitmix cimport GOLDEN, scramble

cdef enum:
    SAMPLE = 16


cdef inline double scattered(uint64_t stream, uint64_t place) noexcept nogil:
    """A number in [-1/2, 1/2) that looks random, but depends on these two alone."""
    cdef uint64_t bits = scramble(((stream << 40) + place + 1) * GOLDEN)
    return from_bits((bits >> 12) | 0x3FF0000000000000ULL) - 1.5


def orthonormalise(double[:, ::1] design, double[:, ::1] whitening, double largest_condition):
    """Replace the first rows of `design` by `whitening.T` times them. `whitening` is square, and starts as zeros.

    This is Gram and Schmidt's method. It gives up halfway, and returns False, if the terms are ill conditioned.
    """
    cdef Py_ssize_t terms = whitening.shape[0], rows = design.shape[1], j, k, i
    cdef double square, left, share, condition = 0.0
    cdef double* term
    for j in range(terms):
        term = &design[j, 0]
        square, whitening[j, j] = dot(term, term, rows), 1.0
        for k in range(j):
            share = dot(term, &design[k, 0], rows)
            add_multiple(term, -share, &design[k, 0], rows)
            for i in range(k + 1):
                whitening[i, j] -= share * whitening[i, k]
        left = dot(term, term, rows)
        condition += square / left
        if not condition < largest_condition * largest_condition:
            return False
        share = 1.0 / sqrt(left)
        for i in range(rows):
            term[i] *= share
        for i in range(j + 1):
            whitening[i, j] *= share
    return True


def disturb(const double[:, ::1] design, const double[::1] y, double jitter, double cost_spread, double[:, ::1] out):
    """Fill the rows of `out` with the y for the search, and with the costs.

    That y is the residual of a least-squares fit, plus jitter. Taking out a fit brings the start near the optimum, and
    does not change which rows it pins. The fit is to y clipped near its typical size, so outliers do not draw it.
    """
    cdef Py_ssize_t rows = y.shape[0], i, j
    cdef const double* given = &y[0]
    cdef double* start = &out[0, 0]
    cdef double* spare = &out[1, 0]
    cdef double typical = typical_size(given, rows)
    with nogil:
        for i in range(rows):
            start[i] = given[i]
            spare[i] = min(max(given[i], -4 * typical), 4 * typical)
        for j in range(design.shape[0]):
            add_multiple(start, -dot(&design[j, 0], spare, rows), &design[j, 0], rows)
        typical = min(typical, sqrt(dot(start, start, rows) / rows)) or typical
        for i in range(rows):
            start[i] += jitter * (fabs(start[i]) + typical) * scattered(1, i)
            spare[i] = 1 + cost_spread * scattered(0, i)


cdef double typical_size(const double* values, Py_ssize_t count) noexcept nogil:
    """The median size of a few values. Outliers must not set the size of the jitter, and zeros cannot."""
    cdef double sizes[SAMPLE]
    cdef double size, mean = 0
    cdef Py_ssize_t found = 0, i = 0, place
    while i < count:
        size, place, i = fabs(values[i]), found, i + count // SAMPLE + 1
        if size:
            while place and sizes[place - 1] > size:
                sizes[place], place = sizes[place - 1], place - 1
            sizes[place], found = size, found + 1
    for i in range(0 if found else count):
        mean += fabs(values[i]) / count
    return sizes[found // 2] if found else mean or 1.0
