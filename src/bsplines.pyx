"""Designs of cubic B-splines, and their banded least squares on many splits at once."""

from libc.math cimport NAN, fabs
from libc.stdint cimport int64_t

from bspline_terms cimport Place, evaluate, locate

cdef enum:
    # Each term has this many sums: its products with itself and the next three terms, and with the target.
    SUMS = 5
    WITH_TARGET = 4

SUMS_PER_TERM = SUMS

# A pivot or a sum of squares below this share of its start has lost too many digits to cancellation.
cdef double LEAST_SURVIVING_SHARE = 1e-6


cdef inline Py_ssize_t live_terms(const double* pieces, Py_ssize_t intervals, double t, double* values) noexcept nogil:
    """Fill the four live terms' values at t, and return the number of the first."""
    cdef Place place = locate(intervals, t)
    cdef Py_ssize_t j
    evaluate(pieces, place, values)
    for j in range(4):
        values[j] = values[j] if fabs(values[j]) > 1e-13 else 0  # a point on a knot must not pass it by rounding
    return place.first_term


def fill_design(const double[:] x, double low, double slope, const double[:, :, ::1] pieces, double[:, ::1] out):
    """Fill one row of `out` for each term, at the points (x - low) * slope."""
    cdef Py_ssize_t i, j, first, intervals = pieces.shape[0] - 2
    cdef double values[4]
    with nogil:
        for j in range(intervals + 3):
            for i in range(x.shape[0]):
                out[j, i] = 0
        for i in range(x.shape[0]):
            first = live_terms(&pieces[0, 0, 0], intervals, (x[i] - low) * slope, values)
            for j in range(4):
                out[first + j, i] = values[j]


def add_sums(
    const double[:] x, double low, double slope, const double[:, :, ::1] pieces, const double[::1] coefficients,
    const double[::1] y, const double[::1] weight, const int64_t[::1] units, double[:, ::1] sums,
):
    """Add each row's weighted products to its unit's row of `sums`. The target is y less the given spline.

    A unit has SUMS numbers for each term, and as many for the target, of which the first is its square.
    """
    cdef Py_ssize_t i, j, k, first, intervals = pieces.shape[0] - 2
    cdef double values[4]
    cdef double target
    cdef double* unit
    with nogil:
        for i in range(x.shape[0]):
            first = live_terms(&pieces[0, 0, 0], intervals, (x[i] - low) * slope, values)
            target, unit = y[i], &sums[units[i], 0]
            for j in range(4):
                target -= coefficients[first + j] * values[j]
            unit[SUMS * (intervals + 3)] += weight[i] * target * target
            for j in range(4):
                for k in range(4 - j):
                    unit[SUMS * (first + j) + k] += weight[i] * values[j] * values[j + k]
                unit[SUMS * (first + j) + WITH_TARGET] += weight[i] * values[j] * target


def solve(double[:, ::1] sums, double[:, ::1] coefficients, double[::1] square_sums, double[::1] least_pivots):
    """Regress the target on the terms. Each column of `sums`, which this overwrites, is a split.

    A split's sum of squared residuals is NaN if it cannot be trusted.
    """
    cdef Py_ssize_t terms = coefficients.shape[0], splits = sums.shape[1], j, k, s
    cdef double* squares = &sums[SUMS * terms, 0]
    cdef double* inverse
    cdef double pivot
    with nogil:
        for s in range(splits):
            square_sums[s], least_pivots[s] = squares[s], sums[0, s]
        for j in range(terms):
            for s in range(splits):
                coefficients[j, s] = LEAST_SURVIVING_SHARE * sums[SUMS * j, s]
        for j in range(terms):
            inverse = &sums[SUMS * j, 0]
            for s in range(splits):
                pivot = inverse[s]
                least_pivots[s] = pivot if pivot < least_pivots[s] else least_pivots[s]
                inverse[s] = 1 / pivot if pivot > coefficients[j, s] else NAN
            eliminate(&sums[SUMS * j, 0], min(terms - 1 - j, 3), squares, splits)
        for s in range(splits):
            square_sums[s] = squares[s] if squares[s] >= LEAST_SURVIVING_SHARE * square_sums[s] else NAN
        for j in range(terms - 1, -1, -1):
            for s in range(splits):
                coefficients[j, s] = sums[SUMS * j + WITH_TARGET, s]
            for k in range(1, min(terms - j, 4)):
                for s in range(splits):
                    coefficients[j, s] -= sums[SUMS * j + k, s] * coefficients[j + k, s]
            for s in range(splits):
                coefficients[j, s] *= sums[SUMS * j, s]


cdef inline void eliminate(double* term, Py_ssize_t later_terms, double* squares, Py_ssize_t splits) noexcept nogil:
    """Take a term, whose first sum is now its inverse pivot, out of the later terms and the target."""
    cdef double* with_target = term + WITH_TARGET * splits
    cdef double* later
    cdef Py_ssize_t k, m
    subtract_product(squares, with_target, with_target, term, splits)
    for k in range(1, later_terms + 1):
        later = term + SUMS * k * splits
        subtract_product(later + WITH_TARGET * splits, term + k * splits, with_target, term, splits)
        for m in range(k, later_terms + 1):
            subtract_product(later + (m - k) * splits, term + k * splits, term + m * splits, term, splits)


cdef inline void subtract_product(
    double* out, const double* a, const double* b, const double* c, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] -= a[i] * c[i] * b[i]
