"""Matrix products by SciPy's BLAS. Each factor is C-ordered, and may stand for its transpose."""

from matrices cimport Operand, add_gram, multiply


cdef Operand operand(const double[:, ::1] matrix, bint turn) noexcept:
    return Operand(&matrix[0, 0], <int>matrix.shape[1], turn)


def product(const double[:, ::1] left, bint turn_left, const double[:, ::1] right, bint turn_right, double[:, ::1] out):
    cdef int rows = out.shape[0], columns = out.shape[1], inner = left.shape[0 if turn_left else 1]
    cdef Operand first = operand(left, turn_left), second = operand(right, turn_right)
    with nogil:
        multiply(rows, inner, columns, first, second, 0.0, &out[0, 0], columns)


def gram(const double[:, ::1] matrix, bint turn, double[:, ::1] out):
    """Add matrix @ matrix.T to `out`, which is symmetric."""
    cdef int size = out.shape[0], inner = matrix.shape[0 if turn else 1], i, j
    cdef Operand given = operand(matrix, turn)
    with nogil:
        add_gram(size, inner, given, &out[0, 0])
        for i in range(size):
            for j in range(i + 1, size):
                out[i, j] = out[j, i]
