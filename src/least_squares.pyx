"""Least squares from small matrices: the rank of a triangular factor, and nested models on many splits at once."""

from libc.math cimport NAN, copysign, fabs, sqrt
from libc.stdint cimport int64_t, uint16_t

from matrices cimport Operand, add_gram
from simd cimport LANES, dot

import numpy as np

# A sum of squares below this share of its parts has lost too many digits to cancellation.
cdef double LEAST_SURVIVING_SHARE = 1e-7


def drop_dependent(
    double[:, ::1] factor, const double[::1] noise, int64_t[::1] kept, Py_ssize_t rank, Py_ssize_t start,
    Py_ssize_t stop,
):
    """Keep each term from `start` to `stop` that the `rank` kept so far do not explain to within their `noise`.

    Row j of `factor` is column j of an upper triangular R, with y last. It stays so for the kept terms and y, which
    is always kept. Return the new count of them.
    """
    cdef Py_ssize_t size = factor.shape[0], term, later, i, length
    cdef double[::1] multiples = np.empty(size)
    cdef double left, tolerance, pivot, scale, share
    cdef double* column
    with nogil:
        for term in range(start, stop):
            column, length = &factor[term, rank], term - rank + 1
            left = sqrt(dot(column, column, length))
            if term < size - 1:
                tolerance = noise[term] + explained_noise(factor, term, rank, noise, kept, &multiples[0])
                if left <= tolerance:
                    continue
            kept[rank] = term
            if length > 1 and left > 0:
                # A Householder reflection moves what is left of this term onto the diagonal.
                pivot = -copysign(left, column[0])
                column[0] -= pivot
                scale = 1 / (pivot * column[0])
                for later in range(term + 1, size):
                    share = scale * dot(column, &factor[later, rank], length)
                    for i in range(length):
                        factor[later, rank + i] += share * column[i]
                for i in range(length):
                    column[i] = 0
                column[0] = pivot
            rank += 1
    return rank


cdef double explained_noise(
    const double[:, ::1] factor, Py_ssize_t term, Py_ssize_t rank, const double[::1] noise, const int64_t[::1] kept,
    double* multiples,
) noexcept nogil:
    """The noise in the combination of kept terms that comes closest to this one."""
    cdef double total = 0, multiple
    cdef Py_ssize_t i, k
    for i in range(rank):
        multiples[i] = factor[term, i]
    for k in range(rank - 1, -1, -1):
        multiple = multiples[k] / factor[kept[k], k]
        total += fabs(multiple) * noise[kept[k]]
        for i in range(k):
            multiples[i] -= multiple * factor[kept[k], i]
    return total


def add_unit_grams(const double[:, ::1] columns, const uint16_t[::1] units, double[:, ::1] out):
    """Add the packed Gram matrix of each run of like units, in columns × rows, to that unit's row of `out`."""
    cdef Py_ssize_t size = columns.shape[0], first = 0, end, i, j
    cdef double[:, ::1] gram = np.empty((size, size))
    with nogil:
        while first < units.shape[0]:
            end = first + 1
            while end < units.shape[0] and units[end] == units[first]:
                end += 1
            gram[:, :] = 0
            add_gram(size, end - first, Operand(&columns[0, first], columns.shape[1], False), &gram[0, 0])
            for i in range(size):
                for j in range(i + 1):
                    out[units[first], packed(i, j)] += gram[i, j]
            first = end


def solve_nested(
    const double[:, ::1] train, const double[:, ::1] test, const int64_t[::1] chain, const double[::1] target,
    const double[::1] least_pivots, const int64_t[::1] lengths, double[:, :, ::1] combinations,
    double[:, :, ::1] square_sums,
):
    """Regress a target on the first `lengths[m]` columns of a chain, for every model m and every split.

    `train` and `test` hold packed lower Gram matrices, pairs × splits, and `chain` picks their columns. The target
    is those columns times `target`. Each model's residual is those columns times `combinations[m]`, and
    `square_sums[m]` gets its sums of squares on both sides. All are NaN where a split is too near to singular.
    """
    cdef Py_ssize_t size = chain.shape[0], splits = train.shape[1], pairs = size * (size + 1) // 2
    cdef Py_ssize_t first = 0, model, i, lane
    cdef double[:, ::1] matrices = np.empty((3, pairs * LANES))
    cdef double[:, ::1] vectors = np.empty((3, size * LANES))
    cdef double* train_gram = &matrices[0, 0]
    cdef double* test_gram = &matrices[1, 0]
    cdef double* lower = &matrices[2, 0]
    cdef double* combination = &vectors[0, 0]
    cdef double train_sum[LANES]
    cdef double test_sum[LANES]
    cdef double parts[LANES]
    cdef double mark
    with nogil:
        while first < splits:
            gather_lanes(train, chain, first, train_gram)
            gather_lanes(test, chain, first, test_gram)
            factorise(train_gram, size, &least_pivots[0], lower, &vectors[1, 0], &vectors[2, 0])
            for model in range(lengths.shape[0]):
                project_out(lower, size, lengths[model], &target[0], combination)
                quadratic_form(test_gram, size, combination, test_sum, parts)
                quadratic_form(train_gram, size, combination, train_sum, parts)
                for lane in range(min(<Py_ssize_t>LANES, splits - first)):
                    mark = 0 if train_sum[lane] >= LEAST_SURVIVING_SHARE * parts[lane] else NAN
                    square_sums[model, 0, first + lane] = train_sum[lane] + mark
                    square_sums[model, 1, first + lane] = fabs(test_sum[lane]) + mark
                    for i in range(size):
                        combinations[model, i, first + lane] = combination[i * LANES + lane] + mark
            first += LANES


