# One row's residuals under all masks: from its kernel sums, or from its neighbours. See `kernel_splits.pyx`.

from libc.math cimport NAN

cdef enum:
    MOST_SUMS = 5
    NEIGHBOURS = 24
    MOST_NEIGHBOURS = 4 * NEIGHBOURS  # for the few cells that those leave
    MENDED_CELLS = 128  # at a time


cdef inline double local_fit(bint is_linear, const double* sums, double floor) noexcept nogil:
    cdef double w = sums[0], wy = sums[1]
    if not is_linear:
        return wy / w if w > floor else NAN
    cdef double wd = sums[2], wyd = sums[3], wdd = sums[4], determinant = w * wdd - wd * wd
    return (wdd * wy - wd * wyd) / determinant if (w > floor) & (determinant > floor * (w + wdd)) else NAN


cdef struct Row:
    const double* sums
    const double* mask
    Py_ssize_t stride, cells
    double y, floor, flips_at
    double totals[MOST_SUMS]
    double own[MOST_SUMS]


cdef inline Py_ssize_t row_residuals(bint is_linear, Row row, double* out) noexcept nogil:
    cdef double sums[MOST_SUMS]
    cdef double given, trains, residual
    cdef bint is_flipped
    cdef Py_ssize_t cell, k, missing = 0
    for cell in range(row.cells):
        is_flipped = row.mask[cell] == row.flips_at
        trains = 1 - row.mask[cell] if is_flipped else row.mask[cell]
        for k in range(MOST_SUMS if is_linear else 2):
            given = row.sums[k * row.stride + cell]
            sums[k] = (row.totals[k] - given if is_flipped else given) - trains * row.own[k]
        residual = row.y - local_fit(is_linear, sums, row.floor)
        out[cell] = residual
        missing += residual != residual
    return missing


cdef struct Neighbours:
    double weight[MOST_NEIGHBOURS]
    double weighted_y[MOST_NEIGHBOURS]
    const double* masks[MOST_NEIGHBOURS]
    Py_ssize_t count
    double least_sum  # below which the other rows could matter


cdef inline void mend_each(const Neighbours* near, const Row* row, double* out) noexcept nogil:
    """Redo each NaN, with no subtraction."""
    cdef double trains, w, wy, training
    cdef double[2] choices = [0, 1]  # an index in place of a branch, which random splits would mispredict
    cdef Py_ssize_t cell, j
    for cell in range(row.cells):
        if out[cell] == out[cell]:
            continue
        w, wy, training = 0.0, 0.0, row.mask[cell] != row.flips_at
        for j in range(near.count):
            trains = choices[near.masks[j][cell] == training]
            w += trains * near.weight[j]
            wy += trains * near.weighted_y[j]
        out[cell] = row.y - wy / w if w > near.least_sum else NAN


cdef inline void mend_cells(
    const Neighbours* near, const Row* row, Py_ssize_t first, Py_ssize_t count, double* out
) noexcept nogil:
    """The same for up to `MENDED_CELLS` cells, across the vector lanes."""
    cdef double training[MENDED_CELLS]  # the mask's value on the rows that train
    cdef double w[MENDED_CELLS]
    cdef double wy[MENDED_CELLS]
    cdef double given, residual, weight, weighted_y, y = row.y, least_sum = near.least_sum
    cdef const double* mask = row.mask + first
    cdef Py_ssize_t i, j
    for i in range(count):
        training[i], w[i], wy[i] = 0.0 if mask[i] == row.flips_at else 1.0, 0.0, 0.0
    for j in range(near.count):
        mask, weight, weighted_y = near.masks[j] + first, near.weight[j], near.weighted_y[j]
        for i in range(count if weight else 0):
            w[i] += weight if mask[i] == training[i] else 0.0
            wy[i] += weighted_y if mask[i] == training[i] else 0.0
    for i in range(count):
        given, residual = out[first + i], y - wy[i] / w[i]
        residual = residual if w[i] > least_sum else NAN
        out[first + i] = given if given == given else residual
