"""Gaussian sums over all pairs of rows and points, in any number of columns."""

from collections.abc import Iterator

import numpy as np

from armfast._native import aligned, kernel_space
from armfast.forms.kernel_sums.rows import KernelRows
from armfast.support.arrays import Floats, Indices, chunks

_TILE = kernel_space.TARGETS_PER_TILE
_WORK_PER_CALL = 2_000_000_000  # in multiplications
_ROWS_PER_PRODUCT = 256


class Space:
    """The rows of one smoother, in their given order."""

    def __init__(self, rows: KernelRows, rates: Floats) -> None:
        self._rows, self._rates = rows, rates
        log_weight = np.zeros(len(rows)) if rows.weight is None else np.log(rows.weight)
        self._sources = kernel_space.Sources(rows.x, rows.y - rows.centre, log_weight, rows.middle, rates, rows.numbers)

    def means(self, points: Floats) -> tuple[Floats, bool]:
        """Return the local mean at each point, and whether any is NaN."""
        out, tile, missing = np.empty(len(points)), aligned.empty(points.shape[1] + 2, _TILE), 0
        tiles_per_call = _WORK_PER_CALL // (_TILE * len(self._rows) * (len(self._rates) + 20))
        for part in chunks(len(points), _TILE * max(1, tiles_per_call)):
            missing += self._sources.means(points[part], tile, out[part])
        return out, missing > 0

    def gradients(self, points: Floats) -> Floats:
        """Return the local mean's gradient, or NaN. It is the local covariance of x and y, over the bandwidth²."""
        rows, numbers, out = self._rows, self._rows.numbers, np.zeros(points.shape)
        scales = np.sqrt(self._rates[:numbers])
        factors = np.column_stack([np.ones(len(rows)), (rows.x - rows.middle)[:, :numbers] * scales])
        values = aligned.empty(_ROWS_PER_PRODUCT, 2 * _TILE)
        for part, tile, floors in self._tiles(points):
            totals = np.zeros((1 + numbers, 2 * _TILE))
            for some in chunks(len(rows), _ROWS_PER_PRODUCT):
                weights = values[: some.stop - some.start]
                self._sources.weigh(some.start, tile, weights.reshape(-1, 2, _TILE))
                totals += factors[some].T @ weights
            sums = totals.reshape(-1, 2, _TILE)[:, :, : len(floors)]
            means = sums / np.where(sums[0, 0] > floors, sums[0, 0], np.nan)
            out[part, :numbers] = (means[1:, 1] - means[1:, 0] * means[0, 1]).T * scales
        return out

    def sums_at_rows(self, units: Indices, unit_count: int, labels: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield slices of the rows, their units × (w, w y) × tile of sums, and the least sums of w to be trusted.

        Rows with one label skip each other. Each tile overwrites the last.
        """
        sums = aligned.empty(2 * unit_count, _TILE).reshape(-1, 2, _TILE)
        for part, tile, floors in self._tiles(self._rows.x):
            tile[-1, : len(floors)] = labels[part]
            self._sources.sum_by_unit(units, labels, tile, sums)
            yield part, sums, floors

    def _tiles(self, points: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        tile = aligned.empty(points.shape[1] + 2, _TILE)
        tile.fill(0)
        for part in chunks(len(points), _TILE):
            floors = np.empty(part.stop - part.start)
            self._sources.fill_tile(points[part], tile, floors)
            yield part, tile, floors
