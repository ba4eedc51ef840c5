"""The C evaluator, for this process: it predicts, differentiates, and builds the design matrices of series."""

from libc.stdint cimport int64_t, uint64_t, uintptr_t
from libc.string cimport memset

import numpy as np

cdef extern from "evaluator_source.h" nogil:
    enum: ARMFAST_FORMAT_VERSION, CATEGORY, MAX_AXIS_FUNCTIONS, MAX_FACTORS, MAX_TABLE, MAX_TILE, SERIES_TILE

    ctypedef struct allocation
    ctypedef struct armfast_model
    ctypedef struct form_kind:
        void (*add_gradient)(const void*, double, const double*, double*) noexcept nogil
    ctypedef struct weighted_form:
        const form_kind* kind
        const void* form
        double weight
    ctypedef struct form_sum:
        int64_t count
        weighted_form* forms
    ctypedef struct reader:
        size_t words_left
        int64_t columns
        allocation* allocations
        int failed
    ctypedef struct axis:
        int64_t kind, column, used
        double half_range
    ctypedef struct terms:
        int64_t axis_count, count, table_size
        axis* axes
    ctypedef struct series
    const form_kind SERIES

    reader copy_words(const unsigned char*, size_t)
    void free_allocations(allocation*)
    uint64_t c_checksum "checksum"(const unsigned char*, size_t)
    void read_sum(reader*, form_sum*)
    void sum_values(const form_sum*, const double*, size_t, size_t, double*)
    void add_series_gradients(const series*, double, const double*, size_t, int, double*, double*)
    void read_terms(reader*, terms*)
    void tabulate_terms(const terms*, const double*, size_t, int, double*)
    void multiply_factors(const terms*, int64_t, const double*, int, double*)
    double standardise(const axis*, const double*)
    void axis_slopes(const axis*, const double*, int, double*, double*)

    armfast_model* armfast_open(const void*, size_t)
    void armfast_close(armfast_model*)
    double armfast_callback(const double*, void*)
    double armfast_integrand(int, double*, void*)
    void armfast_gradient(const armfast_model*, const double*, double*)
    int armfast_in_range(const armfast_model*, const double*)
    size_t armfast_column_count(const armfast_model*)
    const char* armfast_column_name(const armfast_model*, size_t)
    size_t armfast_level_count(const armfast_model*, size_t)
    const char* armfast_level_name(const armfast_model*, size_t, size_t)

FORMAT_VERSION = ARMFAST_FORMAT_VERSION
AXIS_FUNCTION_LIMIT = MAX_AXIS_FUNCTIONS
FACTOR_LIMIT = MAX_FACTORS
TABLE_LIMIT = MAX_TABLE


