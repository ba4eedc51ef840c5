"""From kernel sums to estimates and residuals, for many splits at once.

The sums at one point are those of w, w y, w d, w y d and w d², where d is the distance; a local mean has the first two.
Where rounding could spoil a result, it is NaN. `floors` give the weight below which that is so at each point.

A *mask* is 1 on a split's training units. A pair of complementary splits shares one: the cells at which it equals
`flips_at` belong to the second split, whose sums are those of a last mask, of all rows, less the first split's.
With an odd number of rows, a pair may have one *spare* row, which neither split trains on. Its mask is −1.
"""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int64_t

from simd cimport count_missing, vector_exp

import numpy as np

cdef enum:
    MOST_SUMS = 5
    NEIGHBOURS = 24
    MOST_NEIGHBOURS = 4 * NEIGHBOURS  # for the few cells that those leave
    MENDED_CELLS = 128  # at a time
    FEW_IN = 10  # NaN in under one of so many cells is mended sooner one by one

# Kernel values lie between these, so that their product with any y is a normal number.
cdef double LOWEST_EXPONENT = -450.0
cdef double HIGHEST_EXPONENT = 400.0


cdef inline double local_fit(bint is_linear, const double* sums, double floor) noexcept nogil:
    cdef double w = sums[0], wy = sums[1]
    if not is_linear:
        return wy / w if w > floor else NAN
    cdef double wd = sums[2], wyd = sums[3], wdd = sums[4], determinant = w * wdd - wd * wd
    return (wdd * wy - wd * wyd) / determinant if (w > floor) & (determinant > floor * (w + wdd)) else NAN


def estimate(const double[:, ::1] sums, bint is_linear, const double[::1] floors, double[::1] out):
    """Fit each row of sums, and return how many results are NaN."""
    cdef Py_ssize_t i, missing = 0
    with nogil:
        for i in range(out.shape[0]):
            out[i] = local_fit(is_linear, &sums[i, 0], floors[i])
            missing += out[i] != out[i]
    return missing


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


