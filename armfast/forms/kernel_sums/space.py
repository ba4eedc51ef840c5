"""Gaussian sums in several columns. As −|a − b|² / 2 = a·b − |a|² / 2 − |b|² / 2, a column costs one multiplication."""

import math
from collections.abc import Iterator

import numpy as np

from armfast._native import aligned, kernel_space, kernel_splits
from armfast.forms.kernel_sums.rows import KernelRows, typical
from armfast.support.arrays import Floats, Indices, chunks

_TILE = kernel_space.TARGETS_PER_TILE
_CELLS_PER_CALL = 10_000_000  # of the sources
_ROWS_PER_PRODUCT = 256
_BITS = 1 / math.log(2)
_PEAK = 300.0  # the kernel's peak is 2 to this power, which leaves it more room to fall
_LEAST_WEIGHT = 2.0 ** (kernel_space.LOWEST_EXPONENT + 70)
# From the middle of the rows, in bandwidths. Beyond this, the three terms of a squared distance cancel too far.
_FARTHEST = 300.0


class Space:
    """The rows of one smoother, laid out for `kernel_space.add_sums`."""

    def __init__(self, rows: KernelRows, rates: Floats) -> None:
        numbers = rows.numbers
        self._rows, self._penalties = rows, _BITS / 2 * rates[numbers:]
        self._middle, self._scales = typical(rows.x)[:numbers], np.sqrt(rates[:numbers])
        scaled = (rows.x[:, :numbers] - self._middle) * self._scales
        constants = _PEAK + _BITS * (rows.arranged.log_weight - np.einsum("ij,ij->i", scaled, scaled) / 2)
        self._sources = np.ascontiguousarray(np.column_stack([constants, _BITS * scaled, rows.x[:, numbers:]]))

    def means(self, points: Floats) -> Floats:
        """Return the local mean at each point, or NaN."""
        out = np.empty(len(points))
        for part, sums, floors in self.sums_by_unit(points, np.zeros(len(self._rows), dtype=np.int64), 1):
            kernel_splits.estimate(np.ascontiguousarray(sums[0].T), False, floors, out[part])
        return out

    def gradients(self, points: Floats) -> Floats:
        """Return the local mean's gradient, or NaN. In bandwidths, it is the local covariance of x and y."""
        numbers, out = self._rows.numbers, np.zeros(points.shape)
        factors = self._sources[:, : 1 + numbers] / _BITS
        factors[:, 0] = 1
        own_units, values = np.arange(_ROWS_PER_PRODUCT), aligned.empty(_ROWS_PER_PRODUCT, 2 * _TILE)
        for part, tile, floors in self._tiles(points):
            totals = np.zeros((1 + numbers, 2 * _TILE))
            for rows in chunks(len(factors), _ROWS_PER_PRODUCT):
                values.fill(0)
                self._add_sums(rows, tile, own_units, values.reshape(-1, 2, _TILE))
                totals += factors[rows].T @ values[: rows.stop - rows.start]
            sums = totals.reshape(-1, 2, _TILE)[:, :, : len(floors)]
            means = sums / np.where(sums[0, 0] > floors, sums[0, 0], np.nan)
            out[part, :numbers] = (means[1:, 1] - means[1:, 0] * means[0, 1]).T * self._scales
        return out

    def sums_by_unit(
        self, points: Floats, units: Indices, unit_count: int, labels: Floats | None = None
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield slices of the points, their units × (w, w y) × tile of sums, and the least sums of w to be trusted.

        Each tile overwrites the last. With `labels`, the points are the rows, and those with one label skip each other.
        """
        sums = aligned.empty(2 * unit_count, _TILE).reshape(-1, 2, _TILE)
        for part, tile, floors in self._tiles(points, labels):
            sums.fill(0)
            for rows in chunks(len(units), _CELLS_PER_CALL // (len(tile) + 10)):
                self._add_sums(rows, tile, units[rows], sums, labels)
            yield part, sums, floors

    def _add_sums(self, rows: slice, tile: Floats, units: Indices, sums: Floats, labels: Floats | None = None) -> None:
        labels, y = None if labels is None else labels[rows], self._rows.arranged.y[rows]
        kernel_space.add_sums(self._sources[rows], tile, self._penalties, labels, y, units, sums)

    def _tiles(self, points: Floats, labels: Floats | None = None) -> Iterator[tuple[slice, Floats, Floats]]:
        numbers = self._rows.numbers
        scaled = np.clip((points[:, :numbers] - self._middle) * self._scales, -2 * _FARTHEST, 2 * _FARTHEST)
        squares = np.einsum("ij,ij->i", scaled, scaled)
        floors = np.where(squares <= _FARTHEST**2, _LEAST_WEIGHT, np.inf)
        last = np.zeros(len(points)) if labels is None else labels
        targets = np.column_stack([-_BITS / 2 * squares, scaled, points[:, numbers:], last])
        tile = aligned.empty(targets.shape[1], _TILE)
        tile.fill(0)
        for part in chunks(len(points), _TILE):
            tile[:, : part.stop - part.start] = targets[part].T
            yield part, tile, floors[part]
