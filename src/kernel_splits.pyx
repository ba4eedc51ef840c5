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

from kernel_cells cimport (
    MENDED_CELLS, MOST_NEIGHBOURS, MOST_SUMS, NEIGHBOURS, Neighbours, Row, local_fit, mend_cells, mend_each,
    row_residuals,
)
from simd cimport count_missing, vector_exp

import numpy as np

cdef enum:
    FEW_IN = 10  # NaN in under one of so many cells is mended sooner one by one

# Kernel values lie between these, so that their product with any y is a normal number.
cdef double LOWEST_EXPONENT = -450.0
cdef double HIGHEST_EXPONENT = 400.0


def estimate(const double[:, ::1] sums, bint is_linear, const double[::1] floors, double[::1] out):
    """Fit each row of sums, and return how many results are NaN."""
    cdef Py_ssize_t i, missing = 0
    with nogil:
        for i in range(out.shape[0]):
            out[i] = local_fit(is_linear, &sums[i, 0], floors[i])
            missing += out[i] != out[i]
    return missing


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
