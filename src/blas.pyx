"""Matrix products by SciPy's BLAS. Each factor is C-ordered, and may stand for its transpose."""

from scipy.linalg.cython_blas cimport dgemm, dsyrk


def product(const double[:, ::1] left, bint turn_left, const double[:, ::1] right, bint turn_right, double[:, ::1] out):
    cdef int rows = out.shape[0], columns = out.shape[1], inner = left.shape[0 if turn_left else 1]
    cdef int left_stride = left.shape[1], right_stride = right.shape[1]
    cdef char left_way = b"T" if turn_left else b"N", right_way = b"T" if turn_right else b"N"
    cdef double one = 1.0, zero = 0.0
    with nogil:
        dgemm(
            &right_way, &left_way, &columns, &rows, &inner, &one, <double*>&right[0, 0], &right_stride,
            <double*>&left[0, 0], &left_stride, &zero, &out[0, 0], &columns,
        )


def gram(const double[:, ::1] matrix, bint turn, double[:, ::1] out):
    cdef int size = out.shape[0], inner = matrix.shape[0 if turn else 1], stride = matrix.shape[1], i, j
    cdef char way = b"N" if turn else b"T"
    cdef double one = 1.0, zero = 0.0
    with nogil:
        dsyrk("U", &way, &size, &inner, &one, <double*>&matrix[0, 0], &stride, &zero, &out[0, 0], &size)
        for i in range(size):
            for j in range(i + 1, size):
                out[i, j] = out[j, i]
