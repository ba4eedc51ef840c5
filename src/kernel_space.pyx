"""Gaussian sums over all rows, for a tile of targets that runs across the vector lanes.

As −|a − b|² / 2 = a·b − |a|² / 2 − |b|² / 2, a column costs one multiplication. Exponents are to base 2.
"""

cimport cython
from libc.math cimport INFINITY, M_LOG2E, NAN, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from matrices cimport Operand, multiply
from simd cimport LOWEST_EXP2, add_multiple, rough_exp2

import numpy as np

cdef enum:
    TARGETS = 64
    SOURCES = 32  # whose exponents one product gives

TARGETS_PER_TILE = TARGETS

cdef double PEAK = 300.0  # the exponent at no distance, which leaves the kernel more room to fall
cdef double LEAST_WEIGHT = 2.0 ** (<double>LOWEST_EXP2 + 70)
# From the middle of the rows, in bandwidths. Beyond this, the three terms of a squared distance cancel too far.
cdef double FARTHEST = 300.0
cdef double FAINT = 2.0 ** (<double>LOWEST_EXP2 / 2)  # a sum that leaves too little room for a split's part of it
cdef double DEEPEST = 1e6  # an exponent further below zero has lost too many digits to be raised


cdef inline void add_by_match(
    double code, const double* targets, double same, double other, double* out
) noexcept nogil:
    cdef Py_ssize_t target
    for target in range(TARGETS):
        out[target] += same if targets[target] == code else other


