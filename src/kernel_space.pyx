"""Gaussian sums in several columns, for a tile of targets that runs across the vector lanes. Exponents are base 2."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from simd cimport from_bits, to_bits

cdef enum:
    TARGETS = 64

TARGETS_PER_TILE = TARGETS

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


cdef inline void find_exponents(
    const double* source, const double* targets, Py_ssize_t count, double* out
) noexcept nogil:
    cdef Py_ssize_t j, target
    for target in range(TARGETS):
        out[target] = source[0] + targets[target]
    for j in range(1, count):
        for target in range(TARGETS):
            out[target] += source[j] * targets[j * TARGETS + target]


cdef inline void add_by_match(
    double code, const double* targets, double same, double other, double* out
) noexcept nogil:
    cdef Py_ssize_t target
    for target in range(TARGETS):
        out[target] += same if targets[target] == code else other


def add_sums(
    const double[:, ::1] sources, const double[:, ::1] targets, const double[::1] penalties, const double[::1] labels,
    const double[::1] y, const int64_t[::1] units, double[:, :, ::1] sums,
):
    """Add each kernel value to sums[the source's unit, 0, target], and y times it to sums[that unit, 1, target].

    A row of `sources`, like a column of `targets`, holds a constant, scaled numbers, and levels. Their exponent is
    the constants plus the numbers' product, less a penalty for each level that differs. The last row of `targets`
    holds labels, and a source with the same one is left out. `labels` may be None.
    """
    cdef double exponents[TARGETS]
    cdef Py_ssize_t source, target, j, width = sources.shape[1], factors = width - penalties.shape[0]
    cdef bint has_labels = labels is not None
    cdef double* out
    cdef double value, height
    with nogil:
        for source in range(sources.shape[0]):
            find_exponents(&sources[source, 0], &targets[0, 0], factors, exponents)
            for j in range(factors, width):
                add_by_match(sources[source, j], &targets[j, 0], 0.0, -penalties[j - factors], exponents)
            if has_labels:
                add_by_match(labels[source], &targets[width, 0], -INFINITY, 0.0, exponents)
            out, height = &sums[units[source], 0, 0], y[source]
            for target in range(TARGETS):
                value = rough_exp2(exponents[target])
                out[target] += value
                out[TARGETS + target] += value * height
