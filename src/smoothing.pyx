"""Cubic smoothing splines on rows sorted by x. Each call works in a table with a row of KNOT_SIZE for every row."""

from libc.math cimport INFINITY, NAN, exp, isnan, log, sqrt
from libc.stdint cimport int64_t, uint8_t

from simd cimport LANES, vector_exp
from spline_filter cimport Knot, Spline, smooth, sweep

KNOT_SIZE = sizeof(Knot) // sizeof(double)

cdef double TIE = 1e-12  # x this close, as a share of their range, share a knot
cdef double LIGHTEST = 1e-40  # a smaller weight would overflow its variance
cdef double LOG_PENALTY_SPAN = 110  # from a straight line, this reaches a curve that resolves any gap above TIE
cdef double LEAST_SPARE = 1e-6  # a fit with fewer residual degrees of freedom has no residuals
cdef double LEAST_SLACK = 1e-10  # of a spline that is asked to interpolate


cdef struct Rows:
    const double* x
    const double* y
    const double* weight
    Py_ssize_t count


cdef void pool(Rows rows, const int64_t* chosen, Py_ssize_t count, Spline* spline) noexcept nogil:
    """Make a knot of each run of tied x among the chosen rows."""
    cdef double span = rows.x[chosen[count - 1]] - rows.x[chosen[0]], origin = rows.y[chosen[0]]
    cdef double x, y, weight, change, within = 0, squares = 0, total = 0, tie = TIE * span
    cdef Knot* knots = spline.knots
    cdef Py_ssize_t i, k = -1
    for i in range(count):
        x, y, weight = rows.x[chosen[i]], rows.y[chosen[i]] - origin, max(rows.weight[chosen[i]], LIGHTEST)
        total += weight
        squares += weight * y * y
        if k < 0 or x - knots[k].x > tie:
            k += 1
            knots[k].x, knots[k].y, knots[k].weight = x, y, weight
        else:
            change = (y - knots[k].y) * weight / (knots[k].weight + weight)
            within += knots[k].weight * change * (y - knots[k].y)
            knots[k].y += change
            knots[k].weight += weight
    spline.count, spline.rows, spline.y_origin, spline.total_weight = k + 1, count, origin, total
    spline.scale = 1 / span if span else 1
    spline.fixed_squares = within + 1e-28 * squares  # so that exact fits tie, whatever their rounding errors


cdef struct Grid:
    # Falling log penalties, one for each lane, and how the spline does at each.
    double top, step
    double slack[LANES]
    double gcv[LANES]


cdef void try_grid(const Spline* spline, double top, double step, Grid* grid) noexcept nogil:
    cdef double penalty[LANES]
    cdef double spare, tied = spline.rows - spline.count
    cdef int j
    grid.top, grid.step = top, step
    for j in range(LANES):
        penalty[j] = spline.total_weight * vector_exp(top - j * step)
    sweep(spline, penalty, grid.slack, grid.gcv)
    for j in range(LANES):
        spare = tied + grid.slack[j]
        # The tilt, which is far above rounding error, gives a tie to the smoother fit.
        grid.gcv[j] = (grid.gcv[j] + spline.fixed_squares) / (spare * spare) * (1 - 1e-9 * (top - j * step))


cdef double penalty_by_gcv(const Spline* spline) noexcept nogil:
    """Scan from a straight line to near interpolation for the best dip of GCV, then find its bottom.

    With few degrees of freedom left, GCV rests on a few residuals and often dips by chance. So dips are compared
    after dividing by that number.
    """
    cdef Grid grid
    cdef double step = (4 * log(spline.count) + 9) / (LANES - 1), top = 0, centre = 0, least = INFINITY
    cdef double before = INFINITY, merit
    cdef bint is_last = False
    cdef int j
    while not is_last:
        try_grid(spline, top, step, &grid)
        is_last = grid.slack[LANES - 1] < 0.2 * spline.count or top < -LOG_PENALTY_SPAN
        for j in range(LANES - 1 + is_last):
            merit = grid.gcv[j] / (1 + spline.rows - spline.count + grid.slack[j])
            if grid.gcv[j] < before and (j == LANES - 1 or grid.gcv[j] <= grid.gcv[j + 1]) and merit < least:
                least, centre = merit, top - j * step
            before = grid.gcv[j]
        top -= (LANES - 1) * step
    try_grid(spline, centre + step, 2 * step / (LANES - 1), &grid)
    return spline.total_weight * exp(bottom(&grid))


cdef double bottom(const Grid* grid) noexcept nogil:
    """Return the log penalty at the lowest point of a parabola through the least GCV and its neighbours."""
    cdef int j, best = 0
    cdef double rise_before, rise_after, shift = 0
    for j in range(LANES):
        best = j if grid.gcv[j] < grid.gcv[best] else best
    if 0 < best < LANES - 1:
        rise_before, rise_after = grid.gcv[best - 1] - grid.gcv[best], grid.gcv[best + 1] - grid.gcv[best]
        shift = 0.5 * (rise_before - rise_after) / (rise_before + rise_after)
    return grid.top - (best + shift) * grid.step


cdef double penalty_for_df(const Spline* spline, double df) noexcept nogil:
    """Narrow a bracket of the log penalty by one step of the grid at a time, then interpolate."""
    cdef Grid grid
    cdef double slack = max(spline.count - df, LEAST_SLACK), top = 30, step = (top + LOG_PENALTY_SPAN) / LANES
    cdef double fall
    cdef int j = 0
    for _ in range(6):
        try_grid(spline, top, step, &grid)
        j = 0
        while j < LANES - 2 and grid.slack[j + 1] > slack:
            j += 1
        top, step = top - j * step, step / (LANES - 1)
    fall = grid.slack[j] - grid.slack[j + 1]
    if fall > 0:
        top -= grid.step * min(max((grid.slack[j] - slack) / fall, 0), 1)
    return spline.total_weight * exp(top)


