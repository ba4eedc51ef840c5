"""The C evaluator's smoother on arrays in memory. It fills in the NaN that the faster kernel sums leave."""

from libc.math cimport INFINITY, NAN, exp, isnan
from libc.stdint cimport int64_t

from simd cimport count_missing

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
        double top, total
        double* lever
        double* inverse_pivot

    bint is_on_line(const smoother*)
    void narrow_to_neighbours(const smoother*, double, int64_t, int64_t, local_fit*)
    void find_rows(const smoother*, const double*, local_fit*)
    double fit_locally(const smoother*, const double*, local_fit*)
    void add_smoother_gradient(const void*, double, const double*, double*)

SLOPE_LIMIT = MAX_SLOPES

# In multiplications. A call that has spent this many returns False, and the next call goes on from there.
cdef int64_t WORK_PER_CALL = 200_000_000

cdef enum:
    MANY_TIES = 16


cdef struct Usable:
    # Which rows may predict a cell: the training rows of its split, but for those of one group.
    const int64_t* units
    const double* mask  # one column of units × masks
    Py_ssize_t stride
    double training  # the mask's value on the split's training units
    const int64_t* groups  # NULL if each row is its own
    int64_t left_out


cdef struct TieFit:
    # The fit at a value of x that many rows share, with none left out.
    double x, value, leverage_per_weight


cdef inline bint is_usable(const Usable* rule, Py_ssize_t row) noexcept nogil:
    cdef int64_t group = rule.groups[row] if rule.groups != NULL else row
    return (rule.mask[rule.units[row] * rule.stride] == rule.training) & (group != rule.left_out)


cdef inline double or_infinite(double value) noexcept nogil:
    return INFINITY if isnan(value) else value


