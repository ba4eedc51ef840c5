"""Stepwise regression on a small Gram matrix, in which terms must move in a given order within their windows."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t

from simd cimport dot

import numpy as np

cdef enum:
    LONGEST_SCAN = 64  # terms in one move, unless a single step has more


cdef class Stepwise:
    """Moves terms in or out of a model, and updates `gram` and `targets` in place.

    To add terms, those are the candidates' inner products with each other and with y, once the model is projected
    out. To remove terms, they are the inverse Gram matrix and the coefficients: the algebra is the same.

    Window w holds the terms from `edges[w]` to `edges[w + 1]`, which move `widths[w]` at a time. A term whose pivot
    is at most its `least_pivots` is dependent. The first move in, or the last move out, also pays the window's toll.
    """

    cdef double[:, ::1] gram, block
    cdef double[::1] targets, solved, scales
    cdef const double[::1] least_pivots, tolls
    cdef const int64_t[::1] edges, widths
    cdef int64_t[::1] heads
    cdef bint is_adding
    cdef double square_sum, spare, least_variance
    cdef Py_ssize_t best_window, best_length
    cdef double best_merit

    def __init__(self, gram, targets, least_pivots, edges, widths, tolls, bint is_adding):
        self.gram, self.targets, self.least_pivots = gram, targets, least_pivots
        self.edges, self.widths, self.tolls, self.is_adding = edges, widths, tolls, is_adding
        self.heads = edges[:len(edges) - 1].copy()
        longest = max(LONGEST_SCAN, widths.max())
        self.block = np.empty((longest, longest))
        self.solved, self.scales = np.empty((2, longest))

    def run(
        self, double square_sum, double spare, double least_variance, double price, Py_ssize_t room,
        int64_t[:, ::1] moves,
    ):
        """Make the best move until none is worth its `price` for each term, in units of the noise variance.

        `spare` is the residual degrees of freedom, and `room` the most terms to move. Each row of `moves` gets a
        window and how many of its terms have moved by then. Return the number of moves.
        """
        cdef Py_ssize_t count = 0, window, _term
        self.square_sum, self.spare, self.least_variance = square_sum, spare, least_variance
        with nogil:
            while count < moves.shape[0]:
                self.best_merit, self.best_length = price if self.is_adding else -price, 0
                for window in range(self.heads.shape[0]):
                    self.scan(window, room)
                if not self.best_length:
                    break
                window = self.best_window
                for _term in range(self.best_length):
                    self.sweep(window)
                moves[count, 0], moves[count, 1] = window, self.heads[window] - self.edges[window]
                count, room = count + 1, room - self.best_length
        return count

    cdef void scan(self, Py_ssize_t window, Py_ssize_t room) noexcept nogil:
        """Rate each move of a window, by a Cholesky factor of its next terms."""
        cdef Py_ssize_t head = self.heads[window], width = self.widths[window], rank = 0, i, j
        cdef Py_ssize_t length = min(self.edges[window + 1] - head, max(<Py_ssize_t>LONGEST_SCAN, width), room)
        cdef double change = 0, pivot, merit
        cdef double* row
        for i in range(length - length % width):
            row = &self.block[i, 0]
            for j in range(i):
                row[j] = (self.gram[head + i, head + j] - dot(row, &self.block[j, 0], j)) * self.scales[j]
            pivot = self.gram[head + i, head + i] - dot(row, row, i)
            self.scales[i] = 1 / sqrt(pivot) if pivot > self.least_pivots[head + i] else 0
            self.solved[i] = (self.targets[head + i] - dot(row, &self.solved[0], i)) * self.scales[i]
            change += self.solved[i] * self.solved[i]
            rank += self.scales[i] > 0
            if (i + 1) % width == 0:
                merit = self.rate(window, i + 1, rank, change)
                if merit > self.best_merit:
                    self.best_merit, self.best_window, self.best_length = merit, window, i + 1

    cdef double rate(self, Py_ssize_t window, Py_ssize_t length, Py_ssize_t rank, double change) noexcept nogil:
        """The F statistic net of the toll, negated for a removal so that higher is better."""
        cdef double variance, toll
        if self.is_adding:
            if rank == 0 or self.spare <= rank:
                return -INFINITY
            variance = max((self.square_sum - change) / (self.spare - rank), self.least_variance)
            toll = self.tolls[window] * (self.heads[window] == self.edges[window])
            return (min(change, self.square_sum) / variance - toll) / rank
        variance = max(self.square_sum / self.spare, self.least_variance)
        toll = self.tolls[window] * (self.heads[window] + length == self.edges[window + 1])
        return (toll - change / variance) / max(rank, 1)

    cdef void sweep(self, Py_ssize_t window) noexcept nogil:
        """Eliminate a window's next term from all terms that have not moved."""
        cdef Py_ssize_t term = self.heads[window], size = self.gram.shape[0], other, i, j
        cdef double pivot = self.gram[term, term], multiple, sign = -1 if self.is_adding else 1
        cdef const double* source = &self.gram[term, 0]
        cdef double* row
        self.heads[window] += 1
        if not pivot > self.least_pivots[term]:
            return
        self.square_sum += sign * self.targets[term] * (self.targets[term] / pivot)
        self.spare += sign
        for other in range(self.heads.shape[0]):
            for i in range(self.heads[other], self.edges[other + 1]):
                row, multiple = &self.gram[i, 0], source[i] / pivot
                self.targets[i] -= multiple * self.targets[term]
                for j in range(size):
                    row[j] -= multiple * source[j]