cdef inline Py_ssize_t packed(Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return row * (row + 1) // 2 + column


cdef void gather_lanes(
    const double[:, ::1] grams, const int64_t[::1] chain, Py_ssize_t first, double* out
) noexcept nogil:
    """Lanes past the last split repeat it."""
    cdef Py_ssize_t i, j, lane, count = min(<Py_ssize_t>LANES, grams.shape[1] - first)
    cdef const double* source
    for i in range(chain.shape[0]):
        for j in range(i + 1):
            source = &grams[packed(max(chain[i], chain[j]), min(chain[i], chain[j])), first]
            for lane in range(count):
                out[lane] = source[lane]
            for lane in range(count, LANES):
                out[lane] = source[count - 1]
            out += LANES


cdef inline void add_products(const double* a, const double* b, Py_ssize_t count, double* out) noexcept nogil:
    cdef double lanes[LANES]
    cdef Py_ssize_t k, lane
    for lane in range(LANES):
        lanes[lane] = 0
    for k in range(count):
        for lane in range(LANES):
            lanes[lane] += a[k * LANES + lane] * b[k * LANES + lane]
    for lane in range(LANES):
        out[lane] = lanes[lane]


cdef void factorise(
    const double* gram, Py_ssize_t size, const double* least_pivots, double* lower, double* inverse_pivots, double* row
) noexcept nogil:
    """The L of L D Lᵀ. A small pivot makes its column and the later ones NaN, and spares the shorter models."""
    cdef double known[LANES]
    cdef Py_ssize_t i, j, lane
    for i in range(size):
        for j in range(i + 1):
            add_products(row, lower + packed(j, 0) * LANES, j, known)
            for lane in range(LANES):
                known[lane] = gram[packed(i, j) * LANES + lane] - known[lane]
            if j == i:
                for lane in range(LANES):
                    inverse_pivots[i * LANES + lane] = 1 / known[lane] if known[lane] > least_pivots[i] else NAN
                break
            for lane in range(LANES):
                row[j * LANES + lane] = known[lane]
            for lane in range(LANES):
                lower[packed(i, j) * LANES + lane] = known[lane] * inverse_pivots[j * LANES + lane]


cdef void project_out(
    const double* lower, Py_ssize_t size, Py_ssize_t length, const double* target, double* combination
) noexcept nogil:
    """Back substitution. The target's part in the model's own columns cancels exactly, so it is never added."""
    cdef double multiple[LANES]
    cdef const double* row
    cdef Py_ssize_t i, j, lane
    for i in range(size):
        for lane in range(LANES):
            combination[i * LANES + lane] = 0 if i < length else target[i]
    for i in range(size - 1, 0, -1):
        if i >= length and target[i] == 0:
            continue
        row = lower + packed(i, 0) * LANES
        for lane in range(LANES):
            multiple[lane] = combination[i * LANES + lane]
        for j in range(min(i, length)):
            for lane in range(LANES):
                combination[j * LANES + lane] -= multiple[lane] * row[j * LANES + lane]


cdef void quadratic_form(
    const double* gram, Py_ssize_t size, const double* vector, double* total, double* diagonal_part
) noexcept nogil:
    cdef double before[LANES]
    cdef double value, square
    cdef Py_ssize_t i, lane
    for lane in range(LANES):
        total[lane] = diagonal_part[lane] = 0
    for i in range(size):
        add_products(gram + packed(i, 0) * LANES, vector, i, before)
        for lane in range(LANES):
            value = vector[i * LANES + lane]
            square = value * value * gram[packed(i, i) * LANES + lane]
            total[lane] += square + 2 * value * before[lane]
            diagonal_part[lane] += square
