"""One pass over the user's numbers."""

from libc.math cimport INFINITY, fabs


def all_within(const double[:, ::1] x, double limit):
    """Return whether every value is at most `limit` in size, which NaN is not."""
    cdef const double* values = &x[0, 0]
    cdef Py_ssize_t i, beyond = 0
    for i in range(x.shape[0] * x.shape[1]):
        beyond += not fabs(values[i]) <= limit
    return beyond == 0


def copy_with_bounds(const double[:, ::1] x, double[:, ::1] copy, double[:, ::1] lows, double[:, ::1] highs):
    """Copy x, and leave the bounds of each column spread over the rows of `lows` and `highs`.

    Those rows make the inner loop long however few the columns are. NaN counts as infinitely high.
    """
    cdef Py_ssize_t size = x.shape[0] * x.shape[1], width = lows.shape[0] * lows.shape[1], start = 0, i
    cdef const double* source = &x[0, 0]
    cdef double* target = &copy[0, 0]
    cdef double* low = &lows[0, 0]
    cdef double* high = &highs[0, 0]
    cdef double value
    with nogil:
        for i in range(width):
            low[i] = INFINITY
            high[i] = -INFINITY
        while start < size:
            for i in range(min(width, size - start)):
                value = source[start + i]
                target[start + i] = value
                value = value if value == value else INFINITY
                low[i] = value if value < low[i] else low[i]
                high[i] = value if value > high[i] else high[i]
            start += width
