"""From kernel sums to residuals, for many splits at once.

The sums at one point are those of w, w y, w d, w y d and w d², where d is the distance; a local mean has the first two.
Where rounding could spoil a result, it is NaN. `floors` give the weight below which that is so at each point.

A *mask* is 1 on a split's training units. A pair of complementary splits shares one: the cells at which it equals
`flips_at` belong to the second split, whose sums are those of a last mask, of all rows, less the first split's.
With an odd number of rows, a pair may have one *spare* row, which neither split trains on. Its mask is −1.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN
from libc.stdint cimport int64_t

from kernel_cells cimport (
    MENDED_CELLS, MOST_NEIGHBOURS, MOST_SUMS, NEIGHBOURS, Neighbours, Row, mend_cells, mend_each, row_residuals,
)
from line_nodes cimport BOX_NODES, BOX_POINTS, WIDEST_BOX, place_nodes, tabulate_lagrange
from line_sums cimport TILE_TARGETS, Kernel, fill_floors, sum_banded
from matrices cimport Operand, multiply
from simd cimport count_missing, only_if, vector_exp

import numpy as np

cdef enum:
    FEW_IN = 10  # NaN in under one of so many cells is mended sooner one by one

MOST_FEW_ROWS = BOX_POINTS

# Kernel values lie between these, so that their product with any y is a normal number.
cdef double LOWEST_EXPONENT = -450.0
cdef double HIGHEST_EXPONENT = 400.0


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

    cdef take_residuals(self, double[::1] out):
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
cdef class Tallies:
    """What is kept of the residuals of several smoothers, which are counted one after another.

    `totals`, sides × smoothers × 2 × masks, gets the weighted squares where the role is 0 and where it is 1.
    `watched`, smoothers × cells, gets the last side's residuals at some `places`, which are rows and cells.
    `at_spares`, smoothers × splits, gets those of the spare rows.
    """

    cdef double[:, :, :, ::1] totals
    cdef double[:, ::1] watched, at_spares
    cdef double[:, ::1] early  # each row's residuals up to the last watched cell
    cdef const int64_t[:] watched_rows, watched_cells
    cdef Spares spares
    cdef Py_ssize_t cells

    def __cinit__(self, MaskedRows rows, Py_ssize_t cells, totals, tuple places, watched, at_spares):
        self.spares, self.cells, self.totals, self.watched = rows.spares, cells, totals, watched
        self.watched_rows, self.watched_cells = places
        cdef Py_ssize_t count = self.watched.shape[1]
        self.early = np.empty((rows.x.shape[0], self.watched_cells[count - 1] + 1 if count else 0))
        if self.spares is not None:
            self.at_spares = at_spares

    cpdef finish(self, Py_ssize_t k):
        """Call this once all rows of the kth smoother are counted."""
        cdef Py_ssize_t i
        for i in range(self.watched.shape[1]):
            self.watched[k, i] = self.early[self.watched_rows[i], self.watched_cells[i]]
        if self.spares is not None:
            self.spares.take_residuals(self.at_spares[k])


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
        cdef Py_ssize_t i, k, missing = 0
        row.cells, row.flips_at = out.shape[1], flips_at
        with nogil:
            for i in range(out.shape[0]):
                row.sums, row.mask, row.y = &sums[i, 0, 0], self.mask_of(first + i), self.y[first + i]
                row.stride, row.floor = sums.strides[1] // sizeof(double), floors[i]
                for k in range(min(<Py_ssize_t>MOST_SUMS, sums.shape[1])):
                    row.totals[k] = sums[i, k, sums.shape[2] - 1]
                    row.own[k] = own_sums[i, k] if k < own_sums.shape[1] else 0.0
                missing += self.fit_row(first + i, sums.shape[1] > 2, bandwidth, &row, &out[i, 0])
        return missing

    def tally(self, Py_ssize_t first, const double[:, ::1] residuals, Py_ssize_t side, Py_ssize_t k, Tallies tallies):
        """Count the residuals of the kth smoother on one of the sides."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(residuals.shape[0]):
                self.tally_row(first + i, &residuals[i, 0], side, k, tallies)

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

    cdef inline Py_ssize_t fit_row(
        self, Py_ssize_t place, bint is_linear, double bandwidth, Row* row, double* out
    ) noexcept nogil:
        """Write one row's residuals, and return how many are NaN."""
        if self.spares is not None:
            self.spares.see(row, self.x[place], self.weight[place], bandwidth)
        # A constant argument gives each degree a vector loop of its own.
        cdef Py_ssize_t missing = row_residuals(True, row[0], out) if is_linear else row_residuals(False, row[0], out)
        return self.mend(place, bandwidth, row, out) if missing and bandwidth else missing

    cdef inline void tally_row(
        self, Py_ssize_t place, const double* residuals, Py_ssize_t side, Py_ssize_t k, Tallies tallies
    ) noexcept nogil:
        cdef const double* role = &self.roles[self.units[place], 0]
        cdef double* at_zero = &tallies.totals[side, k, 0, 0]
        cdef double* at_one = &tallies.totals[side, k, 1, 0]
        cdef double square, w = self.weight[place]
        cdef Py_ssize_t cell
        for cell in range(tallies.cells):
            square = w * residuals[cell] * residuals[cell]
            at_zero[cell] += only_if(role[cell] == 0, square)
            at_one[cell] += only_if(role[cell] == 1, square)
        for cell in range(tallies.early.shape[1] if side == tallies.totals.shape[0] - 1 else 0):
            tallies.early[place, cell] = residuals[cell]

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


