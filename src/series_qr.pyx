"""Series least squares by QR updates. Row j of `q` is the jth orthonormal term, or zeros if that term is dependent."""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t

from simd cimport add_multiple, dot

import numpy as np

cdef enum:
    TILE = 512

cdef double ROUNDING = 1e-13  # of a term, relative to its norm
cdef double LEAST_PIVOT = 1e-11  # of I − H on a group's rows


def gram_schmidt(double[:, ::1] q, double[:, ::1] lower, const double[::1] noise, Py_ssize_t start, Py_ssize_t stop):
    """Make rows `start` to `stop` orthonormal to all before them, so that the terms are `lower @ q`.

    `noise` bounds the norm of each term's error. A term that the earlier ones explain to within their errors gets a
    pivot of 0.
    """
    cdef Py_ssize_t rows = q.shape[1], j, i
    cdef double before, after, tolerance
    cdef double* term
    with nogil:
        for j in range(start, stop):
            term = &q[j, 0]
            for i in range(j):
                lower[j, i] = 0
            before = dot(term, term, rows)
            after = project_out(q, j, &lower[j, 0])
            if after < 0.25 * before:  # cancellation has cost digits, which a second pass restores
                after = project_out(q, j, &lower[j, 0])
            tolerance = noise[j] + ROUNDING * sqrt(before)
            for i in range(j):
                if lower[i, i] > 0:
                    tolerance += fabs(lower[j, i]) / lower[i, i] * (noise[i] + ROUNDING * fabs(lower[i, 0]))
            lower[j, j] = sqrt(after) if sqrt(after) > tolerance else 0
            after = 1 / lower[j, j] if lower[j, j] > 0 else 0
            for i in range(rows):
                term[i] *= after


cdef double project_out(double[:, ::1] q, Py_ssize_t j, double* multiples) noexcept nogil:
    """Return the square sum of what is left."""
    cdef Py_ssize_t rows = q.shape[1], earlier
    cdef double multiple
    for earlier in range(j):
        multiple = dot(&q[earlier, 0], &q[j, 0], rows)
        add_multiple(&q[j, 0], -multiple, &q[earlier, 0], rows)
        multiples[earlier] += multiple
    return dot(&q[j, 0], &q[j, 0], rows)


def advance(
    const double[:, ::1] q, const double[::1] effects, const double[::1] least_slack, const double[::1] least_scored,
    double[::1] residual, double[::1] slack, double[:, ::1] tallies,
):
    """Take each term in turn into the residuals and the slack, which is 1 − leverage.

    Its row of `tallies` gets the square sum of the residuals, that of the leave-one-out residuals of the rows whose
    slack is over `least_scored`, the number of those rows, and the number whose slack is under `least_slack`.
    """
    cdef Py_ssize_t first = 0, count, j, i, scored, crowded
    cdef double left_out[TILE]
    cdef double effect
    cdef const double* term
    cdef double* r
    cdef double* s
    with nogil:
        tallies[:, :] = 0
        while first < q.shape[1]:
            count = min(<Py_ssize_t>TILE, q.shape[1] - first)
            r, s = &residual[first], &slack[first]
            for j in range(q.shape[0]):
                term, effect = &q[j, first], effects[j]
                scored = crowded = 0
                for i in range(count):
                    r[i] -= effect * term[i]
                    s[i] -= term[i] * term[i]
                    left_out[i] = r[i] / s[i] if s[i] > least_scored[first + i] else 0
                    scored += s[i] > least_scored[first + i]
                    crowded += s[i] < least_slack[first + i]
                tallies[j, 0] += dot(r, r, count)
                tallies[j, 1] += dot(left_out, left_out, count)
                tallies[j, 2] += scored
                tallies[j, 3] += crowded
            first += count


def advance_groups(
    const double[:, ::1] q, const double[::1] effects, Py_ssize_t start, const int64_t[::1] edges,
    double[:, ::1] history, double[::1] left_out, double[::1] square_sums,
):
    """Take terms `start`, ... into the residuals from fits without each group, whose rows lie between two `edges`.

    Those are (I − H)⁻¹ r on a group's rows. The inverse is I + V Vᵀ, where V is the group's rows of `history`, and
    gains a column with each term.
    """
    cdef double[::1] work = np.empty(history.shape[1])
    cdef Py_ssize_t group, j, first, count
    with nogil:
        square_sums[:] = 0
        for group in range(edges.shape[0] - 1):
            first, count = edges[group], edges[group + 1] - edges[group]
            for j in range(q.shape[0]):
                advance_group(
                    &q[j, first], count, effects[j], start + j, &history[first, 0], history.shape[1], &work[0],
                    &left_out[first],
                )
                square_sums[j] += dot(&left_out[first], &left_out[first], count)


cdef void advance_group(
    const double* term, Py_ssize_t count, double effect, Py_ssize_t column, double* history, Py_ssize_t stride,
    double* work, double* left_out,
) noexcept nogil:
    """One Sherman-Morrison step."""
    cdef double pivot = 1, size = 1, value, scale, shift
    cdef Py_ssize_t i
    for i in range(column):
        work[i] = 0
    for i in range(count):
        add_multiple(work, term[i], history + i * stride, column)
    for i in range(count):
        value = history[i * stride + column] = term[i] + dot(history + i * stride, work, column)
        pivot -= term[i] * value
        size += value * value
    # Without this group the term may be dependent. That fit then drops it, and its residuals stay as they are.
    scale = 1 / sqrt(pivot) if pivot > LEAST_PIVOT * size else 0
    shift = scale * (dot(term, left_out, count) - effect)
    for i in range(count):
        history[i * stride + column] *= scale
        left_out[i] += shift * history[i * stride + column]


def multiply_rows(const double[:, ::1] table, const int64_t[:, ::1] slots, Py_ssize_t first, double[:, ::1] out):
    """Make each row of `out` the product of the rows of `table` that its `slots` name, from column `first` on."""
    cdef Py_ssize_t count = out.shape[1], term, factor, i
    cdef const double* values
    cdef double* product
    with nogil:
        for term in range(slots.shape[0]):
            values, product = &table[slots[term, 0], first], &out[term, 0]
            for i in range(count):
                product[i] = values[i]
            for factor in range(1, slots.shape[1]):
                values = &table[slots[term, factor], first]
                for i in range(count if slots[term, factor] else 0):  # row 0 is the constant 1
                    product[i] *= values[i]
