"""A smoother's residuals on many splits at once."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from armfast._native import aligned
from armfast.candidates.kernel.masked_sums import MaskedSums
from armfast.candidates.kernel.masks import OWN_SIDE, TEST_SIDE, Masks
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

        Those cells are given by their `rows` and their rising `splits`.
        """
        masks, masked, spares = self.masks, self._sums.masked, self._sums.spares
        totals = {side: masks.zero_totals(len(smoothers)) for side in masks.sides(*sides)}
        early, places = self._room_to_watch(rows, splits)
        watched, at_spares = np.empty((len(smoothers), len(places))), np.empty((len(smoothers), masks.splits))
        # Narrow ones go first, so that wider ones can start from their nodes.
        for k, smoother in sorted(enumerate(smoothers), key=lambda each: (-each[1].degree, each[1].bandwidths[0])):
            for part, side, tile in self._tiles(smoother, totals):
                masked.add_squares(part.start, tile, totals[side], k, None if side == OWN_SIDE else early)
            watched[k] = early.take(places)
            if spares is not None:
                spares.take_residuals(at_spares[k])
        sums = [masks.by_split(totals, side) for side in sides]
        if spares is not None:
            self._add_spares(at_spares, sums[sides.index(TEST_SIDE)], watched, rows, splits)
        if self._has_left_cells:
            sums[-1][np.isnan(sums[0])] = np.nan
        return sums, watched

    def _room_to_watch(self, rows: Indices, splits: Indices) -> tuple[Floats, Indices]:
        """Return room for each arranged row's cells up to the last one watched, and the watched ones' places in it."""
        if not len(rows):
            return np.empty((len(self.rows), 0)), _NONE
        cells = splits // 2 if self.masks.is_paired else splits
        early = np.empty((len(self.rows), cells[-1] + 1))
        return early, self.rows.places[rows] * early.shape[1] + cells

    def _add_spares(self, residuals: Floats, test: Floats, watched: Floats, rows: Indices, splits: Indices) -> None:
        """Count the spare rows' residuals, smoothers × splits, which the tiles leave out."""
        assert self.masks.spares is not None
        spares, weight = self.masks.spares.repeat(2), self.rows.weight
        test += residuals * residuals if weight is None else weight[spares] * residuals * residuals
        cells = (rows == spares[splits]).nonzero()[0]
        watched[:, cells] = residuals[:, splits[cells]]

    def _tiles(self, smoother: Smoother, sides: Collection[float]) -> Iterator[tuple[slice, float, Floats]]:
        """Yield slices of the arranged rows, each with a side and its residuals, which overwrite the last ones."""
        masks, masked, groups = self.masks, self._sums.masked, self._sums.groups
        can_mend = self.rows.is_line and smoother.degree == 0 and groups is None
        bandwidth = smoother.kernel.bandwidth if can_mend else 0.0
        exact, most_work = None, self._most_exact_work()
        for part, sums, floors, own_sums in self._sums.runs(smoother):
            tile = self._scratch.empty(len(floors), masks.cells)
            for side in sides:
                if masked.find_residuals(part.start, sums, floors, own_sums, side, bandwidth, tile):
                    exact = exact or smoother.exact_on(self.rows.arranged)
                    if exact.work_on_residuals < most_work:
                        until_done(exact.fill_residuals, part.start, groups, masks.units, masks.values, side, tile)
                    else:
                        self._has_left_cells = True
                yield part, side, tile

    def _most_exact_work(self) -> float:
        """Where test rows fill a stretch of the line, the exact loop costs their square, and a refit interpolates."""
        rows, splits = len(self.rows), self.masks.splits
        return splits * (rows + 5_000) * _REFIT_WORK_PER_ROW if self._may_refit and self.rows.is_line else math.inf
