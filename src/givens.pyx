"""Least squares, one row at a time."""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t

import numpy as np

# A term is dependent while the earlier ones leave less than this share of its norm.
cdef double DEPENDENT_SHARE = 1e-11


def add_rows(double[:, ::1] triangle, const double[:, ::1] design, double noise, const int64_t[::1] stops,
             double[:, ::1] coefficients, double[::1] square_sums, int64_t[::1] ranks):
    """Rotate the rows of `design`, (terms + 1) × rows with y last, into their upper triangular factor.

    Just before row `stops[k]`, or at the end, report the fit so far at place k. A dependent term, which the earlier
    ones explain to within `noise`, has a row of zeros in the triangle and a coefficient of 0.
    """
    cdef Py_ssize_t size = triangle.shape[0], rows = design.shape[1], k = 0, i, j
    cdef double[::1] row = np.empty(size)
    with nogil:
        for i in range(rows + 1):
            if k < stops.shape[0] and stops[k] == i:
                ranks[k] = solve(&triangle[0, 0], size, &coefficients[k, 0])
                square_sums[k] = triangle[size - 1, size - 1] * triangle[size - 1, size - 1]
                k += 1
            if i < rows:
                for j in range(size):
                    row[j] = design[j, i]
                rotate_in(&triangle[0, 0], size, &row[0], noise)


cdef void rotate_in(double* triangle, Py_ssize_t size, double* row, double noise) noexcept nogil:
    cdef Py_ssize_t j, later
    cdef double* target
    cdef double length, cosine, sine, old
    for j in range(size):
        target = triangle + j * size
        if row[j] == 0 or (target[j] == 0 and j < size - 1 and is_explained(triangle, size, j, row[j], noise)):
            continue
        length = sqrt(target[j] * target[j] + row[j] * row[j]) or fabs(row[j])
        cosine, sine = target[j] / length, row[j] / length
        target[j] = length
        for later in range(j + 1, size):
            old = target[later]
            target[later] = cosine * old + sine * row[later]
            row[later] = cosine * row[later] - sine * old


cdef bint is_explained(const double* triangle, Py_ssize_t size, Py_ssize_t term, double left,
                       double noise) noexcept nogil:
    cdef double square = 0
    cdef Py_ssize_t i
    for i in range(term):
        square += triangle[i * size + term] * triangle[i * size + term]
    return fabs(left) <= noise + DEPENDENT_SHARE * sqrt(square)


cdef Py_ssize_t solve(const double* triangle, Py_ssize_t size, double* coefficients) noexcept nogil:
    """Back-substitute, and return the rank."""
    cdef Py_ssize_t rank = 0, j, later
    cdef const double* source
    cdef double total
    for j in range(size - 2, -1, -1):
        source = triangle + j * size
        total = source[size - 1]
        for later in range(size - 2, j, -1):
            total -= source[later] * coefficients[later]
        coefficients[j] = total / source[j] if source[j] != 0 else 0
        rank += source[j] != 0
    return rank
