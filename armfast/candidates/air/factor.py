"""A least-squares fit that grows and shrinks at its end, and knows its residuals and leverages at every size."""

import numpy as np

from armfast._native import series_qr
from armfast.candidates.air.orthogonal import orthonormalise
from armfast.inputs.data import Data
from armfast.support.arrays import Floats, Indices, chunks
from armfast.support.products import dot
from armfast.support.records import frozen

SQUARES, LEFT_OUT_SQUARES, SCORED_ROWS, CROWDED_ROWS = range(4)  # the columns of `Factor.tallies`
_NO_SLACK = 1e-11  # below this, the fit passes through the row whatever its y
_CELLS_PER_CALL = 100_000_000


@frozen
class Mark:
    size: int
    state: Floats


class Factor:
    """The weighted terms are `lower @ q`, where the rows of `q` are orthonormal, or zero for a dependent term.

    The first term is the constant. If the rows have groups, they must be in order of group.
    """

    def __init__(self, data: Data, capacity: int) -> None:
        rows = len(data)
        self.size = 0
        self.q, self.lower = np.empty((capacity, rows)), np.zeros((capacity, capacity))
        self.noise, self.effects = np.zeros((2, capacity))
        self.tallies = np.empty((capacity, 4))  # of the fit that ends with each term
        self.least_slack = np.full(rows, -np.inf)  # a row with less counts as crowded
        self.least_scored = np.full(rows, _NO_SLACK)  # and one with less than this is left out of CV
        self._state = np.ones((2 if data.groups is None else 3, rows))
        self._state[::2] = (data.y - data.y_mean) * data.root_weight
        self.residual, self.slack = self._state[:2]  # slack is 1 − leverage
        self._edges: Indices | None = None
        if data.groups is not None:
            self._edges = np.flatnonzero(np.diff(data.groups, prepend=-1, append=-1))
            self._history = np.empty((rows, 0))
        self.q[0] = data.root_weight
        self.absorb(1)

    def absorb(self, count: int) -> None:
        """Append the terms that the caller has written to the next rows of `q`, with their errors in `noise`."""
        start, stop = self.size, self.size + count
        orthonormalise(self.q, self.lower, self.noise, start, stop)
        self.effects[start:stop] = dot(self.q[start:stop], self.residual)
        self._advance(stop)

    def mark(self) -> Mark:
        return Mark(self.size, self._state.copy())

    def rewind(self, mark: Mark, size: int) -> None:
        """Keep the first `size` terms. `mark` was made at that size or a smaller one."""
        if size < self.size:
            self.size, self._state[:] = mark.size, mark.state
            self._advance(size)

    def ranks(self) -> Indices:
        """Of the fit that ends with each term."""
        return (self.lower.diagonal()[: self.size] > 0).cumsum()

    def whitener(self) -> Floats:
        """Return the inverse of `lower`, with zeros for dependent terms."""
        from scipy.linalg import lapack

        lower = self.lower[: self.size, : self.size]
        is_dependent = lower.diagonal() == 0
        inverse = lapack.dtrtri((lower + np.diag(is_dependent)).T)[0].T
        inverse[is_dependent] = 0
        return inverse

    def solve(self, effects: Floats) -> Floats:
        """Turn coefficients of the orthonormal terms into those of the terms themselves."""
        from scipy.linalg import lapack

        lower = self.lower[: self.size, : self.size]
        return lapack.dtrtrs((lower + np.diag(lower.diagonal() == 0)).T, effects[: self.size])[0]

    def left_out_residuals(self) -> Floats:
        """Weighted, and NaN on a row that the fit passes through whatever its y."""
        if self._edges is not None:
            return self._state[2].copy()
        return self.residual / np.where(self.slack > _NO_SLACK, self.slack, np.nan)

    def _advance(self, stop: int) -> None:
        first, cost = self.size, self.q.shape[1] * (1 if self._edges is None else stop)
        for part in chunks(stop - first, _CELLS_PER_CALL // cost):
            terms = slice(first + part.start, first + part.stop)
            q, effects, tallies = self.q[terms], self.effects[terms], self.tallies[terms]
            series_qr.advance(q, effects, self.least_slack, self.least_scored, self.residual, self.slack, tallies)
            if self._edges is not None:
                tallies[:, LEFT_OUT_SQUARES] = self._advance_groups(terms, self._edges)
                tallies[:, SCORED_ROWS] = len(self.slack)
        self.size = stop

    def _advance_groups(self, terms: slice, edges: Indices) -> Floats:
        if terms.stop > self._history.shape[1]:
            wider = np.empty((len(self.slack), min(2 * terms.stop + 16, len(self.q))))
            wider[:, : terms.start] = self._history[:, : terms.start]
            self._history = wider
        q, effects, square_sums = self.q[terms], self.effects[terms], np.empty(terms.stop - terms.start)
        series_qr.advance_groups(q, effects, terms.start, edges, self._history, self._state[2], square_sums)
        return square_sums
