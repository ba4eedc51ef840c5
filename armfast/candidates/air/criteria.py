"""The three criteria of Andrews and Whang, for each leading part of a factor."""

import numpy as np

from armfast.candidates.air.factor import LEFT_OUT_SQUARES, SCORED_ROWS, SQUARES, Factor
from armfast.support.arrays import Floats
from armfast.support.records import frozen

CRITERIA = {"cv": "CV", "gcv": "GCV", "cl": "C_L"}


@frozen
class Criterion:
    name: str
    noise: float | Floats = 0.0  # for C_L: the variance of the weighted noise, on all rows or on each

    def values(self, factor: Factor, start: int, before: float) -> Floats:
        """Return it for the fits that end with the terms from `start` on. `before` is its value without them."""
        tallies, rows = factor.tallies[start : factor.size], len(factor.residual)
        if self.name == "cv":
            return _ratio(tallies[:, LEFT_OUT_SQUARES], tallies[:, SCORED_ROWS])
        if self.name == "gcv":
            return _ratio(tallies[:, SQUARES] * rows, np.square(rows - factor.ranks()[start:], dtype=float))
        if np.ndim(self.noise) == 0:
            return (tallies[:, SQUARES] + 2 * self.noise * factor.ranks()[start:]) / rows
        q = factor.q[start : factor.size]
        penalty = before - factor.tallies[start - 1, SQUARES] / rows if start else 0.0
        return penalty + (tallies[:, SQUARES] + 2 * np.einsum("ij,ij,j->i", q, q, self.noise).cumsum()) / rows

    def price(self, variance: float) -> float:
        """Return about how far the square sum must fall to pay for one term, in units of the residual `variance`."""
        return 2 * float(np.mean(self.noise)) / variance if self.name == "cl" else 2.0


def _ratio(total: Floats, count: Floats) -> Floats:
    return total / count if count[-1] else np.divide(total, count, out=np.full(len(total), np.inf), where=count > 0)
