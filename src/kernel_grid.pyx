"""Single passes over unsorted points, which fall into boxes of one width. Within a box, u runs from -1 to 1."""

from libc.float cimport DBL_EPSILON
from libc.stdint cimport int64_t

cdef enum:
    TERMS = 8  # one vector register
    TILE = 256

POWERS = TERMS

# 1 where the bit of that value is set in the lane's number, so that u^lane is a product of three factors.
cdef double[TERMS] HAS_1 = [0, 1, 0, 1, 0, 1, 0, 1]
cdef double[TERMS] HAS_2 = [0, 0, 1, 1, 0, 0, 1, 1]
cdef double[TERMS] HAS_4 = [0, 0, 0, 0, 1, 1, 1, 1]


cdef inline Py_ssize_t locate(
    const double[::1] points, Py_ssize_t first, double start, double width, Py_ssize_t count, int* boxes, double* u
) noexcept nogil:
    """Find the boxes of a tile of points, and return its size. Points off the grid go to the first or last box."""
    cdef Py_ssize_t i, size = min(<Py_ssize_t>TILE, points.shape[0] - first)
    cdef const double* x = &points[first]
    cdef double place, per_width = 1 / width, last = count * (1 - DBL_EPSILON)
    for i in range(size):
        place = (x[i] - start) * per_width
        place = place if place > 0.0 else 0.0
        place = place if place < last else last
        boxes[i] = <int>place
        u[i] = 2 * (place - boxes[i]) - 1
    return size


def add_moments(
    const double[::1] points, const double[::1] y, double centre, const double[::1] weight, double start, double width,
    double[:, :, ::1] moments,
):
    """Add w u^k to moments[box, 0, k], and w (y − centre) u^k to moments[box, 1, k]. `weight` may be None."""
    cdef int boxes[TILE]
    cdef double u[TILE]
    cdef double without[3][TERMS]
    cdef double within[3][TERMS]
    cdef double first_power, second, fourth, w, gap, term
    cdef double* sums
    cdef bint is_weighted = weight is not None
    cdef Py_ssize_t first = 0, i, k
    for k in range(TERMS):
        within[0][k], within[1][k], within[2][k] = HAS_1[k], HAS_2[k], HAS_4[k]
        without[0][k], without[1][k], without[2][k] = 1 - HAS_1[k], 1 - HAS_2[k], 1 - HAS_4[k]
    with nogil:
        while first < points.shape[0]:
            for i in range(locate(points, first, start, width, moments.shape[0], boxes, u)):
                sums = &moments[0, 0, 0] + 2 * TERMS * <Py_ssize_t>boxes[i]
                w, gap = weight[first + i] if is_weighted else 1.0, y[first + i] - centre
                first_power = u[i]
                second = first_power * first_power
                fourth = second * second
                for k in range(TERMS):
                    term = w * (without[0][k] + within[0][k] * first_power) * (without[1][k] + within[1][k] * second)
                    term *= without[2][k] + within[2][k] * fourth
                    sums[k] += term
                    sums[TERMS + k] += term * gap
            first += TILE


def count_points(const double[::1] points, double start, double width, int64_t[::1] counts):
    cdef int boxes[TILE]
    cdef double u[TILE]
    cdef Py_ssize_t first = 0, i
    with nogil:
        while first < points.shape[0]:
            for i in range(locate(points, first, start, width, counts.shape[0], boxes, u)):
                counts[boxes[i]] += 1
            first += TILE


def evaluate(
    const double[::1] points, double start, double width, const int64_t[::1] slots, const double[:, ::1] polynomials,
    double[::1] out,
):
    """Evaluate the polynomial in u, in rising powers, that each box's slot names. Return how many values are NaN."""
    cdef int boxes[TILE]
    cdef double u[TILE]
    cdef const double* terms
    cdef double value
    cdef Py_ssize_t first = 0, i, k, missing = 0
    with nogil:
        while first < points.shape[0]:
            for i in range(locate(points, first, start, width, slots.shape[0], boxes, u)):
                terms = &polynomials[0, 0] + TERMS * slots[boxes[i]]
                value = terms[TERMS - 1]
                for k in range(TERMS - 2, -1, -1):
                    value = value * u[i] + terms[k]
                out[first + i] = value
                missing += value != value
            first += TILE
    return missing
