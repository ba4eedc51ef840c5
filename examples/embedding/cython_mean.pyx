# cython: boundscheck=False
"""Calls a fitted model from a Cython loop, without the GIL.

    include=$(python -P -c "import armfast; print(armfast.get_include())")
    cython -3 -I "$include" cython_mean.pyx
    cc -shared -fPIC -O2 -I"$include" $(python3-config --includes) cython_mean.c -o cython_mean.so
"""

from libc.stdint cimport uintptr_t

from armfast cimport armfast_function


def mean_value(compiled, const double[:, ::1] points):
    """Return the mean of `model.compiled()` over the rows of `points`."""
    cdef armfast_function f = <armfast_function><uintptr_t>compiled.function
    cdef void* data = <void*><uintptr_t>compiled.data
    cdef double total = 0
    cdef Py_ssize_t row
    if points.shape[1] != len(compiled.names):
        raise ValueError("A point needs one value for each column.")
    with nogil:
        for row in range(points.shape[0]):
            total += f(&points[row, 0], data)
    return total / points.shape[0]
