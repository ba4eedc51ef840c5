# The Chebyshev nodes of one box of sorted points, and the weights that interpolate between the two.

from libc.float cimport DBL_EPSILON
from libc.math cimport M_PI, cos, fabs
from libc.string cimport memcpy

cdef enum:
    BOX_POINTS = 256
    WIDEST_BOX = 9  # in bandwidths
    BOX_NODES = 56  # the widest box needs 49, and one more for each power of the distance
    MOST_POWERS = 4


cdef inline Py_ssize_t nodes_needed(double width, Py_ssize_t powers, Py_ssize_t most) noexcept nogil:
    """With p nodes over `width` bandwidths, a Gaussian's interpolant errs by under (width / 4)^p / sqrt(p!).

    Return the p at which that is 1e-14 of the peak.
    """
    cdef Py_ssize_t count = 1
    cdef double ratio = width * width / 16, power = ratio, allowed = 1e-14 * 1e-14
    while power > allowed and count < most:
        count += 1
        power *= ratio
        allowed *= count
    return count + powers - 1


cdef inline Py_ssize_t place_nodes(
    const double* points, Py_ssize_t* count, double bandwidth, Py_ssize_t powers, double* nodes
) noexcept nogil:
    """Write the nodes of a box and return their number. This may lower `count`, the number of its points."""
    cdef double low = points[0], width = points[count[0] - 1] - low, cosine, last, twice_step
    cdef Py_ssize_t k, needed = nodes_needed(width / bandwidth, powers, min(count[0], BOX_NODES - MOST_POWERS))
    if width <= 4 * needed * needed * DBL_EPSILON * fabs(low):
        # Nodes this close would round to the same number, so the box keeps only the ties of its first point.
        while count[0] > 1 and points[count[0] - 1] != low:
            count[0] -= 1
        nodes[0] = low
        return 1
    if count[0] < 2 * needed:
        memcpy(nodes, points, count[0] * sizeof(double))
        return count[0]
    cosine = last = cos(M_PI / 2 / needed)
    twice_step = 4 * cosine * cosine - 2
    for k in range(needed):
        nodes[k] = low + width * (0.5 - 0.5 * cosine)
        cosine, last = twice_step * cosine - last, cosine
    return needed


cdef inline void tabulate_lagrange(
    const double* nodes, Py_ssize_t size, const double* points, Py_ssize_t count, double* out
) noexcept nogil:
    """out[k * BOX_POINTS + i] is the polynomial that is 1 at node k and 0 at the others, at point i."""
    cdef double later[BOX_POINTS]
    cdef double peaks[BOX_NODES]
    cdef double unit = 1 / (nodes[size - 1] - nodes[0]) if size > 1 else 1.0, node, height
    cdef double* row
    cdef Py_ssize_t i, k
    for k in range(size):
        peaks[k] = 1.0
    for i in range(count):
        out[i] = later[i] = 1.0
    for k in range(size):
        node, row = nodes[k], out + k * BOX_POINTS
        for i in range(size):
            peaks[i] *= 1.0 if i == k else (nodes[i] - node) * unit
        for i in range(count if k + 1 < size else 0):
            row[BOX_POINTS + i] = row[i] * ((points[i] - node) * unit)
    for k in range(size - 1, -1, -1):
        node, row, height = nodes[k], out + k * BOX_POINTS, 1 / peaks[k]
        for i in range(count):
            row[i] *= later[i] * height
            later[i] *= (points[i] - node) * unit
