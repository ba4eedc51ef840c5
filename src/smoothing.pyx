"""Cubic smoothing splines on rows sorted by x. Each call works in a table with a row of KNOT_SIZE for every row."""

from libc.math cimport INFINITY, NAN, isnan, sqrt
from libc.stdint cimport int64_t, uint8_t

from spline_filter cimport Knot, Spline, smooth
from spline_penalty cimport penalty_by_gcv, penalty_for_df

KNOT_SIZE = sizeof(Knot) // sizeof(double)

cdef double TIE = 1e-12  # x this close, as a share of their range, share a knot
cdef double LIGHTEST = 1e-40  # a smaller weight would overflow its variance
cdef double LEAST_SPARE = 1e-6  # a fit with fewer residual degrees of freedom has no residuals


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


cdef inline double inflate(double residual, double factor) noexcept nogil:
    return factor * residual if factor < INFINITY else INFINITY


cdef void fill_residuals(
    Rows rows, const int64_t* dealt, const Spline* spline, double factor, double* out
) noexcept nogil:
    """`dealt` holds the training rows, and then the others in reverse."""
    cdef const Knot* knot = spline.knots
    cdef const Knot* last = spline.knots + spline.count - 1
    cdef double cubic[4]
    cdef double distance, fitted
    cdef Py_ssize_t i, row, knots_below
    for i in range(spline.rows):
        row = dealt[i]
        knot += knot < last and knot[1].x <= rows.x[row]
        out[row] = inflate(rows.y[row] - spline.y_origin - knot.y + knot.residual, factor)
    for i in range(spline.rows, rows.count):
        row = dealt[i]
        knots_below = row - (rows.count - 1 - i)
        if spline.count < spline.rows:  # some training rows are tied
            while knot > spline.knots and knot.x > rows.x[row]:
                knot -= 1
        else:
            knot = spline.knots + max(knots_below - 1, 0)
        distance = rows.x[row] - knot.x
        if knot == last or distance < 0:
            fill_line(knot, cubic)
        else:
            fill_cubic(knot, knot + 1, cubic)
        fitted = cubic[0] + distance * (cubic[1] + distance * (cubic[2] + distance * cubic[3]))
        out[row] = rows.y[row] - spline.y_origin - fitted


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
        own[row] = inflate(residual, factor)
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
    double df, double penalty, double[:, ::1] table, int64_t[::1] dealt, double[:, ::1] out,
):
    """Fit each split of sorted rows as `fit` does. Both matrices are splits x rows.

    A training row's residual is multiplied by sqrt(n / (n - df)). `dealt` is work space, as long as x.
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
                # Writing to both ends spares a branch that no processor could predict.
                dealt[count] = dealt[rows.count - 1 - i + count] = i
                count += is_training[split, i]
            pool(rows, &dealt[0], count, &spline)
            spare = smooth(&spline, choose_penalty(&spline, df, penalty))
            fill_residuals(rows, &dealt[0], &spline, inflation(&spline, spare), &out[split, 0])


def fill_cubics(const double[:, ::1] table, double[:, ::1] cubics):
    """Fill the pieces of a `Curve` through these knots, which is linear beyond them."""
    cdef const Knot* knots = <const Knot*>&table[0, 0]
    cdef Py_ssize_t k, count = table.shape[0]
    with nogil:
        fill_line(knots, &cubics[0, 0])
        for k in range(1, count):
            fill_cubic(knots + k - 1, knots + k, &cubics[k, 0])
        fill_line(knots + count - 1, &cubics[count, 0])
