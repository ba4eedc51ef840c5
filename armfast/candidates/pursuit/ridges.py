"""A sum of ridge functions while it is being fitted, and its linearisation on the rows."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from armfast._native import pursuit
from armfast.candidates.cubics import cubic_pieces, roughness
from armfast.candidates.pursuit.sample import Sample
from armfast.support.arrays import Floats, chunks

FREE_MODES = 2  # the constant and the line
_CELLS_IN_CACHE = 100_000
_BENDING = 30.0  # the weight of the second derivative in the roughness, beside the third


@dataclass(frozen=True, eq=False)
class Ridges:
    """Ridge k is a spline on the knots 0, 1, ... of scales[k] × (directions[k] · features) + offsets[k]."""

    directions: Floats  # ridges × features, of unit length
    scales: Floats
    offsets: Floats
    amplitudes: Floats  # ridges × modes

    @staticmethod
    def flat(sample: Sample, directions: Floats, intervals: int) -> "Ridges":
        """Spread knots over each projection, but not out to far outliers. The splines start at zero."""
        tail = len(sample) // 10
        low, lower, upper, high = np.sort(directions @ sample.features.T)[:, [0, tail, -1 - tail, -1]].T
        reach = np.where(upper - lower > 1e-6 * (high - low), 2 * (upper - lower), np.inf)
        low, high = np.maximum(low, lower - reach), np.minimum(high, upper + reach)
        scales = intervals / np.maximum(high - low, 1e-9)
        return Ridges(directions, scales, -low * scales, np.zeros((len(directions), intervals + 3)))

    def __len__(self) -> int:
        return len(self.directions)

    @property
    def intervals(self) -> int:
        return self.amplitudes.shape[1] - 3

    @property
    def modes(self) -> Floats:
        return _modes(self.intervals)

    @property
    def coefficients(self) -> Floats:
        """Of the B-splines."""
        return self.amplitudes @ self.modes.T

    def linearise(self, sample: Sample) -> tuple[Floats, Floats]:
        """Return the Gram matrix of the derivatives by amplitudes and by directions, with the residuals last; and those.

        Both are weighted. Directions are measured in knot intervals, that is, times `scales`.
        """
        (count, size), coefficients = self.amplitudes.shape, self.coefficients
        sparse, dense_size = count * size, self.directions.size + 1
        gram, residuals = np.zeros((sparse + dense_size,) * 2), np.empty(len(sample))
        slopes, pieces = self.directions * self.scales[:, None], cubic_pieces(self.intervals)
        for rows in chunks(len(sample), max(256, _CELLS_IN_CACHE // dense_size)):
            features, y, root_weight = sample.features[rows], sample.y[rows], sample.root_weight[rows]
            places, dense = slopes @ features.T + self.offsets[:, None], np.empty((len(y), dense_size))
            values, firsts = np.empty((len(y), count, 4)), np.empty((len(y), count), dtype=np.int64)
            pursuit.differentiate(features, y, root_weight, places, pieces, coefficients, values, firsts, dense)
            pursuit.add_spline_products(values, firsts, dense, gram)
            gram[sparse:, sparse:] += dense.T @ dense
            residuals[rows] = dense[:, -1]
        for start in range(0, sparse, size):
            own = slice(start, start + size)
            gram[own.stop :, own] = gram[own, own.stop :].T
            gram[own] = self.modes.T @ gram[own]
            gram[:, own] = gram[:, own] @ self.modes
        return gram, residuals


@lru_cache(maxsize=64)
def _modes(intervals: int) -> Floats:
    """Return B-splines × modes. A spline's roughness is the sum of squares of its amplitudes past the free ones."""
    values, vectors = np.linalg.eigh(roughness(intervals, 3) + _BENDING * roughness(intervals, 2))
    line = np.convolve(np.arange(-2, intervals + 3).clip(0, intervals), np.ones(3) / 3, "valid") / intervals - 0.5
    rough = vectors[:, FREE_MODES:] * np.sqrt(values[FREE_MODES] / values[FREE_MODES:])
    return np.column_stack([np.ones_like(line), line, rough * np.sqrt(len(line))])
