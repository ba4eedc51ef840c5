"""Matrices that start on a cache line. NumPy's need not, and vector loops over them then take a third longer."""

from libc.stdint cimport uintptr_t

import numpy as np

cdef enum:
    LINE = 8  # in doubles

DOUBLES_PER_LINE = LINE


def empty(Py_ssize_t rows, Py_ssize_t columns):
    spare = np.empty(rows * columns + LINE)
    cdef double[::1] view = spare
    cdef Py_ssize_t skipped = -(<uintptr_t>&view[0] // sizeof(double)) % LINE
    return spare[skipped:skipped + rows * columns].reshape(rows, columns)


cdef class Scratch:
    """Gives out matrices that each overwrite the last, so that they stay in cache."""

    cdef object matrix
    cdef Py_ssize_t rows, columns

    def empty(self, Py_ssize_t rows, Py_ssize_t columns):
        if self.matrix is None or rows > self.rows or columns != self.columns:
            self.matrix = None
            self.matrix, self.rows, self.columns = empty(rows, columns), rows, columns
        return self.matrix if rows == self.rows else self.matrix[:rows]