cdef double choose_penalty(const Spline* spline, double df, double penalty) noexcept nogil:
    if spline.count <= 2 or df <= 2:
        return INFINITY
    if not isnan(penalty):
        return penalty * spline.scale * spline.scale * spline.scale
    return penalty_by_gcv(spline) if isnan(df) else penalty_for_df(spline, df)


cdef inline void fill_cubic(const Knot* left, const Knot* right, double* cubic) noexcept nogil:
    """The cubic in x - left.x with both knots' values and slopes."""
    cdef double per_gap = 1 / (right.x - left.x)
    cdef double chord = (right.value - left.value) * per_gap
    cubic[0], cubic[1] = left.value, left.slope
    cubic[2] = (3 * chord - 2 * left.slope - right.slope) * per_gap
    cubic[3] = (left.slope + right.slope - 2 * chord) * per_gap * per_gap


cdef inline void fill_line(const Knot* knot, double* cubic) noexcept nogil:
    cubic[0], cubic[1], cubic[2], cubic[3] = knot.value, knot.slope, 0, 0


cdef inline double inflation(const Spline* spline, double spare) noexcept nogil:
    return sqrt(spline.rows / spare) if spare > LEAST_SPARE else INFINITY


cdef void fill_residuals(
    Rows rows, const uint8_t* is_training, const Spline* spline, double factor, double* out
) noexcept nogil:
    cdef double y, distance
    cdef const Knot* knot = spline.knots
    cdef const Knot* last = spline.knots + spline.count - 1
    cdef double cubic[4]
    cdef Py_ssize_t i
    for i in range(rows.count):
        knot += knot < last and knot[1].x <= rows.x[i]
        y, distance = rows.y[i] - spline.y_origin, rows.x[i] - knot.x
        if is_training[i]:
            out[i] = factor * (y - knot.y + knot.residual) if factor < INFINITY else INFINITY
        elif knot == last or distance < 0:
            out[i] = y - knot.value - distance * knot.slope
        else:
            fill_cubic(knot, knot + 1, cubic)
            out[i] = y - cubic[0] - distance * (cubic[1] + distance * (cubic[2] + distance * cubic[3]))


cdef void fill_row_results(
    Rows rows, const int64_t* order, const Spline* spline, double factor, double* own, double* left_out
) noexcept nogil:
    cdef const Knot* knot = spline.knots
    cdef const Knot* last = spline.knots + spline.count - 1
    cdef double residual, share, slack
    cdef Py_ssize_t i, row
    for i in range(rows.count):
        row = order[i]
        knot += knot < last and knot[1].x <= rows.x[row]
        residual = rows.y[row] - spline.y_origin - knot.y + knot.residual
        share = max(rows.weight[row], LIGHTEST) / knot.weight
        slack = 1 - share + share * knot.slack
        own[row] = factor * residual if factor < INFINITY else INFINITY
        left_out[row] = residual / slack if slack > 0 else NAN


def fit(
    const double[::1] x, const double[::1] y, const double[::1] weight, const int64_t[::1] order,
    double df, double penalty, double[:, ::1] table, double[:, ::1] residuals,
):
    """Fit the rows, which `order` sorts, with the given `df` or `penalty`, or by GCV if both are NaN.

    `residuals` gets two rows: y - fit times sqrt(n / (n - df)), and the residuals from leaving each row out.
    Return the number of knots, the penalty, the degrees of freedom, and the y from which values are measured.
    """
    cdef Rows rows = Rows(&x[0], &y[0], &weight[0], x.shape[0])
    cdef Spline spline
    cdef double spare
    spline.knots = <Knot*>&table[0, 0]
    with nogil:
        pool(rows, &order[0], rows.count, &spline)
        penalty = choose_penalty(&spline, df, penalty)
        spare = smooth(&spline, penalty)
        fill_row_results(rows, &order[0], &spline, inflation(&spline, spare), &residuals[0, 0], &residuals[1, 0])
    return spline.count, penalty / spline.scale**3, spline.rows - spare, spline.y_origin


def split_residuals(
    const double[::1] x, const double[::1] y, const double[::1] weight, const uint8_t[:, ::1] is_training,
    double df, double penalty, double[:, ::1] table, int64_t[::1] chosen, double[:, ::1] out,
):
    """Fit each split of sorted rows as `fit` does. Both matrices are splits x rows.

    A training row's residual is multiplied by sqrt(n / (n - df)). `chosen` is work space, one longer than x.
    """
    cdef Rows rows = Rows(&x[0], &y[0], &weight[0], x.shape[0])
    cdef Spline spline
    cdef Py_ssize_t split, i, count
    cdef double spare
    spline.knots = <Knot*>&table[0, 0]
    with nogil:
        for split in range(is_training.shape[0]):
            count = 0
            for i in range(rows.count):
                chosen[count] = i
                count += is_training[split, i]
            pool(rows, &chosen[0], count, &spline)
            spare = smooth(&spline, choose_penalty(&spline, df, penalty))
            fill_residuals(rows, &is_training[split, 0], &spline, inflation(&spline, spare), &out[split, 0])


def fill_cubics(const double[:, ::1] table, double[:, ::1] cubics):
    """Fill the pieces of a `Curve` through these knots, which is linear beyond them."""
    cdef const Knot* knots = <const Knot*>&table[0, 0]
    cdef Py_ssize_t k, count = table.shape[0]
    with nogil:
        fill_line(knots, &cubics[0, 0])
        for k in range(1, count):
            fill_cubic(knots + k - 1, knots + k, &cubics[k, 0])
        fill_line(knots + count - 1, &cubics[count, 0])
