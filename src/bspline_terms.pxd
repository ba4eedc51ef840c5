# Cubic B-splines on the knots 0, 1, ..., intervals.
#
# `pieces[p, power, j]` is the polynomial of the jth of the four terms that are alive on piece p. Piece 0 lies below
# the first knot, and the last piece above the last.

from libc.math cimport fabs


cdef inline Py_ssize_t find_piece(Py_ssize_t intervals, double t) noexcept nogil:
    t = t + 1 if t > -1 else 0
    return <Py_ssize_t>t if t < intervals + 1 else intervals + 1


cdef inline Py_ssize_t evaluate(const double* pieces, Py_ssize_t intervals, double t, double* values) noexcept nogil:
    """Fill the four live terms' values at t, and return the place of the first."""
    cdef Py_ssize_t j, piece = find_piece(intervals, t)
    cdef double value, d = t - max(piece - 1, 0)
    pieces += 16 * piece
    for j in range(4):
        value = pieces[j] + d * (pieces[4 + j] + d * (pieces[8 + j] + d * pieces[12 + j]))
        values[j] = value if fabs(value) > 1e-13 else 0  # a point on a knot must not reach past it by rounding
    return min(max(piece - 1, 0), intervals - 1)


cdef inline double slope_at(const double* pieces, Py_ssize_t intervals, double t, const double* live) noexcept nogil:
    """Return the slope of the spline whose live terms at t have these coefficients."""
    cdef Py_ssize_t j, piece = find_piece(intervals, t)
    cdef double slope = 0, d = t - max(piece - 1, 0)
    pieces += 16 * piece
    for j in range(4):
        slope += live[j] * (pieces[4 + j] + d * (2 * pieces[8 + j] + 3 * d * pieces[12 + j]))
    return slope
