"""Gaussian sums in several columns. One matrix product gives a tile of exponents, as |a − b|² = |a|² − 2 a·b + |b|²."""

import math

import numpy as np

from armfast._native import aligned, kernel_space
from armfast.forms.kernel_sums.rows import KernelRows, typical
from armfast.support.arrays import Floats, Indices, chunks

TARGETS_PER_TILE = 128
_SOURCES_PER_TILE = 512
_BITS = 1 / math.log(2)
_PEAK = 300.0  # the kernel's peak is 2 to this power, which leaves it more room to fall
_LEAST_WEIGHT = 2.0 ** (kernel_space.LOWEST_EXPONENT + 70)
# From the middle of the rows, in bandwidths. Beyond this, the three terms of a squared distance cancel too far.
_FARTHEST = 300.0


class Space:
    """The rows of one smoother, ready for products with targets."""

    def __init__(self, rows: KernelRows, rates: Floats) -> None:
        numbers, arranged = rows.numbers, rows.arranged
        self._rows, self._penalties = rows, _BITS / 2 * rates[numbers:]
        self._middle, self._scales = typical(rows.x)[:numbers], np.sqrt(rates[:numbers])
        scaled = (rows.x[:, :numbers] - self._middle) * self._scales
        self._sources = np.ones((len(rows), numbers + 2))
        self._sources[:, :numbers] = _BITS * scaled
        self._sources[:, numbers] = _PEAK + _BITS * (arranged.log_weight - np.einsum("ij,ij->i", scaled, scaled) / 2)

    def sums(
        self, points: Floats, units: Indices, unit_count: int, labels: tuple[Floats, Floats] | None = None
    ) -> tuple[Floats, Floats]:
        """Return units × (w, w y) × points, and the smallest sum of weights that is good to 1e-9 at each point.

        `labels` are those of the rows and of the points. A row does not count for a point with its label.
        """
        arranged, numbers = self._rows.arranged, self._rows.numbers
        scaled = np.clip((points[:, :numbers] - self._middle) * self._scales, -2 * _FARTHEST, 2 * _FARTHEST)
        squares = np.einsum("ij,ij->i", scaled, scaled)
        targets = aligned.empty(numbers + 2, len(points))
        targets[:numbers], targets[-2], targets[-1] = scaled.T, 1, -_BITS / 2 * squares
        levels = np.ascontiguousarray(points[:, numbers:].T)

        buffer = aligned.empty(_SOURCES_PER_TILE, len(points))
        sums = aligned.empty(2 * unit_count, len(points)).reshape(unit_count, 2, -1)
        sums.fill(0)
        for part in chunks(len(self._rows), _SOURCES_PER_TILE):
            tile = np.matmul(self._sources[part], targets, out=buffer[: part.stop - part.start])
            for k, penalty in enumerate(self._penalties):
                kernel_space.add_by_match(tile, arranged.x[numbers + k, part], levels[k], 0.0, -penalty)
            if labels is not None:
                kernel_space.add_by_match(tile, labels[0][part], labels[1], -math.inf, 0.0)
            kernel_space.add_sums(tile, arranged.y[part], units[part], sums)
        return sums, np.where(squares <= _FARTHEST**2, _LEAST_WEIGHT, np.inf)
