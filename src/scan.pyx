"""Single passes over the user's numbers."""

from libc.math cimport INFINITY, fabs, sqrt

from simd cimport dot, total

cdef enum:
    RUN = 64


def all_within(const double[:, ::1] x, double limit):
    """Return whether every value is at most `limit` in size, which NaN is not."""
    cdef const double* values = &x[0, 0]
    cdef Py_ssize_t i, beyond = 0
    for i in range(x.shape[0] * x.shape[1]):
        beyond += not fabs(values[i]) <= limit
    return beyond == 0


def copy_with_bounds(const double[:, ::1] x, double[:, ::1] copy, double[:, ::1] bounds, tuple limits):
    """Copy x, and write each column's least and greatest value to the two rows of `bounds`. NaN counts as infinity.

    Return whether all columns are within the `limits`, as `are_ordinary` takes them.
    """
    with nogil:
        scan_columns(x, &copy[0, 0], bounds)
    return are_ordinary(bounds, limits[0], limits[1], limits[2])


def find_bounds(const double[:, ::1] x, double[:, ::1] bounds):
    with nogil:
        scan_columns(x, NULL, bounds)


cdef void scan_columns(const double[:, ::1] x, double* copy, double[:, ::1] bounds) noexcept nogil:
    cdef Py_ssize_t columns = x.shape[1], size = x.shape[0] * columns, i, column
    cdef double low, high
    cdef double lows[RUN]
    cdef double highs[RUN]
    if columns > RUN // 2:
        scan_in_runs(&x[0, 0], size, columns, copy, &bounds[0, 0], &bounds[1, 0])
        return
    # Several rows make one run, so that the inner loop is long however few the columns are.
    scan_in_runs(&x[0, 0], size, RUN - RUN % columns, copy, lows, highs)
    for column in range(columns):
        low, high = INFINITY, -INFINITY
        for i in range(RUN // columns):
            low, high = min(low, lows[i * columns + column]), max(high, highs[i * columns + column])
        bounds[0, column], bounds[1, column] = low, high


cdef inline void scan_in_runs(
    const double* source, Py_ssize_t size, Py_ssize_t run, double* target, double* low, double* high
) noexcept nogil:
    cdef Py_ssize_t start = 0, i
    cdef double value
    for i in range(run):
        low[i], high[i] = INFINITY, -INFINITY
    while start < size:
        for i in range(min(run, size - start)):
            value = source[start + i]
            if target != NULL:
                target[start + i] = value
            value = value if value == value else INFINITY
            low[i] = value if value < low[i] else low[i]
            high[i] = value if value > high[i] else high[i]
        start += run


cdef bint are_ordinary(double[:, ::1] bounds, double largest, double least_spread, double least_relative_spread):
    """Whether every column is within `largest`, and is constant or else has more than both least spreads."""
    cdef Py_ssize_t column
    cdef double size, spread
    for column in range(bounds.shape[1]):
        size, spread = max(-bounds[0, column], bounds[1, column]), bounds[1, column] - bounds[0, column]
        if not size <= largest or 0 < spread <= max(least_spread, least_relative_spread * size):
            return False
    return True


def mean_and_spread(const double[::1] values, const double[::1] weight):
    """Return the mean, which is exact for a constant, and the standard deviation. `weight` may be None."""
    cdef const double* weights = NULL
    cdef double mean, spread
    if weight is not None:
        weights = &weight[0]
    with nogil:
        mean = values[0] + mean_gap(&values[0], weights, values.shape[0], values[0], False)
        spread = sqrt(mean_gap(&values[0], weights, values.shape[0], mean, True))
    return mean, spread


cdef double mean_gap(
    const double* values, const double* weight, Py_ssize_t count, double centre, bint is_squared
) noexcept nogil:
    cdef double gaps[4 * RUN]
    cdef double summed = 0
    cdef Py_ssize_t start = 0, size, i
    while start < count:
        size = min(4 * <Py_ssize_t>RUN, count - start)
        for i in range(size):
            gaps[i] = (values[start + i] - centre) * (values[start + i] - centre if is_squared else 1)
        summed += total(gaps, size) if weight == NULL else dot(gaps, weight + start, size)
        start += size
    return summed / (count if weight == NULL else total(weight, count))
