"""Gaussian sums over all rows, for a tile of targets that runs across the vector lanes.

As −|a − b|² / 2 = a·b − |a|² / 2 − |b|² / 2, a column costs one multiplication. Exponents are to base 2.
"""

cimport cython
from libc.math cimport INFINITY, M_LOG2E, NAN, sqrt
from libc.stdint cimport int64_t

from matrices cimport Operand, multiply
from simd cimport LOWEST_EXP2, rough_exp2

import numpy as np

cdef enum:
    TARGETS = 64
    SOURCES = 32  # whose exponents one product gives

TARGETS_PER_TILE = TARGETS

cdef double PEAK = 300.0  # the exponent at no distance, which leaves the kernel more room to fall
cdef double LEAST_WEIGHT = 2.0 ** (<double>LOWEST_EXP2 + 70)
# From the middle of the rows, in bandwidths. Beyond this, the three terms of a squared distance cancel too far.
cdef double FARTHEST = 300.0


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
                for i in range(2 * TARGETS):
                    sums[i] = 0.0
                self.add_rows(0, self.table.shape[0], &tile[0, 0], NULL, NULL, sums)
                for i in range(count):
                    out[first + i] = sums[TARGETS + i] / sums[i] if sums[i] > floors[i] else NAN
                    missing += not sums[i] > floors[i]
                first += count
        return missing

    def fill_tile(self, const double[:, ::1] points, double[:, ::1] tile, double[::1] floors):
        """Lay out up to a tile of points, but for labels, and write the least sum of weights to be trusted at each."""
        self.fill(&points[0, 0], points.shape[0], &tile[0, 0], &floors[0])

    def add_sums(
        self, Py_ssize_t first, const int64_t[::1] units, const double[::1] labels, const double[:, ::1] tile,
        double[:, :, ::1] sums,
    ):
        """Add w and w y of the rows from `first` to sums[their unit]. Given `labels`, a target skips its own."""
        cdef const double* own_labels = NULL
        if labels is not None:
            own_labels = &labels[first]
        with nogil:
            self.add_rows(first, units.shape[0], &tile[0, 0], own_labels, &units[0], &sums[0, 0, 0])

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

    cdef void add_rows(
        self, Py_ssize_t first, Py_ssize_t count, const double* tile, const double* labels, const int64_t* units,
        double* sums,
    ) noexcept nogil:
        """`labels` and `units` start at the first of these rows, and may be NULL."""
        cdef double products[SOURCES * TARGETS]
        cdef Operand sources = Operand(NULL, <int>self.table.shape[1], False)
        cdef Operand targets = Operand(tile + TARGETS, TARGETS, False)
        cdef double* exponents
        cdef Py_ssize_t i, j
        for i in range(count):
            exponents = products + i % SOURCES * TARGETS
            if i % SOURCES == 0:
                sources.values = &self.table[first + i, 1]
                multiply(min(<int>SOURCES, count - i), self.numbers, TARGETS, sources, targets, 0.0, products, TARGETS)
            for j in range(1 + self.numbers, 1 + self.width):
                add_by_match(self.table[first + i, j], tile + j * TARGETS, 0.0, self.mismatch(j - 1), exponents)
            if labels != NULL:
                add_by_match(labels[i], tile + (1 + self.width) * TARGETS, -INFINITY, 0.0, exponents)
            add_weights(
                exponents, self.table[first + i, 0], tile, self.y[first + i],
                sums + (0 if units == NULL else units[i] * 2 * TARGETS),
            )

    cdef inline double mismatch(self, Py_ssize_t column) noexcept nogil:
        return -M_LOG2E / 2 * self.rates[column]


cdef inline void add_weights(
    const double* exponents, double constant, const double* constants, double y, double* sums
) noexcept nogil:
    cdef double value
    cdef Py_ssize_t target
    for target in range(TARGETS):
        value = rough_exp2(exponents[target] + (constant + constants[target]))
        sums[target] += value
        sums[TARGETS + target] += value * y
