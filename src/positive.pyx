"""LAPACK on positive definite matrices, in place and without the GIL, which SciPy's own wrappers hold.

Matrices are C-ordered, and only their lower triangles are read and written.
"""

from scipy.linalg.cython_blas cimport dsyrk, dtrmm, dtrsv
from scipy.linalg.cython_lapack cimport dlauum, dpotrf, dtrtri


def factor(double[:, ::1] matrix):
    """Replace A by L, where A = L Lᵀ. Return whether A was positive definite."""
    cdef int size = matrix.shape[0], info
    with nogil:
        dpotrf("U", &size, &matrix[0, 0], &size, &info)
    return info == 0


def solve(const double[:, ::1] lower, double[::1] vector):
    """Replace b by (L Lᵀ)⁻¹ b."""
    cdef int size = lower.shape[0], one = 1
    with nogil:
        dtrsv("U", "T", "N", &size, <double*>&lower[0, 0], &size, &vector[0], &one)
        dtrsv("U", "N", "N", &size, <double*>&lower[0, 0], &size, &vector[0], &one)


def invert(double[:, ::1] lower):
    """Replace L by L⁻¹."""
    cdef int size = lower.shape[0], info
    with nogil:
        dtrtri("U", "N", &size, &lower[0, 0], &size, &info)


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
