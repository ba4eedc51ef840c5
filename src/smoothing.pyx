"""Cubic smoothing splines on rows sorted by x. Each call works in a table of knots, of the shape `table_shape`."""

from libc.math cimport INFINITY, NAN, isnan, sqrt
from libc.stdint cimport int64_t, uint8_t

from spline_filter cimport Knot, Spline, smooth
from spline_penalty cimport penalty_by_gcv, penalty_for_df

import numpy as np

cdef enum:
    # Past this many rows, a knot takes neighbours that are within 1 / CELLS of both the rows and the range.
    CELLS = 4096

cdef double TIE = 1e-12  # x this close, as a share of their range, always share a knot
cdef double LIGHTEST = 1e-40  # a smaller weight would overflow its variance
cdef double LEAST_SPARE = 1e-6  # a fit with fewer residual degrees of freedom has no residuals


def table_shape(Py_ssize_t rows):
    """A knot's row starts with its x and the four coefficients of the cubic that starts there."""
    return min(rows, 2 * CELLS + 2), sizeof(Knot) // sizeof(double)


cdef struct Rows:
    const double* x
    const double* y
    const double* weight


cdef void pool(Rows rows, const int64_t* chosen, Py_ssize_t count, Spline* spline, int* owners) noexcept nogil:
    """Make the knots of the chosen rows, and write the knot of each to `owners`."""
    cdef double span = rows.x[chosen[count - 1]] - rows.x[chosen[0]], x, tie = TIE * span, width = span / CELLS
    cdef double squares = 0, total = 0
    cdef Py_ssize_t start = 0, stop, most = (count + CELLS - 1) // CELLS
    cdef Knot* knot = spline.knots
    spline.rows, spline.scale, spline.y_origin = count, 1 / span if span else 1, rows.y[chosen[0]]
    spline.fixed_squares = spline.fixed_spare = 0
    while start < count:
        knot.x = knot.last_x = rows.x[chosen[start]]
        knot.y, knot.weight = rows.y[chosen[start]] - spline.y_origin, max(rows.weight[chosen[start]], LIGHTEST)
        stop, owners[start] = start + 1, <int>(knot - spline.knots)
        while stop < count:
            x = rows.x[chosen[stop]]
            if x > knot.last_x and x - knot.x > (width if stop - start < most else tie):
                break
            knot.last_x, owners[stop] = x, owners[start]
            stop += 1
        if stop > start + 1:
            average(rows, chosen + start, stop - start, knot, spline)
        total += knot.weight
        squares += knot.weight * knot.y * knot.y
        start = stop
        knot += 1
    spline.count, spline.total_weight = knot - spline.knots, total
    spline.fixed_squares += 1e-28 * squares  # so that exact fits tie, whatever their rounding errors


cdef void average(Rows rows, const int64_t* members, Py_ssize_t count, Knot* knot, Spline* spline) noexcept nogil:
    """Move a knot from its first row to the mean of all, and keep their scatter for GCV."""
    cdef double dx, dy, weight, sum_x = 0, sum_y = 0, xx = 0, xy = 0, yy = 0
    cdef Py_ssize_t i
    for i in range(1, count):
        dx, dy = rows.x[members[i]] - knot.x, rows.y[members[i]] - rows.y[members[0]]
        weight = max(rows.weight[members[i]], LIGHTEST)
        knot.weight += weight
        sum_x, sum_y = sum_x + weight * dx, sum_y + weight * dy
        xx, xy, yy = xx + weight * dx * dx, xy + weight * dx * dy, yy + weight * dy * dy
    dx, dy = sum_x / knot.weight, sum_y / knot.weight
    xx, xy, yy = xx - sum_x * dx, xy - sum_x * dy, yy - sum_y * dy
    if (knot.last_x - knot.x) * spline.scale > TIE and xx > 0:
        yy -= xy * (xy / xx)  # the curve's own slope is no noise
        count -= 1
    spline.fixed_squares += max(yy, 0)
    spline.fixed_spare += count - 1
    knot.x, knot.y = min(knot.x + dx, knot.last_x), knot.y + dy


cdef double choose_penalty(const Spline* spline, double df, double penalty) noexcept nogil:
    if spline.count <= 2 or df <= 2:
        return INFINITY
    if not isnan(penalty):
        return penalty * spline.scale**3
    return penalty_by_gcv(spline) if isnan(df) else penalty_for_df(spline, df)


