"""A sum of ridge functions while it is being fitted, and its linearisation on the rows."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from armfast._native import pursuit
from armfast.candidates.cubics import cubic_pieces, mean_knots, roughness, spline_cubics
from armfast.candidates.pursuit.sample import Sample
from armfast.support import products
from armfast.support.arrays import CELLS_IN_CACHE, Floats, Indices, chunks
from armfast.support.records import frozen

FREE_MODES = 2  # the constant and the line
_BENDING = 30.0  # the weight of the second derivative in the roughness, beside the third
_FARTHEST = 1_000  # no row lies more spans than this beyond the knots, as its products would drown the others'


@frozen
class Ridges:
    """Ridge k is a spline on the knots 0, 1, ... of scales[k] × (directions[k] · features) + offsets[k].

    A spline is a sum of *modes*. Its roughness is the sum of squares of their amplitudes, past the free ones.
    """

    directions: Floats  # ridges × features, of unit length
    scales: Floats
    offsets: Floats
    amplitudes: Floats  # ridges × modes

    @staticmethod
    def flat(sample: Sample, directions: Floats, intervals: int) -> "Ridges":
        """Spread knots over each projection, but not out to far outliers. The splines start at zero."""
        tail, maps = len(sample) // 10, []
        for low, lower, upper, high in np.sort(directions @ sample.columns)[:, [0, tail, -1 - tail, -1]].tolist():
            reach = max(2 * (upper - lower), (high - low) / _FARTHEST) if upper - lower > 1e-9 else high - low
            start, end = max(low, lower - reach), min(high, upper + reach)
            scale = intervals / max(end - start, 1e-9)
            maps.append((scale, -start * scale))
        scales, offsets = np.array(maps).T.copy()
        return Ridges(directions, scales, offsets, np.zeros((len(directions), intervals + 3)))

    def __len__(self) -> int:
        return len(self.directions)

    @property
    def intervals(self) -> int:
        return self.amplitudes.shape[1] - 3

    @property
    def coefficients(self) -> Floats:
        """Of the B-splines."""
        return self.amplitudes @ _modes(self.intervals).T

    def has_knots_like(self, other: "Ridges") -> bool:
        """Return whether every ridge's knots end within a fifth of their span of the other's."""
        ends = np.array([[0], [self.intervals]])
        shifts = (ends - other.offsets) / other.scales * self.scales + self.offsets - ends
        return bool(np.abs(shifts).max() < 0.2 * self.intervals)

    def linearise(self, sample: Sample, *, turning: bool = True) -> Floats:
        """Return the upper triangle of a Gram matrix.

        Its columns are the derivatives by the amplitudes, then if `turning` those by the directions times their
        scales, and last the weighted residuals.
        """
        sparse, dense_size = self.amplitudes.size, turning * self.directions.size + 1
        gram, corner = np.zeros((sparse + dense_size,) * 2), np.zeros((dense_size, dense_size))
        for values, firsts, dense in self._derivatives(sample, dense_size):
            pursuit.add_spline_products(values, firsts, dense, gram)
            products.gram(dense.T, corner)
        gram[sparse:, sparse:] = corner
        modes = _all_modes(self.intervals, len(self))
        gram[:sparse] = products.product(modes.T, gram[:sparse])
        gram[:sparse, :sparse] = products.product(gram[:sparse, :sparse], modes)
        return gram

    def residuals(self, sample: Sample) -> Floats:
        """Times the roots of the weights."""
        return np.concatenate([dense[:, 0] for _, _, dense in self._derivatives(sample, 1)])

    def _derivatives(self, sample: Sample, dense_size: int) -> Iterator[tuple[Floats, Indices, Floats]]:
        """Yield, for runs of rows, the live B-splines' values, the first one's place, and the other columns."""
        slopes = self.directions * self.scales[:, None]
        pieces, cubics = cubic_pieces(self.intervals), spline_cubics(self.coefficients)
        for rows in chunks(len(sample), max(256, CELLS_IN_CACHE // (dense_size + 5 * len(self)))):
            features, y, root_weight = sample.features[rows], sample.y[rows], sample.root_weight[rows]
            places, dense = slopes @ sample.columns[:, rows] + self.offsets[:, None], np.empty((len(y), dense_size))
            values, firsts = np.empty((len(y), len(self), 4)), np.empty((len(y), len(self)), dtype=np.int64)
            pursuit.differentiate(features, y, root_weight, places, pieces, cubics, values, firsts, dense)
            yield values, firsts, dense


@lru_cache(maxsize=8)
def _modes(intervals: int) -> Floats:
    """Return B-splines × modes."""
    values, vectors = np.linalg.eigh(roughness(intervals, 3) + _BENDING * roughness(intervals, 2))
    line = mean_knots(intervals) / intervals - 0.5
    rough = vectors[:, FREE_MODES:] * np.sqrt(len(line) * values[FREE_MODES] / values[FREE_MODES:])
    return np.column_stack([np.ones_like(line), line, rough])


@lru_cache(maxsize=8)
def _all_modes(intervals: int, ridges: int) -> Floats:
    return np.kron(np.eye(ridges), _modes(intervals)).astype(float)
