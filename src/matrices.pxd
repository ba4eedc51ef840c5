# BLAS on C-ordered matrices. A stride is the distance between two rows.

from scipy.linalg.cython_blas cimport dgemm, dsyrk

cdef enum:
    # OpenBLAS has kernels for small products that copy nothing. They make a whole Gram matrix sooner than its
    # `dsyrk` makes half of one.
    SMALL_GRAM = 34
    SMALL_INNER = 512


cdef struct Operand:
    const double* values
    int stride
    bint is_turned  # whether it stands for its transpose


cdef inline void multiply(
    int rows, int inner, int columns, Operand left, Operand right, double keep, double* out, int out_stride
) noexcept nogil:
    """out = keep * out + left @ right."""
    cdef char left_way = b"T" if left.is_turned else b"N", right_way = b"T" if right.is_turned else b"N"
    cdef double one = 1.0
    dgemm(
        &right_way, &left_way, &columns, &rows, &inner, &one, <double*>right.values, &right.stride,
        <double*>left.values, &left.stride, &keep, out, &out_stride,
    )


cdef inline void add_gram(int size, int inner, Operand matrix, double* out) noexcept nogil:
    """Add matrix @ matrix.T to the lower triangle of `out`. The upper one may change too."""
    cdef char way = b"N" if matrix.is_turned else b"T"
    cdef double one = 1.0
    cdef Operand turned
    if size > SMALL_GRAM:
        dsyrk("U", &way, &size, &inner, &one, <double*>matrix.values, &matrix.stride, &one, out, &size)
        return
    while inner > 0:
        turned = Operand(matrix.values, matrix.stride, not matrix.is_turned)
        multiply(size, min(inner, <int>SMALL_INNER), size, matrix, turned, 1.0, out, size)
        matrix.values += SMALL_INNER * (<Py_ssize_t>matrix.stride if matrix.is_turned else 1)
        inner -= SMALL_INNER
