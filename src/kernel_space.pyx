"""Gaussian sums in several columns, from tiles of base-2 exponents that have a row for each source."""

from libc.stdint cimport int64_t

from simd cimport from_bits, to_bits

# Exponents are raised to this, so that a kernel value times y is still a normal number.
cdef double LOWEST = -600.0
LOWEST_EXPONENT = LOWEST


cdef inline double rough_exp2(double x) noexcept nogil:
    """2^x to 1e-12, by a Chebyshev interpolant: two thirds of the work of `vector_exp`."""
    x = x if x > LOWEST else LOWEST
    cdef double shifted = x + 6755399441055744.0
    cdef double r = x - (shifted - 6755399441055744.0)
    cdef double series = 1.325497460306718e-06
    series = series * r + 1.531007807039615e-05
    series = series * r + 0.00015403457039410448
    series = series * r + 0.0013333450573018062
    series = series * r + 0.009618129157656703
    series = series * r + 0.055504109412010456
    series = series * r + 0.24022650695821055
    series = series * r + 0.6931471805459343
    series = series * r + 0.9999999999999997
    return from_bits(to_bits(series) + (to_bits(shifted) << 52))


def add_by_match(double[:, ::1] tile, const double[::1] sources, const double[::1] targets, double same, double other):
    """Add `same` where the source's code equals the target's, and `other` elsewhere."""
    cdef Py_ssize_t source, target
    cdef double* row
    cdef double code
    with nogil:
        for source in range(tile.shape[0]):
            row, code = &tile[source, 0], sources[source]
            for target in range(tile.shape[1]):
                row[target] += same if targets[target] == code else other


def add_sums(const double[:, ::1] tile, const double[::1] y, const int64_t[::1] units, double[:, :, ::1] sums):
    """Add each kernel value to sums[the source's unit, 0, target], and y times it to sums[that unit, 1, target]."""
    cdef Py_ssize_t source, target
    cdef const double* row
    cdef double* weights
    cdef double* products
    cdef double value, height
    with nogil:
        for source in range(tile.shape[0]):
            row, height = &tile[source, 0], y[source]
            weights, products = &sums[units[source], 0, 0], &sums[units[source], 1, 0]
            for target in range(tile.shape[1]):
                value = rough_exp2(row[target])
                weights[target] += value
                products[target] += value * height
