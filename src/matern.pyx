"""Matérn kernels between points and landmarks. `src/evaluator/matern.c` is the twin for single points.

Coordinates are columns × points. The last `len(gaps)` columns hold level codes, and two levels lie `gaps` apart.
"""

from libc.math cimport fabs, sqrt

from simd cimport dot, vector_exp

cdef enum:
    TILE = 256  # the most landmarks at a time
    COORDINATES_IN_CACHE = 4096  # in the first-level one

cdef double KINK = 1e-12  # coordinates closer than this differ by rounding alone


cdef struct Kernel:
    const double* landmarks
    const double* gaps
    Py_ssize_t count, numbers, columns
    Py_ssize_t tile, tiles  # how many landmarks go together, and in how many lots
    bint is_smooth


cdef Kernel describe(const double[:, ::1] landmarks, const double[::1] gaps, bint is_smooth):
    cdef Kernel kernel
    kernel.columns, kernel.count, kernel.is_smooth = landmarks.shape[0], landmarks.shape[1], is_smooth
    kernel.numbers = kernel.columns - gaps.shape[0]
    kernel.tile = max(16, min(<Py_ssize_t>TILE, COORDINATES_IN_CACHE // (kernel.columns + 1) // 16 * 16))
    kernel.tiles = (kernel.count + kernel.tile - 1) // kernel.tile
    kernel.landmarks = kernel.gaps = NULL
    if landmarks.shape[0]:
        kernel.landmarks = &landmarks[0, 0]
    if gaps.shape[0]:
        kernel.gaps = &gaps[0]
    return kernel


cdef inline void evaluate_tile(
    const Kernel* kernel, const double[:, ::1] points, Py_ssize_t point, Py_ssize_t first, Py_ssize_t count,
    double* values, double* decays,
) noexcept nogil:
    """Write the kernel's values, and their exponential factors alone, at `count` landmarks from `first`."""
    cdef double radii[TILE]
    cdef double distances[TILE]
    cdef const double* column
    cdef double here, gap
    cdef Py_ssize_t i, j
    for i in range(count):
        radii[i] = distances[i] = 0.0
    for j in range(kernel.columns):
        column, here = kernel.landmarks + j * kernel.count + first, points[j, point]
        if j >= kernel.numbers:
            gap = kernel.gaps[j - kernel.numbers]
            for i in range(count):
                distances[i] += gap if column[i] != here else 0.0
        elif kernel.is_smooth:
            for i in range(count):
                radii[i] += (column[i] - here) * (column[i] - here)
        else:
            for i in range(count):
                distances[i] += fabs(column[i] - here)
    if kernel.is_smooth:
        for i in range(count):
            radii[i] = sqrt(radii[i])
    for i in range(count):
        # Past 100 the kernel is nothing, and products of smaller values would be slow subnormal numbers.
        distances[i] = vector_exp(-min(distances[i] + radii[i], 100.0))
    for i in range(count):
        decays[i] = distances[i]
        values[i] = distances[i] * (1.0 + radii[i])


def matrix(
    const double[:, ::1] points, const double[:, ::1] landmarks, const double[::1] gaps, bint is_smooth,
    double[:, ::1] out,
):
    """Fill points × landmarks."""
    cdef Kernel kernel = describe(landmarks, gaps, is_smooth)
    cdef double decays[TILE]
    cdef Py_ssize_t tile, first, count, point
    with nogil:
        for tile in range(kernel.tiles):
            first, count = tile * kernel.tile, min(kernel.tile, kernel.count - tile * kernel.tile)
            for point in range(points.shape[1]):
                evaluate_tile(&kernel, points, point, first, count, &out[point, first], decays)


def sums(
    const double[:, ::1] points, const double[:, ::1] landmarks, const double[::1] gaps, bint is_smooth,
    const double[::1] coefficients, double[::1] out,
):
    """Add the kernel's sum over the landmarks to `out` at each point."""
    cdef Kernel kernel = describe(landmarks, gaps, is_smooth)
    cdef double values[TILE]
    cdef double decays[TILE]
    cdef Py_ssize_t tile, first, count, point
    with nogil:
        for tile in range(kernel.tiles):
            first, count = tile * kernel.tile, min(kernel.tile, kernel.count - tile * kernel.tile)
            for point in range(points.shape[1]):
                evaluate_tile(&kernel, points, point, first, count, values, decays)
                out[point] += dot(values, &coefficients[first], count)


def slopes(
    const double[:, ::1] points, const double[:, ::1] landmarks, const double[::1] gaps, bint is_smooth,
    const double[::1] coefficients, double[:, ::1] out,
):
    """Add the derivatives of `sums` to `out`, which is numeric columns × points. A kink gets the mean of both sides."""
    cdef Kernel kernel = describe(landmarks, gaps, is_smooth)
    cdef double values[TILE]
    cdef double decays[TILE]
    cdef const double* column
    cdef double here
    cdef Py_ssize_t tile, first, count, point, i, j
    with nogil:
        for tile in range(kernel.tiles):
            first, count = tile * kernel.tile, min(kernel.tile, kernel.count - tile * kernel.tile)
            for point in range(points.shape[1]):
                evaluate_tile(&kernel, points, point, first, count, values, decays)
                for i in range(count):
                    decays[i] *= coefficients[first + i]
                for j in range(kernel.numbers):
                    column, here = &landmarks[j, first], points[j, point]
                    if is_smooth:
                        for i in range(count):
                            values[i] = column[i] - here
                    else:
                        for i in range(count):
                            values[i] = (1.0 if column[i] > here + KINK else -1.0 if column[i] < here - KINK else 0.0)
                    out[j, point] += dot(values, decays, count)


def scale_derivatives(
    const double[:, ::1] points, const double[::1] gaps, bint is_smooth, const double[:, ::1] inverse,
    const double[::1] solution, double[:, ::1] products, double[::1] traces,
):
    """Differentiate the points' own kernel matrix in the log of each column's scale.

    For each derivative D, add D @ solution to a row of `products`, and the trace of D @ inverse to `traces`.
    Only the lower triangle of `inverse` is read.
    """
    cdef Kernel kernel = describe(points, gaps, is_smooth)
    cdef double values[TILE]
    cdef double decays[TILE]
    cdef double changes[TILE]
    cdef const double* column
    cdef double* product
    cdef double here, gap, own
    cdef Py_ssize_t tile, first, count, point, i, j
    with nogil:
        for point in range(kernel.count):
            own = solution[point]
            for tile in range((point + TILE - 1) // TILE):
                first = tile * TILE
                count = min(TILE, point - first)
                evaluate_tile(&kernel, points, point, first, count, values, decays)
                for j in range(kernel.columns):
                    column, here, product = &points[j, first], points[j, point], &products[j, first]
                    if j >= kernel.numbers:
                        gap = gaps[j - kernel.numbers]
                        for i in range(count):
                            changes[i] = -values[i] * (gap if column[i] != here else 0.0)
                    elif is_smooth:
                        for i in range(count):
                            changes[i] = -decays[i] * (column[i] - here) * (column[i] - here)
                    else:
                        for i in range(count):
                            changes[i] = -decays[i] * fabs(column[i] - here)
                    for i in range(count):
                        product[i] += changes[i] * own
                    products[j, point] += dot(changes, &solution[first], count)
                    traces[j] += 2.0 * dot(changes, &inverse[point, first], count)