@cython.final
cdef class Spares:
    """The spare row of each pair, for local means on a line.

    One kernel value for each cell serves twice: it takes the spare out of the second split's sums at the cell's row,
    and it adds that row to the sums at the spare.
    """

    cdef const double[::1] x, y, weight
    cdef double[::1] kernel
    cdef double[:, ::1] corrected  # the sums at the current row
    cdef double[:, :, ::1] sums  # at the spares: the pair's two splits × (w, w y) × pairs
    cdef double least_sum

    def __cinit__(self, const double[::1] x, const double[::1] y, const double[::1] weight, double total_weight):
        self.x, self.y, self.weight, self.least_sum = x, y, weight, 1e11 * total_weight * vector_exp(LOWEST_EXPONENT)
        self.kernel, self.corrected = np.empty(x.shape[0]), np.empty((2, x.shape[0]))
        self.sums = np.zeros((2, 2, x.shape[0]))

    def take_residuals(self, double[::1] out):
        """Write the spare's residual in each split, once all rows have been seen, and start afresh."""
        cdef Py_ssize_t split
        cdef double w, wy
        for split in range(out.shape[0]):
            w, wy = self.sums[split % 2, 0, split // 2], self.sums[split % 2, 1, split // 2]
            out[split] = self.y[split // 2] - wy / w if w > self.least_sum else NAN
        self.sums[:, :, :] = 0.0

    cdef void see(self, Row* row, double x, double weight, double bandwidth) noexcept nogil:
        """Point the row at its corrected sums. It counts toward the spares' own sums on the side that flips at 1."""
        cdef double* kernel = &self.kernel[0]
        cdef double* w = &self.corrected[0, 0]
        cdef const double* places = &self.x[0]
        cdef const double* weights = &self.weight[0]
        cdef const double* y = &self.y[0]
        cdef const double* sums = row.sums
        cdef const double* mask = row.mask
        cdef double distance, share, per_bandwidth = 1 / bandwidth, flips_at = row.flips_at
        cdef Py_ssize_t pair, pairs = row.cells, stride = row.stride
        for pair in range(pairs):
            distance = (places[pair] - x) * per_bandwidth
            kernel[pair] = vector_exp(max(LOWEST_EXPONENT, -0.5 * distance * distance))
        # Two loops, as the compiler would not vectorise one that reads and writes so many arrays.
        for pair in range(pairs):
            share = kernel[pair] * weights[pair]
            w[pair] = share if mask[pair] == flips_at else 0.0
        for pair in range(pairs):
            w[pair], w[pairs + pair] = sums[pair] + w[pair], sums[stride + pair] + w[pair] * y[pair]
        row.sums, row.stride = w, pairs
        if flips_at == 1:
            add_where(mask, 1.0, kernel, weight, row.y, pairs, &self.sums[0, 0, 0])
            add_where(mask, 0.0, kernel, weight, row.y, pairs, &self.sums[1, 0, 0])


cdef inline void add_where(
    const double* mask, double training, const double* kernel, double weight, double y, Py_ssize_t count, double* sums
) noexcept nogil:
    cdef double share
    cdef Py_ssize_t i
    for i in range(count):
        share = kernel[i] * weight
        share = share if mask[i] == training else 0.0
        sums[i] += share
        sums[count + i] += share * y


@cython.final
cdef class MaskedRows:
    """Rows under masks. Each method works on a run of them from `first`, with one residual for each of their cells.

    `x` is the first column. `roles` are the masks, but for −1 where a split leaves a unit out.
    """

    cdef const double[::1] x, y, weight
    cdef const int64_t[::1] units
    cdef const double[:, ::1] masks, roles
    cdef double total_weight
    cdef Spares spares

    def __cinit__(
        self, const double[::1] x, const double[::1] y, const double[::1] weight, double total_weight,
        const int64_t[::1] units, const double[:, ::1] masks, const double[:, ::1] roles, Spares spares,
    ):
        self.x, self.y, self.weight, self.total_weight = x, y, weight, total_weight
        self.units, self.masks, self.roles, self.spares = units, masks, roles, spares

    def fill_charges(self, Py_ssize_t first, double[:, ::1] out):
        """Write each row's weight times its masks, and then its weighted y times them."""
        cdef Py_ssize_t i, k, count = self.masks.shape[1]
        cdef const double* mask
        cdef double* row
        cdef double w, wy
        with nogil:
            for i in range(out.shape[0]):
                mask, row, w = self.mask_of(first + i), &out[i, 0], self.weight[first + i]
                wy = w * self.y[first + i]
                for k in range(count):
                    row[k] = w if mask[k] == 1 else 0.0
                    row[count + k] = wy if mask[k] == 1 else 0.0

    def find_residuals(
        self, Py_ssize_t first, const double[:, :, :] sums, const double[::1] floors, const double[:, ::1] own_sums,
        double flips_at, double bandwidth, double[:, ::1] out,
    ):
        """Turn rows × sums × masks, whose last axis is contiguous, into residuals. Return how many are NaN.

        A row that trains is predicted without its `own_sums`. A `bandwidth` other than 0 says that these are local
        means on a line. Where its rows are sparse, only a few on each side count, so NaN is redone from those.
        """
        cdef Row row
        cdef Py_ssize_t i, k, in_row, missing = 0
        row.cells, row.flips_at = out.shape[1], flips_at
        with nogil:
            for i in range(out.shape[0]):
                row.sums, row.mask, row.y = &sums[i, 0, 0], self.mask_of(first + i), self.y[first + i]
                row.stride, row.floor = sums.strides[1] // sizeof(double), floors[i]
                for k in range(min(<Py_ssize_t>MOST_SUMS, sums.shape[1])):
                    row.totals[k] = sums[i, k, sums.shape[2] - 1]
                    row.own[k] = own_sums[i, k] if k < own_sums.shape[1] else 0.0
                if self.spares is not None:
                    self.spares.see(&row, self.x[first + i], self.weight[first + i], bandwidth)
                # A constant argument gives each degree a vector loop of its own.
                if sums.shape[1] > 2:
                    in_row = row_residuals(True, row, &out[i, 0])
                else:
                    in_row = row_residuals(False, row, &out[i, 0])
                missing += self.mend(first + i, bandwidth, &row, &out[i, 0]) if in_row and bandwidth else in_row
        return missing

    def add_squares(
        self, Py_ssize_t first, const double[:, ::1] residuals, double[:, :, ::1] totals, Py_ssize_t k,
        double[:, ::1] early,
    ):
        """Add each weighted square to totals[k, 0] where its role is 0, and to totals[k, 1] where it is 1.

        Each row's first residuals are copied to its row of `early`, unless that is None.
        """
        cdef Py_ssize_t i, cell, copied = 0 if early is None else early.shape[1]
        cdef const double* role
        cdef const double* row
        cdef double* at_zero = &totals[k, 0, 0]
        cdef double* at_one = &totals[k, 1, 0]
        cdef double w, square
        with nogil:
            for i in range(residuals.shape[0]):
                role, row, w = &self.roles[self.units[first + i], 0], &residuals[i, 0], self.weight[first + i]
                for cell in range(residuals.shape[1]):
                    square = w * row[cell] * row[cell]
                    at_zero[cell] += square if role[cell] == 0 else 0.0
                    at_one[cell] += square if role[cell] == 1 else 0.0
                for cell in range(copied):
                    early[first + i, cell] = row[cell]

    def unfold(
        self, Py_ssize_t first, const double[:, ::1] residuals, double flips_at, const int64_t[::1] order,
        double[:, ::1] out,
    ):
        """Copy each residual to its row in `order` and its split, which is one of a pair if `out` is twice as wide."""
        cdef Py_ssize_t i, cell, step = out.shape[1] // residuals.shape[1]
        cdef const double* mask
        cdef double* row
        with nogil:
            for i in range(residuals.shape[0]):
                mask, row = self.mask_of(first + i), &out[order[first + i], 0]
                for cell in range(residuals.shape[1]):
                    row[step * cell + (mask[cell] == flips_at)] = residuals[i, cell]

    cdef inline const double* mask_of(self, Py_ssize_t row) noexcept nogil:
        return &self.masks[self.units[row], 0]

    cdef Py_ssize_t mend(self, Py_ssize_t place, double bandwidth, const Row* row, double* out) noexcept nogil:
        """Redo a row's NaN from its neighbours, and return how many are left."""
        cdef Neighbours near
        cdef Py_ssize_t first = 0
        self.find_neighbours(place, bandwidth, NEIGHBOURS, &near)
        if FEW_IN * count_missing(out, row.cells) < row.cells:
            mend_each(&near, row, out)
        else:
            while first < row.cells:
                mend_cells(&near, row, first, min(<Py_ssize_t>MENDED_CELLS, row.cells - first), out)
                first += MENDED_CELLS
        if not count_missing(out, row.cells):
            return 0
        self.find_neighbours(place, bandwidth, MOST_NEIGHBOURS, &near)
        mend_each(&near, row, out)
        return count_missing(out, row.cells)

    cdef void find_neighbours(
        self, Py_ssize_t place, double bandwidth, Py_ssize_t most, Neighbours* near
    ) noexcept nogil:
        cdef Py_ssize_t j, rows = self.x.shape[0], count = min(most, rows)
        cdef Py_ssize_t start = max(0, min(place - count // 2, rows - count))
        cdef const double* x = &self.x[start]
        cdef double distance, beyond, centre = self.x[place], per_bandwidth = 1 / bandwidth
        for j in range(count):
            distance = (x[j] - centre) * per_bandwidth
            near.weight[j] = vector_exp(max(LOWEST_EXPONENT, HIGHEST_EXPONENT - 0.5 * distance * distance))
        beyond = max(near.weight[0] if start > 0 else 0.0, near.weight[count - 1] if start + count < rows else 0.0)
        near.count, near.least_sum = count, 1e11 * self.total_weight * max(beyond, vector_exp(LOWEST_EXPONENT))
        near.weight[place - start] = 0.0
        for j in range(count):
            near.weight[j] *= self.weight[start + j]
            near.weighted_y[j], near.masks[j] = near.weight[j] * self.y[start + j], self.mask_of(start + j)
