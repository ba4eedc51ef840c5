"""The C evaluator's smoother on arrays in memory. It fills in the NaN that the faster kernel sums leave."""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t

import numpy as np

cdef extern from * nogil:
    """
    #ifdef __GNUC__
    #pragma GCC diagnostic ignored "-Wunused-function"
    #pragma GCC diagnostic ignored "-Wunused-const-variable"
    #endif
    #include "evaluator/reader.c"
    #include "evaluator/smoother.c"
    """
    enum: MAX_SLOPES

    ctypedef struct smoother:
        int64_t rows, width, numbers, slopes
        const int64_t* columns
        const double* rates
        const double* low
        const double* high
        const double* x
        const double* y
        const double* log_weight
        double log_weight_range
    ctypedef struct local_fit:
        int64_t first, end

    bint is_on_line(const smoother*)
    void narrow_to_neighbours(const smoother*, double, int64_t, int64_t, local_fit*)
    void find_rows(const smoother*, const double*, local_fit*)
    double fit_locally(const smoother*, const double*, local_fit*)
    void add_smoother_gradient(const void*, double, const double*, double*)

SLOPE_LIMIT = MAX_SLOPES

# In multiplications. A call that has spent this many returns False, and the next call goes on from there.
cdef int64_t WORK_PER_CALL = 200_000_000


cdef struct Exclusions:
    const int64_t* labels  # rows with the query's label are left out
    const int64_t* units
    const double* mask  # one column of units × masks
    Py_ssize_t stride
    double training  # the mask's value on the split's training units


cdef inline bint is_usable(const Exclusions* rule, Py_ssize_t row, Py_ssize_t query) noexcept nogil:
    return (rule.mask[rule.units[row] * rule.stride] == rule.training) & (rule.labels[row] != rule.labels[query])


cdef class Exact:
    """Points hold the smoother's own columns only."""

    cdef smoother form
    cdef tuple arrays

    def __cinit__(
        self, const double[:, ::1] x, const double[::1] y, const double[::1] log_weight, double log_weight_range,
        const double[:, ::1] bounds, const double[::1] rates, int64_t numbers, int64_t slopes,
    ):
        cdef const int64_t[::1] columns = np.arange(x.shape[0], dtype=np.int64)
        self.arrays = (x, y, log_weight, bounds, rates, columns)
        self.form = smoother(
            x.shape[1], x.shape[0], numbers, slopes, &columns[0], &rates[0], &bounds[0, 0], &bounds[1, 0], &x[0, 0],
            &y[0], &log_weight[0], log_weight_range,
        )

    cdef inline int64_t work(self, const local_fit* fit) noexcept nogil:
        return (fit.end - fit.first + 50) * (5 + self.form.width + self.form.slopes * self.form.slopes // 4)

    def fill_values(self, const double[:, ::1] points, double[:, ::1] out):
        """Replace each NaN in the one column of `out`, and return whether that is done."""
        cdef local_fit fit
        cdef int64_t i, work = 0
        with nogil:
            for i in range(points.shape[0]):
                if work < WORK_PER_CALL and isnan(out[i, 0]):
                    find_rows(&self.form, &points[i, 0], &fit)
                    out[i, 0] = or_infinite(fit_locally(&self.form, &points[i, 0], &fit))
                    work += self.work(&fit)
        return work < WORK_PER_CALL

    def fill_gradients(self, const double[:, ::1] points, double[:, ::1] out):
        """Replace each row of `out` that starts with NaN, and return whether that is done."""
        cdef local_fit fit
        cdef int64_t i, j, work = 0
        with nogil:
            for i in range(points.shape[0]):
                if work < WORK_PER_CALL and isnan(out[i, 0]):
                    for j in range(out.shape[1]):
                        out[i, j] = 0.0
                    add_smoother_gradient(&self.form, 1.0, &points[i, 0], &out[i, 0])
                    out[i, 0] = or_infinite(out[i, 0])
                    find_rows(&self.form, &points[i, 0], &fit)
                    work += 2 * self.work(&fit)
        return work < WORK_PER_CALL

    def fill_residuals(
        self, Py_ssize_t first, const int64_t[::1] labels, const int64_t[::1] units, const double[:, ::1] masks,
        double flips_at, double[:, ::1] out,
    ):
        """Replace each NaN among the residuals of the rows from `first`, and return whether that is done.

        A row is predicted by the split's training rows that lack its label. With none, its residual is infinite.
        The masks are those of `kernel_splits`.
        """
        cdef double[::1] scratch = np.empty(self.form.rows + self.form.width)
        cdef double* point = &scratch[self.form.rows]
        cdef Exclusions rule = Exclusions(&labels[0], &units[0], NULL, masks.shape[1], 1.0)
        cdef local_fit fit
        cdef int64_t i, j, cell, work = 0
        with nogil:
            for i in range(out.shape[0]):
                for j in range(self.form.width):
                    point[j] = self.form.x[j * self.form.rows + first + i]
                for cell in range(out.shape[1]):
                    if isnan(out[i, cell]) and work < WORK_PER_CALL:
                        rule.mask, rule.training = &masks[0, cell], masks[units[first + i], cell] != flips_at
                        out[i, cell] = residual(self.form, first + i, point, &rule, &scratch[0], &fit)
                        work += self.work(&fit)
        return work < WORK_PER_CALL


cdef inline double or_infinite(double value) noexcept nogil:
    return INFINITY if isnan(value) else value


cdef inline double residual(
    smoother form, Py_ssize_t query, const double* point, const Exclusions* rule, double* log_weight, local_fit* fit
) noexcept nogil:
    cdef Py_ssize_t row, left = query, right = query
    cdef double choices[2]
    fit.first, fit.end = 0, form.rows
    if is_on_line(&form):
        while left >= 0 and not is_usable(rule, left, query):
            left -= 1
        while right < form.rows and not is_usable(rule, right, query):
            right += 1
        if left < 0 and right == form.rows:
            return INFINITY
        narrow_to_neighbours(&form, point[0], right if left < 0 else left, left if right == form.rows else right, fit)
    choices[0] = -INFINITY
    for row in range(fit.first, fit.end):
        # An index in place of a branch, which random splits would mispredict half the time.
        choices[1] = form.log_weight[row]
        log_weight[row] = choices[is_usable(rule, row, query)]
    form.log_weight = log_weight
    return or_infinite(form.y[query] - fit_locally(&form, point, fit))
