"""Boxes of sorted points on a line. For a Gaussian kernel, a few Chebyshev nodes stand in for a box's many points."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memcpy

from line_nodes cimport BOX_NODES, BOX_POINTS, place_nodes, tabulate_lagrange
from matrices cimport Operand, multiply

import numpy as np

cdef double BOX_WIDTH = 4.0  # in the kernel's unit, which is at most a bandwidth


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