cdef inline int64_t work_of(const smoother* form, const local_fit* fit) noexcept nogil:
    return (fit.end - fit.first + 50) * (5 + form.width + form.slopes * form.slopes // 4)


cdef inline bint has_many_ties(const smoother* form, Py_ssize_t row) noexcept nogil:
    cdef bint before = row >= MANY_TIES and form.x[row - MANY_TIES] == form.x[row]
    return is_on_line(form) and (before or (row + MANY_TIES < form.rows and form.x[row + MANY_TIES] == form.x[row]))


cdef double predict_row(
    smoother form, Py_ssize_t query, const Usable* rule, double* scratch, int64_t* work, double* leverage_per_weight
) noexcept nogil:
    """Return the fit of the usable rows at one row, or NaN. `scratch` has room for all rows and a point."""
    cdef Py_ssize_t row, j, left = query, right = query
    cdef double* point = scratch + form.rows
    cdef double choices[2]
    cdef double value
    cdef local_fit fit
    for j in range(form.width):
        point[j] = form.x[j * form.rows + query]
    fit.first, fit.end = 0, form.rows
    if is_on_line(&form):
        while left >= 0 and not is_usable(rule, left):
            left -= 1
        while right < form.rows and not is_usable(rule, right):
            right += 1
        work[0] += right - left
        if left < 0 and right == form.rows:
            return NAN
        narrow_to_neighbours(&form, point[0], right if left < 0 else left, left if right == form.rows else right, &fit)
    choices[0] = -INFINITY
    for row in range(fit.first, fit.end):
        # An index in place of a branch, which random splits would mispredict half the time.
        choices[1] = form.log_weight[row]
        scratch[row] = choices[is_usable(rule, row)]
    form.log_weight = scratch
    work[0] += work_of(&form, &fit)
    value = fit_locally(&form, point, &fit)
    if leverage_per_weight != NULL and not isnan(value):
        leverage_per_weight[0] = exp(-fit.top) / fit.total
        leverage_per_weight[0] *= 1 + fit.lever[0] * fit.lever[0] * fit.inverse_pivot[0] if form.slopes else 1
    return value


cdef inline double residual(
    const smoother* form, Py_ssize_t query, Usable rule, TieFit* tie, double* scratch, int64_t* work
) noexcept nogil:
    """Tied rows share one fit, and are left out of it by their leverage, or else their cost would be quadratic."""
    cdef double leverage
    rule.left_out = -1
    if rule.groups == NULL and has_many_ties(form, query):
        if tie.x != form.x[query]:
            tie.x = form.x[query]
            tie.value = predict_row(form[0], query, &rule, scratch, work, &tie.leverage_per_weight)
        leverage = exp(form.log_weight[query]) * tie.leverage_per_weight if is_usable(&rule, query) else 0.0
        if leverage < 0.5:
            return (form.y[query] - tie.value) / (1 - leverage)
    rule.left_out = rule.groups[query] if rule.groups != NULL else query
    return form.y[query] - predict_row(form[0], query, &rule, scratch, work, NULL)


cdef class Exact:
    """Points hold the smoother's own columns only."""

    cdef smoother form
    cdef readonly int64_t work_on_residuals  # so far, in multiplications
    # These keep alive what the form points to.
    cdef const double[:, ::1] x, bounds
    cdef const double[::1] y, log_weight, rates
    cdef const int64_t[::1] columns

    def __cinit__(
        self, const double[:, ::1] x, const double[::1] y, const double[::1] log_weight, double log_weight_range,
        const double[:, ::1] bounds, const double[::1] rates, int64_t numbers, int64_t slopes,
    ):
        cdef const int64_t[::1] columns = np.arange(x.shape[0], dtype=np.int64)
        self.x, self.y, self.log_weight = x, y, log_weight
        self.bounds, self.rates, self.columns = bounds, rates, columns
        self.form = smoother(
            x.shape[1], x.shape[0], numbers, slopes, &columns[0], &rates[0], &bounds[0, 0], &bounds[1, 0], &x[0, 0],
            &y[0], &log_weight[0], log_weight_range,
        )

    def fill_values(self, const double[:, ::1] points, double[:, ::1] out):
        """Replace each NaN in the one column of `out`, and return whether that is done."""
        cdef local_fit fit
        cdef int64_t i, work = 0
        with nogil:
            for i in range(points.shape[0]):
                if work < WORK_PER_CALL and isnan(out[i, 0]):
                    find_rows(&self.form, &points[i, 0], &fit)
                    out[i, 0] = or_infinite(fit_locally(&self.form, &points[i, 0], &fit))
                    work += work_of(&self.form, &fit)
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
                    work += 2 * work_of(&self.form, &fit)
        return work < WORK_PER_CALL

    def fill_residuals(
        self, Py_ssize_t first, const int64_t[::1] groups, const int64_t[::1] units, const double[:, ::1] masks,
        double flips_at, double[:, ::1] out,
    ):
        """Replace each NaN among the residuals of the rows from `first`, and return whether that is done.

        The masks are those of `kernel_splits`. A row is left out of its own fit, with its group unless `groups` is
        None. If that leaves no rows, its residual is infinite.
        """
        cdef double[::1] scratch = np.empty(self.form.rows + self.form.width)
        cdef double[:, :, ::1] ties = np.full((out.shape[1], 2, sizeof(TieFit) // sizeof(double)), NAN)
        cdef Usable rule = Usable(&units[0], NULL, masks.shape[1], 1.0, NULL, -1)
        cdef TieFit* tie
        cdef int64_t i, cell, work = 0
        if groups is not None:
            rule.groups = &groups[0]
        with nogil:
            for i in range(out.shape[0]):
                if not count_missing(&out[i, 0], out.shape[1]):
                    continue
                for cell in range(out.shape[1]):
                    if isnan(out[i, cell]) and work < WORK_PER_CALL:
                        rule.mask, rule.training = &masks[0, cell], masks[units[first + i], cell] != flips_at
                        tie = <TieFit*>&ties[cell, <Py_ssize_t>rule.training, 0]
                        out[i, cell] = or_infinite(residual(&self.form, first + i, rule, tie, &scratch[0], &work))
        self.work_on_residuals += work
        return work < WORK_PER_CALL
