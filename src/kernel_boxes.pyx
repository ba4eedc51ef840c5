"""Boxes of sorted points on a line. For a Gaussian kernel, a few Chebyshev nodes stand in for a box's many points."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.float cimport DBL_EPSILON
from libc.math cimport M_PI, cos, fabs
from libc.string cimport memcpy

from matrices cimport Operand, multiply

import numpy as np

cdef enum:
    BOX_POINTS = 256
    BOX_NODES = 32  # the widest box needs 26, and one more for each power of the distance
    MOST_POWERS = 4

cdef double BOX_WIDTH = 4.0  # in the kernel's unit, which is at most a bandwidth
cdef double INTERPOLATION_ERROR = 1e-14  # as a share of the kernel's peak


cdef inline Py_ssize_t nodes_needed(double width, Py_ssize_t powers, Py_ssize_t most) noexcept nogil:
    """With p nodes over `width` bandwidths, a Gaussian's interpolant errs by under (width / 4)^p / sqrt(p!)."""
    cdef Py_ssize_t count = 1
    cdef double ratio = width * width / 16, power = ratio, allowed = INTERPOLATION_ERROR * INTERPOLATION_ERROR
    while power > allowed and count < most:
        count += 1
        power *= ratio
        allowed *= count
    return count + powers - 1


cdef Py_ssize_t place_nodes(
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
    if 2 * count[0] < 5 * needed:
        memcpy(nodes, points, count[0] * sizeof(double))
        return count[0]
    cosine = last = cos(M_PI / 2 / needed)
    twice_step = 4 * cosine * cosine - 2
    for k in range(needed):
        nodes[k] = low + width * (0.5 - 0.5 * cosine)
        cosine, last = twice_step * cosine - last, cosine
    return needed


cdef void tabulate_lagrange(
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


cdef struct Start:
    Py_ssize_t point, node


def find_boxes(const double[::1] points, double bandwidth, double unit, Py_ssize_t powers, double least_gain):
    """Return the boxes of the points, or None if the nodes would not be fewer by `least_gain`."""
    cdef Boxes boxes = Boxes.__new__(Boxes, points.shape[0])
    boxes.points = points
    with nogil:
        boxes.place(bandwidth, unit, powers)
    cdef Py_ssize_t used = boxes.starts[boxes.count].node
    if points.shape[0] - used < least_gain:
        return None
    boxes.nodes = np.empty(used)
    cdef double[::1] nodes = boxes.nodes
    memcpy(&nodes[0], boxes.places, used * sizeof(double))
    return boxes


@cython.final
cdef class Boxes:
    """Runs of neighbouring points, each with its nodes. The points of a sparse run are their own nodes."""

    cdef const double[::1] points
    cdef double* places  # of the nodes
    cdef Start* starts  # of each box, and of one past the last
    cdef Py_ssize_t count
    cdef readonly object nodes

    def __cinit__(self, Py_ssize_t points):
        self.places = <double*>PyMem_Malloc(points * sizeof(double))
        self.starts = <Start*>PyMem_Malloc((points + 1) * sizeof(Start))
        if self.places == NULL or self.starts == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.places)
        PyMem_Free(self.starts)

    cdef void place(self, double bandwidth, double unit, Py_ssize_t powers) noexcept nogil:
        cdef Py_ssize_t first = 0, used = 0, size, most
        while first < self.points.shape[0]:
            self.starts[self.count] = Start(first, used)
            size, most = 1, min(<Py_ssize_t>BOX_POINTS, self.points.shape[0] - first)
            while size < most and self.points[first + size] - self.points[first] <= BOX_WIDTH * unit:
                size += 1
            used += place_nodes(&self.points[first], &size, bandwidth, powers, self.places + used)
            first += size
            self.count += 1
        self.starts[self.count] = Start(first, used)

    def runs(self, Py_ssize_t size):
        """Return the boxes in runs of about `size` points: each run's first box, and the slice of its points."""
        cdef Py_ssize_t box, first = 0
        runs = []
        for box in range(1, self.count + 1):
            if box == self.count or self.starts[box + 1].point - self.starts[first].point > size:
                runs.append((first, slice(self.starts[first].point, self.starts[box].point)))
                first = box
        return runs

    def gather(self, Py_ssize_t box, const double[:, ::1] at_points, double[:, ::1] at_nodes):
        """Move the charges of a run's points to their nodes, in such a way that smooth sums do not change."""
        self.transfer(box, <double*>&at_points[0, 0], at_points.shape[0], &at_nodes[0, 0], at_nodes.shape[1], True)

    def spread(self, Py_ssize_t box, const double[:, ::1] at_nodes, double[:, ::1] at_points):
        """Interpolate from the nodes to a run's points."""
        self.transfer(box, &at_points[0, 0], at_points.shape[0], <double*>&at_nodes[0, 0], at_nodes.shape[1], False)

    cdef void transfer(
        self, Py_ssize_t box, double* at_points, Py_ssize_t total, double* at_all_nodes, int columns, bint to_nodes
    ) noexcept:
        cdef double basis[BOX_NODES * BOX_POINTS]
        cdef Operand weights = Operand(&basis[0], BOX_POINTS, not to_nodes)
        cdef double* at_nodes
        cdef Py_ssize_t first, node
        cdef int count, size
        with nogil:
            while total > 0:
                first, node = self.starts[box].point, self.starts[box].node
                count, size = <int>(self.starts[box + 1].point - first), <int>(self.starts[box + 1].node - node)
                at_nodes = at_all_nodes + node * columns
                if size < count:
                    tabulate_lagrange(self.places + node, size, &self.points[first], count, basis)
                if size < count and to_nodes:
                    multiply(size, count, columns, weights, Operand(at_points, columns, False), 0.0, at_nodes, columns)
                elif size < count:
                    multiply(count, size, columns, weights, Operand(at_nodes, columns, False), 0.0, at_points, columns)
                elif to_nodes:
                    memcpy(at_nodes, at_points, count * columns * sizeof(double))
                else:
                    memcpy(at_points, at_nodes, count * columns * sizeof(double))
                at_points += count * columns
                total -= count
                box += 1