cdef void join_knots(Spline* spline) noexcept nogil:
    """Complete each knot's cubic, so that it meets the next knot's value and slope. The last is a line."""
    cdef Knot* knot = spline.knots
    cdef double per_gap, chord
    for _ in range(spline.count - 1):
        per_gap = 1 / (knot[1].x - knot.x)
        chord = (knot[1].value - knot.value) * per_gap
        knot.quadratic = (3 * chord - 2 * knot.slope - knot[1].slope) * per_gap
        knot.cubic = (knot.slope + knot[1].slope - 2 * chord) * per_gap * per_gap
        knot += 1
    knot.quadratic = knot.cubic = 0


cdef inline double residual_near(const Spline* spline, Py_ssize_t place, double x, double y) noexcept nogil:
    """Return the residual of a row that is among those of the knot at `place`, or between them and the next knot."""
    cdef const Knot* knot = spline.knots + place
    if x < knot.x and place > 0:
        knot -= 1
    cdef double d = x - knot.x
    cdef double rise = d * (knot.slope + (d * (knot.quadratic + d * knot.cubic) if d >= 0 else 0))
    return y - spline.y_origin - knot.y + knot.residual - rise


cdef inline double inflation(const Spline* spline, double spare) noexcept nogil:
    return sqrt(spline.rows / spare) if spare > LEAST_SPARE else INFINITY


cdef inline double inflate(double residual, double factor) noexcept nogil:
    return factor * residual if factor < INFINITY else INFINITY


def fit(
    const double[::1] x, const double[::1] y, const double[::1] weight, const int64_t[::1] order,
    double df, double penalty, double[:, ::1] table, double[:, ::1] residuals,
):
    """Fit the rows, which `order` sorts, with the given `df` or `penalty`, or by GCV if both are NaN.

    `residuals` gets two rows: y - fit times sqrt(n / (n - df)), and the residuals from leaving each row out.
    Return the number of knots, the penalty, the degrees of freedom, and the y from which values are measured.
    """
    cdef Spline spline
    cdef double spare, factor, residual, share, slack
    cdef Py_ssize_t i, row
    cdef const Knot* own_knot
    cdef int[::1] owners = np.empty(order.shape[0], dtype=np.intc)
    spline.knots = <Knot*>&table[0, 0]
    with nogil:
        pool(Rows(&x[0], &y[0], &weight[0]), &order[0], order.shape[0], &spline, &owners[0])
        penalty = choose_penalty(&spline, df, penalty)
        spare = smooth(&spline, penalty)
        join_knots(&spline)
        factor = inflation(&spline, spare)
        for i in range(order.shape[0]):
            row, own_knot = order[i], spline.knots + owners[i]
            residual = residual_near(&spline, owners[i], x[row], y[row])
            share = max(weight[row], LIGHTEST) / own_knot.weight
            slack = 1 - share + share * own_knot.slack
            residuals[0, row], residuals[1, row] = inflate(residual, factor), residual / slack if slack > 0 else NAN
    return spline.count, penalty / spline.scale**3, spline.rows - spare, spline.y_origin


def split_residuals(
    const double[::1] x, const double[::1] y, const double[::1] weight, const int64_t[::1] order,
    const uint8_t[:, :] is_training, double df, double penalty, double[:, ::1] table, double[:, :] out,
):
    """Fit each split as `fit` does. The vectors are sorted, and `order` holds their places in the matrices.

    Those are rows x splits. A training row's residual is multiplied by sqrt(n / (n - df)).
    """
    cdef Spline spline
    cdef Py_ssize_t split, i, count
    cdef int[::1] before = np.zeros(1 + x.shape[0], dtype=np.intc)  # how many earlier rows train
    cdef double residual
    cdef int64_t[::1] chosen = np.empty(x.shape[0], dtype=np.int64)
    cdef int[::1] owners = np.zeros(1 + x.shape[0], dtype=np.intc)  # the first is for rows before all that train
    cdef double factors[2]
    spline.knots, factors[0] = <Knot*>&table[0, 0], 1
    with nogil:
        for split in range(is_training.shape[1]):
            count = 0
            # No processor could predict a branch on the mask, so these loops have none.
            for i in range(x.shape[0]):
                chosen[count] = i
                count += is_training[order[i], split]
                before[i + 1] = <int>count
            pool(Rows(&x[0], &y[0], &weight[0]), &chosen[0], count, &spline, &owners[1])
            factors[1] = inflation(&spline, smooth(&spline, choose_penalty(&spline, df, penalty)))
            join_knots(&spline)
            for i in range(x.shape[0]):
                residual = residual_near(&spline, owners[before[i + 1]], x[i], y[i])
                out[order[i], split] = inflate(residual, factors[before[i + 1] - before[i]])
