# Gaussian sums over sorted points on a line, each pair within reach taken directly.

from libc.math cimport fabs
from libc.string cimport memset

from matrices cimport Operand, multiply
from simd cimport vector_exp

cdef enum:
    TILE_TARGETS = 16
    TILE_SOURCES = 160
    REACH = 9  # in bandwidths; the kernel is 3e-18 there


cdef struct Kernel:
    double bandwidth, unit  # distances are raised to their powers in this unit
    int powers, columns


cdef inline Py_ssize_t count_below(const double* points, Py_ssize_t count, double limit, bint or_at) noexcept nogil:
    cdef Py_ssize_t first = 0, half
    while count > 0:
        half = count // 2
        if points[first + half] < limit or (or_at and points[first + half] == limit):
            first, count = first + half + 1, count - half - 1
        else:
            count = half
    return first


cdef inline void sum_tile(
    Kernel kernel, const double* targets, int size, const double* sources, int count, const double* charges,
    double keep, double* out,
) noexcept nogil:
    cdef double padded[TILE_TARGETS]
    cdef double values[TILE_SOURCES * TILE_TARGETS]
    cdef Operand weights = Operand(&values[0], TILE_TARGETS, True)
    cdef double distance, per_bandwidth = 1 / kernel.bandwidth, per_unit = 1 / kernel.unit
    cdef Py_ssize_t i, j, power
    for i in range(TILE_TARGETS):
        padded[i] = targets[min(i, size - 1)]
    for j in range(count):
        for i in range(TILE_TARGETS):
            distance = (sources[j] - padded[i]) * per_bandwidth
            values[j * TILE_TARGETS + i] = vector_exp(-0.5 * distance * distance) * (fabs(distance) <= REACH)
    for power in range(kernel.powers):
        for j in range(count if power else 0):
            for i in range(TILE_TARGETS):
                values[j * TILE_TARGETS + i] *= (sources[j] - padded[i]) * per_unit
        multiply(
            size, count, kernel.columns, weights, Operand(charges, kernel.columns, False), keep,
            out + power * kernel.columns, kernel.powers * kernel.columns,
        )


cdef inline void sum_banded(
    Kernel kernel, const double* targets, Py_ssize_t target_count, const double* sources, Py_ssize_t source_count,
    const double* charges, double* out,
) noexcept nogil:
    cdef double reach = REACH * kernel.bandwidth
    cdef Py_ssize_t size, start, first, end, width = kernel.powers * kernel.columns
    while target_count > 0:
        start = first = count_below(sources, source_count, targets[0] - reach, False)
        # A tile ends early if its targets are so far apart that they would share few sources.
        end = count_below(sources, source_count, targets[0] + reach, True) + 4 * TILE_TARGETS
        size = min(<Py_ssize_t>TILE_TARGETS, target_count)
        if end < source_count:
            size = max(1, count_below(targets, size, sources[end] - reach, True))
        end = count_below(sources, source_count, targets[size - 1] + reach, True)
        if end <= first:
            memset(out, 0, size * width * sizeof(double))
        while first < end:
            sum_tile(
                kernel, targets, <int>size, sources + first, <int>min(<Py_ssize_t>TILE_SOURCES, end - first),
                charges + first * kernel.columns, first > start, out,
            )
            first += TILE_SOURCES
        targets += size
        target_count -= size
        out += size * width


cdef inline void fill_floors(
    const double[::1] targets, const double[::1] sources, const double[:] weight, double reach, double share,
    double* out,
) noexcept nogil:
    """Write a share of the weight within `reach` of each target, rounded up so far that its square does not vanish."""
    cdef Py_ssize_t i, first = 0, end = 0
    cdef double entered = 0.0, left = 0.0
    for i in range(targets.shape[0]):
        while end < sources.shape[0] and sources[end] <= targets[i] + reach:
            entered += fabs(weight[end])
            end += 1
        while first < end and sources[first] < targets[i] - reach:
            left += fabs(weight[first])
            first += 1
        out[i] = share * (entered - left + 1e-12 * entered) + 1e-100
