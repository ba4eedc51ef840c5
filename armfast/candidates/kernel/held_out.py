"""A smoother's residuals on many splits at once."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from armfast._native import aligned, kernel_exact, kernel_splits
from armfast.candidates.kernel.masked_sums import MaskedSums
from armfast.candidates.kernel.masks import OWN_SIDE, TEST_SIDE, Masks
from armfast.forms.kernel_sums.line import DIRECT, INTERPOLATED
from armfast.forms.kernel_sums.rows import KernelRows
from armfast.forms.smoother import Smoother, until_done
from armfast.support.arrays import Floats, Indices

_NONE = np.empty(0, dtype=np.int64)
_REFIT_WORK_PER_ROW = 500


class HeldOut:
    """A test row is predicted by the training rows, and a training row by the other ones.

    With `groups`, which no split may divide, a training row is predicted by those of other groups. If the
    caller `may_refit`, a split whose residuals would cost more than that is left as NaN.
    """

    def __init__(
        self, rows: KernelRows, masks: Masks | None = None, groups: Indices | None = None, *, may_refit: bool = False
    ) -> None:
        self._may_refit, self._has_left_cells = may_refit, False
        self.rows, self.masks = rows, masks or Masks.unsplit(rows)
        self._sums = MaskedSums(rows, self.masks, groups)
        self._scratch = aligned.Scratch()
        self._exact: dict[Smoother, kernel_exact.Exact] = {}

    def residuals(self, smoother: Smoother, needs_own: bool = True) -> Floats:
        """Return rows × splits."""
        masks, order = self.masks, self.rows.arranged.order
        sides = masks.sides(TEST_SIDE, OWN_SIDE) if needs_own else masks.sides(TEST_SIDE)
        out = np.zeros((len(self.rows), masks.splits))
        for part, side, tile in self._tiles(smoother, sides):
            self._sums.masked.unfold(part.start, tile, side, order, out)
        if self._has_left_cells:
            out[:, np.isnan(out).any(axis=0)] = np.nan
        return out

    def square_sums(
        self, smoothers: Sequence[Smoother], sides: tuple[float, ...], rows: Indices = _NONE, splits: Indices = _NONE
    ) -> tuple[list[Floats], Floats]:
        """Return each side's weighted sums of squares, smoothers × splits, and the residuals at some test cells.

        Those cells are given by their `rows` and their rising `splits`. The test side, if wanted, comes last.
        """
        masks, count, mask_sides = self.masks, len(smoothers), self.masks.sides(*sides)
        totals, watched = masks.zero_totals(len(mask_sides), count), np.empty((count, len(rows)))
        places, at_spares = (self.rows.places[rows], splits >> masks.is_paired), np.empty((count, masks.splits))
        tallies = kernel_splits.Tallies(self._sums.masked, masks.cells, totals, places, watched, at_spares)
        self._tally(smoothers, mask_sides, tallies)
        sums = [masks.by_split(totals[place if masks.is_paired else 0], side) for place, side in enumerate(sides)]
        if masks.spares is not None:
            self._add_spares(at_spares, sums[-1], watched, rows, splits)
        if self._has_left_cells:
            sums[-1][np.isnan(sums[0])] = np.nan
        return sums, watched

    def _tally(self, smoothers: Sequence[Smoother], sides: tuple[float, ...], tallies: kernel_splits.Tallies) -> None:
        masked, widths = self._sums.masked, [each.bandwidths.item(0) for each in smoothers]
        # Narrow ones go first, so that wider ones can start from their nodes.
        order = sorted(range(len(smoothers)), key=lambda k: (-smoothers[k].degree, widths[k]))
        if self._can_mend(smoothers[order[0]]) and len(self.rows) <= kernel_splits.MOST_FEW_ROWS:

            def fill(k: int, first: int, side: float, tile: Floats) -> None:
                self._fill_exactly(smoothers[k], first, side, tile)

            kernel_splits.FewRows(masked, tallies, sides, fill, aligned.empty).tally(
                widths, order, DIRECT, INTERPOLATED
            )
            return
        for k in order:
            for part, side, tile in self._tiles(smoothers[k], sides):
                masked.tally(part.start, tile, sides.index(side), k, tallies)
            tallies.finish(k)

    def _add_spares(self, residuals: Floats, test: Floats, watched: Floats, rows: Indices, splits: Indices) -> None:
        """Count the spare rows' residuals, smoothers × splits, which the tiles leave out."""
        assert self.masks.spares is not None
        spares, weight = self.masks.spares.repeat(2), self.rows.weight
        test += residuals * residuals if weight is None else weight[spares] * residuals * residuals
        cells = (rows == spares[splits]).nonzero()[0]
        watched[:, cells] = residuals[:, splits[cells]]

    def _tiles(self, smoother: Smoother, sides: Collection[float]) -> Iterator[tuple[slice, float, Floats]]:
        """Yield slices of the arranged rows, each with a side and its residuals, which overwrite the last ones."""
        bandwidth = smoother.kernel.bandwidth if self._can_mend(smoother) else 0.0
        for part, sums, floors, own_sums in self._sums.runs(smoother):
            tile = self._scratch.empty(len(floors), self.masks.cells)
            for side in sides:
                if self._sums.masked.find_residuals(part.start, sums, floors, own_sums, side, bandwidth, tile):
                    self._fill_exactly(smoother, part.start, side, tile)
                yield part, side, tile

    def _can_mend(self, smoother: Smoother) -> bool:
        return self.rows.is_line and smoother.degree == 0 and self._sums.groups is None

    def _fill_exactly(self, smoother: Smoother, first: int, side: float, tile: Floats) -> None:
        if smoother not in self._exact:
            self._exact[smoother] = smoother.exact_on(self.rows.arranged)
        exact, masks = self._exact[smoother], self.masks
        if exact.work_on_residuals < self._most_exact_work():
            until_done(exact.fill_residuals, first, self._sums.groups, masks.units, masks.values, side, tile)
        else:
            self._has_left_cells = True

    def _most_exact_work(self) -> float:
        """Where test rows fill a stretch of the line, the exact loop costs their square, and a refit interpolates."""
        rows, splits = len(self.rows), self.masks.splits
        return splits * (rows + 5_000) * _REFIT_WORK_PER_ROW if self._may_refit and self.rows.is_line else math.inf
