# Cubic B-splines on the knots 0, 1, ..., intervals.
#
# `pieces[p, power, j]` is the polynomial of the jth of the four terms that are alive on piece p. Piece 0 lies below
# the first knot, and the last piece above the last.


cdef struct Place:
    Py_ssize_t piece, first_term
    double distance  # from the knot that the piece's polynomials start at


cdef inline Place locate(Py_ssize_t intervals, double t) noexcept nogil:
    cdef Py_ssize_t below
    if 0 <= t < intervals:
        below = <Py_ssize_t>t
        return Place(below + 1, below, t - below)
    return Place(0, 0, t) if t < 0 else Place(intervals + 1, intervals - 1, t - intervals)


cdef inline double cubic_at(const double* powers, Py_ssize_t stride, double d) noexcept nogil:
    return powers[0] + d * (powers[stride] + d * (powers[2 * stride] + d * powers[3 * stride]))


cdef inline void evaluate(const double* pieces, Place place, double* values) noexcept nogil:
    """Fill the values of the four live terms."""
    cdef Py_ssize_t j
    for j in range(4):
        values[j] = cubic_at(pieces + 16 * place.piece + j, 4, place.distance)
