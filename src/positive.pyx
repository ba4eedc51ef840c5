"""LAPACK on positive definite matrices, in place and without the GIL.

Matrices are C-ordered, and only their lower triangles are read.
"""

from scipy.linalg.cython_blas cimport dsyrk, dtrmm, dtrsv
from scipy.linalg.cython_lapack cimport dlauum, dpotrf, dtrtri


def factor(double[:, ::1] matrix):
    """Replace A by L, where A = L Lᵀ, with zeros above the diagonal. Return whether A was positive definite."""
    cdef int size = matrix.shape[0], info, i, j
    with nogil:
        dpotrf("U", &size, &matrix[0, 0], &size, &info)
        for i in range(size):
            for j in range(i + 1, size):
                matrix[i, j] = 0.0
    return info == 0


def solve(const double[:, ::1] lower, double[::1] vector):
    """Replace b by (L Lᵀ)⁻¹ b."""
    cdef int size = lower.shape[0], one = 1
    with nogil:
        dtrsv("U", "T", "N", &size, <double*>&lower[0, 0], &size, &vector[0], &one)
        dtrsv("U", "N", "N", &size, <double*>&lower[0, 0], &size, &vector[0], &one)


cdef void invert_block(double* block, int size, int stride) noexcept nogil:
    """By halves, which leaves most of the work to matrix products. OpenBLAS's own routine is up to 4 times slower."""
    cdef int first = size // 16 * 8, second = size - first, info
    cdef double* below = block + <Py_ssize_t>first * stride
    cdef double one = 1.0, minus_one = -1.0
    if size <= 32:
        dtrtri("U", "N", &size, block, &stride, &info)
        return
    invert_block(block, first, stride)
    invert_block(below + first, second, stride)
    dtrmm("L", "U", "N", "N", &first, &second, &minus_one, block, &stride, below, &stride)
    dtrmm("R", "U", "N", "N", &first, &second, &one, below + first, &stride, below, &stride)


def invert(double[:, ::1] lower):
    """Replace L by L⁻¹."""
    with nogil:
        invert_block(&lower[0, 0], lower.shape[0], lower.shape[0])


def square(double[:, ::1] lower):
    """Replace L by Lᵀ L."""
    cdef int size = lower.shape[0], info
    with nogil:
        dlauum("U", &size, &lower[0, 0], &size, &info)


def multiply(const double[:, ::1] lower, double[:, ::1] matrix):
    """Replace B by L B."""
    cdef int size = lower.shape[0], width = matrix.shape[1]
    cdef double one = 1.0
    with nogil:
        dtrmm("R", "U", "N", "N", &width, &size, &one, <double*>&lower[0, 0], &size, &matrix[0, 0], &width)


def add_square(const double[:, ::1] matrix, double[:, ::1] total):
    """Add B Bᵀ to `total`."""
    cdef int size = matrix.shape[0], width = matrix.shape[1]
    cdef double one = 1.0
    with nogil:
        dsyrk("U", "T", &size, &width, &one, <double*>&matrix[0, 0], &width, &one, &total[0, 0], &size)