def checksum(bytes words):
    return c_checksum(words, len(words) // 8)


cdef class _Words:
    """Owns what the reader allocates."""

    cdef reader source

    def __cinit__(self, bytes words, int64_t columns):
        self.source = copy_words(words, len(words) // 8)
        self.source.columns = columns

    def __dealloc__(self):
        free_allocations(self.source.allocations)

    cdef finish_reading(self):
        if self.source.failed or self.source.words_left:
            raise ValueError("The model holds a number that is not finite, or sizes that do not agree.")

    cdef check_width(self, Py_ssize_t columns):
        """The reader checked indices against a count of columns that may have come from a file."""
        if columns < self.source.columns:
            raise ValueError("The model reads more columns than the points have.")


cdef class Sum(_Words):
    """A constant plus weighted forms, over points of `columns` values."""

    cdef form_sum parsed

    def __cinit__(self, bytes words, int64_t columns):
        read_sum(&self.source, &self.parsed)
        self.finish_reading()

    def values(self, const double[:, ::1] x, double[::1] out):
        self.check_width(x.shape[1])
        with nogil:
            sum_values(&self.parsed, &x[0, 0], x.shape[1], x.shape[0], &out[0])

    def gradients(self, const double[:, ::1] x, double[:, ::1] out):
        """`out` has the shape of x."""
        cdef double[::1] room = np.empty(2 * (MAX_TABLE + MAX_AXIS_FUNCTIONS) * min(x.shape[0], SERIES_TILE))
        cdef Py_ssize_t row = 0, count, stride = x.shape[1], j
        self.check_width(stride)
        with nogil:
            while row < x.shape[0]:
                count = min(<Py_ssize_t>SERIES_TILE, x.shape[0] - row)
                memset(&out[row, 0], 0, count * stride * sizeof(double))
                for j in range(self.parsed.count):
                    add_gradients(self.parsed.forms + j, &x[row, 0], stride, count, &room[0], &out[row, 0])
                row += count


cdef void add_gradients(
    const weighted_form* f, const double* x, Py_ssize_t stride, Py_ssize_t count, double* room, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    if f.kind == &SERIES and count == SERIES_TILE:
        add_series_gradients(<const series*>f.form, f.weight, x, stride, SERIES_TILE, room, out)
        return
    for i in range(count):
        f.kind.add_gradient(f.form, f.weight, x + i * stride, out + i * stride)


cdef class Terms(_Words):
    """The terms of a series, without coefficients."""

    cdef terms parsed

    def __cinit__(self, bytes words, int64_t columns):
        read_terms(&self.source, &self.parsed)
        self.finish_reading()

    def design(self, const double[:, ::1] x, Py_ssize_t differentiated, double[:, ::1] out):
        """Fill the first rows of `out`, one for each term. Functions of the column `differentiated` give slopes."""
        cdef double[::1] table = np.empty(self.parsed.table_size * MAX_TILE)
        cdef Py_ssize_t term, row = 0, stride = x.shape[1]
        cdef int count
        self.check_width(x.shape[1])
        if out.shape[0] < self.parsed.count or out.shape[1] != x.shape[0]:
            raise ValueError("The terms do not fit these arrays.")
        with nogil:
            while row < x.shape[0]:
                count = <int>min(<Py_ssize_t>MAX_TILE, x.shape[0] - row)
                tabulate_terms(&self.parsed, &x[row, 0], stride, count, &table[0])
                if differentiated >= 0:
                    replace_by_slopes(&self.parsed, differentiated, &x[row, 0], stride, count, &table[0])
                for term in range(self.parsed.count):
                    multiply_factors(&self.parsed, term, &table[0], count, &out[term, row])
                row += count


cdef void replace_by_slopes(
    const terms* t, Py_ssize_t column, const double* x, Py_ssize_t stride, int count, double* table
) noexcept nogil:
    cdef double room[MAX_AXIS_FUNCTIONS]
    cdef double slopes[MAX_AXIS_FUNCTIONS]
    cdef double s
    cdef const axis* a
    cdef Py_ssize_t index, i, k
    table += count
    for index in range(t.axis_count):
        a = t.axes + index
        if a.column == column and a.kind == CATEGORY:
            memset(table, 0, a.used * count * sizeof(double))
        elif a.column == column:
            for i in range(count):
                s = standardise(a, x + i * stride)
                axis_slopes(a, &s, 1, room, slopes)
                for k in range(a.used):
                    table[k * count + i] = slopes[k] / a.half_range
        table += a.used * count


cdef class Exported:
    """An exported buffer, opened through the public C interface."""

    cdef armfast_model* model

    def __cinit__(self, bytes buffer):
        self.model = armfast_open(<const char*>buffer, len(buffer))
        if self.model == NULL:
            raise ValueError("The exported model is damaged, or was written by a newer armfast.")

    def __dealloc__(self):
        armfast_close(self.model)

    @property
    def names(self):
        cdef size_t columns = armfast_column_count(self.model)
        return tuple([armfast_column_name(self.model, j).decode(errors="replace") for j in range(columns)])

    @property
    def levels(self):
        return tuple([self.levels_of(j) for j in range(armfast_column_count(self.model))])

    cdef tuple levels_of(self, size_t column):
        cdef size_t count = armfast_level_count(self.model, column)
        return tuple([armfast_level_name(self.model, column, code).decode(errors="replace") for code in range(count)])

    @property
    def integrand(self):
        return <uintptr_t>&armfast_integrand

    @property
    def function(self):
        return <uintptr_t>&armfast_callback

    @property
    def data(self):
        return <uintptr_t>self.model

    def value(self, const double[::1] x):
        return armfast_callback(&x[0], self.model)

    def gradient(self, const double[::1] x, double[::1] out):
        armfast_gradient(self.model, &x[0], &out[0])

    def in_range(self, const double[::1] x):
        return bool(armfast_in_range(self.model, &x[0]))