@cython.final
cdef class FewRows:
    """Local means on a line whose rows fit in one box. Steps taken from Python would be a third of their cost.

    `fill_exactly(k, place, side, residuals)` replaces the NaN that is left in one row's residuals, and `empty` is
    that of `aligned`.
    """

    cdef MaskedRows rows
    cdef Tallies tallies
    cdef tuple sides
    cdef object fill_exactly, whole_room
    cdef double[:, ::1] room  # the charges of the rows and of the nodes, a tile of sums, and then one row's residuals
    cdef double nodes[BOX_POINTS]
    cdef double floors[BOX_POINTS]
    cdef const double* sources
    cdef const double* charges
    cdef Py_ssize_t count, columns

    def __cinit__(self, MaskedRows rows, Tallies tallies, tuple sides, fill_exactly, empty):
        self.rows, self.tallies, self.sides, self.fill_exactly = rows, tallies, sides, fill_exactly
        self.count, self.columns = rows.x.shape[0], 2 * rows.masks.shape[1]
        self.room = self.whole_room = empty(self.count + BOX_NODES + TILE_TARGETS + 1, self.columns)
        rows.fill_charges(0, self.room[:self.count])
        self.sources, self.charges = &rows.x[0], &self.room[0, 0]

    def tally(self, list bandwidths, list order, direct, interpolated):
        """Count the residuals of each bandwidth. `order` sorts them, and the last two are each a reach and a share."""
        cdef Py_ssize_t k
        cdef double bandwidth, reach, share
        for k in order:
            bandwidth = bandwidths[k]
            reach, share = interpolated if self.condense(bandwidth) else direct
            fill_floors(self.rows.x, self.rows.x, self.rows.weight, reach * bandwidth, share, self.floors)
            self.sweep(k, bandwidth)
            self.tallies.finish(k)
            PyErr_CheckSignals()

    cdef bint condense(self, double bandwidth) noexcept:
        """Let nodes stand in for the rows once they are few enough, and return whether they do."""
        cdef double basis[BOX_NODES * BOX_POINTS]
        cdef Py_ssize_t rows = self.rows.x.shape[0], covered = rows, nodes, first
        if self.count < rows or self.sources[rows - 1] - self.sources[0] > WIDEST_BOX * bandwidth:
            return self.count < rows
        nodes = place_nodes(self.sources, &covered, bandwidth, 1, self.nodes)
        if nodes < covered == rows:
            tabulate_lagrange(self.nodes, nodes, self.sources, rows, basis)
            for first in range(0, nodes, TILE_TARGETS):  # BLAS takes small products with no copies
                multiply(
                    min(<Py_ssize_t>TILE_TARGETS, nodes - first), rows, self.columns,
                    Operand(&basis[first * BOX_POINTS], BOX_POINTS, False), Operand(self.charges, self.columns, False),
                    0.0, &self.room[rows + first, 0], self.columns,
                )
            self.sources, self.charges, self.count = self.nodes, &self.room[rows, 0], nodes
        return self.count < rows

    cdef int sweep(self, Py_ssize_t k, double bandwidth) except -1:
        cdef Py_ssize_t rows = self.rows.x.shape[0], last = self.room.shape[0] - 1, side_count = len(self.sides)
        cdef Py_ssize_t i, side
        cdef double* tile = &self.room[rows + BOX_NODES, 0]
        cdef double* out = &self.room[last, 0]
        cdef Kernel kernel = Kernel(bandwidth, bandwidth, 1, self.columns)
        cdef double[2] sides = [self.sides[0], self.sides[side_count - 1]]
        cdef Row row
        with nogil:
            for i in range(rows):
                if i % TILE_TARGETS == 0:
                    sum_banded(
                        kernel, &self.rows.x[i], min(<Py_ssize_t>TILE_TARGETS, rows - i), self.sources, self.count,
                        self.charges, tile,
                    )
                for side in range(side_count):
                    self.describe(i, tile + i % TILE_TARGETS * self.columns, sides[side], &row)
                    if self.rows.fit_row(i, False, bandwidth, &row, out):
                        with gil:
                            self.fill_exactly(k, i, sides[side], self.whole_room[last:, :row.cells])
                    self.rows.tally_row(i, out, side, k, self.tallies)
        return 0

    cdef inline void describe(self, Py_ssize_t i, const double* sums, double flips_at, Row* row) noexcept nogil:
        row.sums, row.stride, row.cells = sums, self.columns // 2, self.tallies.cells
        row.mask, row.y, row.floor, row.flips_at = self.rows.mask_of(i), self.rows.y[i], self.floors[i], flips_at
        row.totals[0], row.totals[1] = sums[row.stride - 1], sums[self.columns - 1]
        row.own[0], row.own[1] = self.rows.weight[i], self.rows.weight[i] * row.y