@cython.final
cdef class Sources:
    """Rows, whose first `numbers` columns are numbers and the rest categories.

    A row of `table`, like a column of a tile, holds a constant, the scaled numbers and the levels. Their exponent is
    the constants plus the numbers' product, less a penalty for each level that differs. A tile's last row holds labels.
    """

    cdef double[:, ::1] table
    cdef const double[::1] y, middle, rates
    cdef Py_ssize_t numbers, width

    def __cinit__(
        self, const double[:, ::1] x, const double[::1] y, const double[::1] log_weight, const double[::1] middle,
        const double[::1] rates, Py_ssize_t numbers,
    ):
        cdef double squares
        cdef Py_ssize_t i, j
        self.y, self.middle, self.rates, self.numbers, self.width = y, middle, rates, numbers, x.shape[1]
        self.table = np.empty((x.shape[0], 1 + x.shape[1]))
        with nogil:
            for i in range(x.shape[0]):
                squares = self.scale(&x[i, 0], INFINITY, &self.table[i, 1], 1)
                self.table[i, 0] = PEAK + M_LOG2E * (log_weight[i] - squares / 2)
                for j in range(numbers):
                    self.table[i, 1 + j] *= M_LOG2E

    def means(self, const double[:, ::1] points, double[:, ::1] tile, double[::1] out):
        """Write the local mean at each point, and return how many are NaN, as they could not be trusted."""
        cdef double sums[2 * TARGETS]
        cdef double floors[TARGETS]
        cdef Py_ssize_t i, count, first = 0, missing = 0
        with nogil:
            while first < points.shape[0]:
                count = min(<Py_ssize_t>TARGETS, points.shape[0] - first)
                self.fill(&points[first, 0], count, &tile[0, 0], floors)
                self.sum_all(&tile[0, 0], NULL, NULL, 1, sums)
                for i in range(count):
                    out[first + i] = sums[TARGETS + i] / sums[i] if sums[i] > floors[i] else NAN
                    missing += not sums[i] > floors[i]
                first += count
        return missing

    def fill_tile(self, const double[:, ::1] points, double[:, ::1] tile, double[::1] floors):
        """Lay out up to a tile of points, but for labels, and write the least sum of weights to be trusted at each."""
        self.fill(&points[0, 0], points.shape[0], &tile[0, 0], &floors[0])

    def sum_by_unit(
        self, const int64_t[::1] units, const double[::1] labels, double[:, ::1] tile, double[:, :, ::1] sums
    ):
        """Write the sums of w and w y over each unit's rows. A target skips the rows that have its own label."""
        with nogil:
            self.sum_all(&tile[0, 0], &labels[0], &units[0], sums.shape[0], &sums[0, 0, 0])

    def weigh(self, Py_ssize_t first, const double[:, ::1] tile, double[:, :, ::1] out):
        """Write w and w y for each of the rows from `first`."""
        cdef double products[SOURCES * TARGETS]
        cdef const double* exponents
        cdef Py_ssize_t i
        with nogil:
            memset(&out[0, 0, 0], 0, out.shape[0] * 2 * TARGETS * sizeof(double))
            for i in range(out.shape[0]):
                exponents = self.exponents(first, i, &tile[0, 0], NULL, products)
                self.add_weights(first + i, exponents, &tile[0, 0], &out[i, 0, 0])

    cdef inline double scale(self, const double* point, double limit, double* out, Py_ssize_t stride) noexcept nogil:
        """Write a point's scaled numbers and its levels, and return the numbers' sum of squares."""
        cdef double scaled, squares = 0.0
        cdef Py_ssize_t j
        for j in range(self.numbers):
            scaled = max(-limit, min(limit, (point[j] - self.middle[j]) * sqrt(self.rates[j])))
            out[j * stride] = scaled
            squares += scaled * scaled
        for j in range(self.numbers, self.width):
            out[j * stride] = point[j]
        return squares

    cdef void fill(self, const double* points, Py_ssize_t count, double* tile, double* floors) noexcept nogil:
        cdef double squares
        cdef Py_ssize_t i
        for i in range(TARGETS):
            squares = self.scale(points + min(i, count - 1) * self.width, 2 * FARTHEST, tile + TARGETS + i, TARGETS)
            tile[i] = -M_LOG2E / 2 * squares
            if i < count:
                floors[i] = LEAST_WEIGHT if squares <= FARTHEST * FARTHEST else INFINITY

    cdef void sum_all(
        self, double* tile, const double* labels, const int64_t* units, Py_ssize_t unit_count, double* sums
    ) noexcept nogil:
        """If a target is so far from all rows that its sums are faint, raise its weights and sum again."""
        cdef double products[SOURCES * TARGETS]
        cdef double* own
        cdef Py_ssize_t i, attempt
        for attempt in range(2):
            memset(sums, 0, unit_count * 2 * TARGETS * sizeof(double))
            for i in range(self.table.shape[0]):
                own = sums if units == NULL else sums + units[i] * 2 * TARGETS
                self.add_weights(i, self.exponents(0, i, tile, labels, products), tile, own)
            if attempt or not has_faint_target(sums, unit_count):
                return
            self.raise_to_peak(tile, labels, products)

    cdef void raise_to_peak(self, double* tile, const double* labels, double* products) noexcept nogil:
        """Set each target's constant so that its heaviest row has the exponent `PEAK`."""
        cdef double highest[TARGETS]
        cdef const double* exponents
        cdef Py_ssize_t i, target
        for target in range(TARGETS):
            highest[target] = -INFINITY
        for i in range(self.table.shape[0]):
            exponents = self.exponents(0, i, tile, labels, products)
            for target in range(TARGETS):
                highest[target] = max(highest[target], exponents[target] + self.table[i, 0])
        for target in range(TARGETS):
            if highest[target] > -DEEPEST:
                tile[target] = PEAK - highest[target]

    cdef inline double* exponents(
        self, Py_ssize_t first, Py_ssize_t step, const double* tile, const double* labels, double* products
    ) noexcept nogil:
        """Return those of the row `first + step`, but for the constants. Call it for each step in turn, from 0."""
        cdef Py_ssize_t row = first + step, j
        cdef double* out = products + step % SOURCES * TARGETS
        if step % SOURCES == 0:
            multiply(
                min(<int>SOURCES, self.table.shape[0] - row), self.numbers, TARGETS,
                Operand(&self.table[row, 1], self.width + 1, False), Operand(tile + TARGETS, TARGETS, False), 0.0,
                products, TARGETS,
            )
        for j in range(1 + self.numbers, 1 + self.width):
            add_by_match(self.table[row, j], tile + j * TARGETS, 0.0, -M_LOG2E / 2 * self.rates[j - 1], out)
        if labels != NULL:
            add_by_match(labels[row], tile + (1 + self.width) * TARGETS, -INFINITY, 0.0, out)
        return out

    cdef inline void add_weights(
        self, Py_ssize_t row, const double* exponents, const double* constants, double* sums
    ) noexcept nogil:
        cdef double value, constant = self.table[row, 0], y = self.y[row]
        cdef Py_ssize_t target
        for target in range(TARGETS):
            value = rough_exp2(exponents[target] + (constant + constants[target]))
            sums[target] += value
            sums[TARGETS + target] += value * y


cdef bint has_faint_target(const double* sums, Py_ssize_t unit_count) noexcept nogil:
    cdef double totals[TARGETS]
    cdef Py_ssize_t unit, target, faint = 0
    memset(totals, 0, sizeof(totals))
    for unit in range(unit_count):
        add_multiple(totals, 1.0, sums + unit * 2 * TARGETS, TARGETS)
    for target in range(TARGETS):
        faint += totals[target] < FAINT
    return faint > 0
