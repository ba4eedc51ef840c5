"""A smoother's residuals on many splits at once. Each kernel value is found once, and multiplied by all their masks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armfast._native import kernel_line, kernel_splits
from armfast.forms.kernel_sums.line import Field, Kernel
from armfast.forms.kernel_sums.rows import KernelRows
from armfast.forms.kernel_sums.space import TARGETS_PER_TILE
from armfast.forms.smoother import Smoother, until_done
from armfast.support.arrays import Floats, Indices, Mask, chunks
from armfast.support.interruption import checkpoint

_CELLS_PER_TILE = 50_000  # of rows × splits, so that a tile's sums and residuals stay in cache
_LARGEST_DIRECT_GROUP = 500


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Splits of some rows. A test row is predicted by the training rows, and a training row by the other ones."""

    rows: KernelRows
    given_units: Indices  # of each row
    trains: Mask  # units × splits
    groups: Indices | None = None  # if given, a training row's whole group is left out; no split may divide a group
    needs_own: bool = True  # if not, the residuals at training rows are arbitrary

    @staticmethod
    def unsplit(rows: KernelRows, groups: Indices | None = None) -> "HeldOut":
        """Return the one split in which all rows train."""
        return HeldOut(rows, np.zeros(len(rows), dtype=np.int64), np.ones((1, 1), dtype=bool), groups)

    def __len__(self) -> int:
        return self.trains.shape[1]

    @cached_property
    def units(self) -> Indices:
        """Of the arranged rows."""
        return self.given_units[self.rows.arranged.order]

    def residuals(self, smoother: Smoother) -> Floats:
        """Return rows × splits."""
        out = np.empty((len(self.rows), len(self)))
        for part, tile in self.tiles(smoother):
            out[self.rows.arranged.order[part]] = tile
        return out

    def training_squares(self, smoother: Smoother) -> Floats:
        """Return each split's weighted sum of squares over its training rows: its cross-validation score."""
        totals = np.zeros(len(self))
        for part, tile in self.tiles(smoother):
            self.add_squares(part, tile, self.trains, totals)
        return totals

    def add_squares(self, part: slice, tile: Floats, is_in: Mask, totals: Floats) -> None:
        weight = self.rows.arranged.weight[part]
        kernel_splits.add_squares(tile, weight, self.units[part], is_in.view(np.uint8), totals)

    def tiles(self, smoother: Smoother) -> Iterator[tuple[slice, Floats]]:
        """Yield slices of the arranged rows, each with its rows × splits of residuals."""
        shared = self._on_line if self.rows.is_line else self._none_shared if smoother.slopes else self._in_space
        for part, tile, has_missing in shared(smoother):
            if has_missing:
                splits = (self._labels, self.units, self.trains.view(np.uint8))
                until_done(smoother.exact.fill_residuals, part.start, *splits, tile)
            yield part, tile

    @cached_property
    def _labels(self) -> Indices:
        order = self.rows.arranged.order
        return order if self.groups is None else self.groups[order]

    @cached_property
    def _is_paired(self) -> bool:
        """Whether every second split is the complement of the one before.

        Complements are found by subtraction, and only on a line is it cheap to mend what that loses.
        """
        return self.rows.is_line and len(self) % 2 == 0 and bool((self.trains[:, ::2] != self.trains[:, 1::2]).all())

    @cached_property
    def _masks(self) -> Floats:
        """units × masks. Pairs have one mask each, and then one of all rows."""
        if not self._is_paired:
            return self.trains.astype(np.float64)
        masks = np.ones((len(self.trains), len(self) // 2 + 1))
        masks[:, :-1] = self.trains[:, ::2]
        return masks

    def _finish(self, part: slice, sums: Floats, floors: Floats, own_sums: Floats) -> tuple[slice, Floats, bool]:
        tile = np.empty((len(sums), len(self)))
        splits = (self.units[part], self._masks, self._is_paired, self.needs_own)
        missing = kernel_splits.find_residuals(sums, floors, self.rows.arranged.y[part], own_sums, *splits, tile)
        return part, tile, missing > 0

    def _none_shared(self, smoother: Smoother) -> Iterator[tuple[slice, Floats, bool]]:
        for part in chunks(len(self.rows), _CELLS_PER_TILE // len(self)):
            yield part, np.full((part.stop - part.start, len(self)), np.nan), True

    def _in_space(self, smoother: Smoother) -> Iterator[tuple[slice, Floats, bool]]:
        labels, unit_count = self._labels.astype(np.float64), len(self.trains)
        for part in chunks(len(self.rows), TARGETS_PER_TILE if unit_count < 2_000 else TARGETS_PER_TILE // 4):
            by_unit, floors = smoother.space.sums(self.rows.x[part], self.units, unit_count, (labels, labels[part]))
            sums = (by_unit.reshape(unit_count, -1).T @ self._masks).reshape(2, len(floors), -1)
            yield self._finish(part, sums.transpose(1, 0, 2), floors, np.empty((len(floors), 0)))

    def _on_line(self, smoother: Smoother) -> Iterator[tuple[slice, Floats, bool]]:
        arranged, kernel, masks = self.rows.arranged, smoother.kernel, self._masks.shape[1]
        x = arranged.x[0]
        boxes = kernel.boxes(x)
        runs = boxes.runs(_CELLS_PER_TILE // len(self))
        charges = np.empty((len(boxes.nodes), 2 * masks))
        for box, part in runs:
            masked = np.empty((part.stop - part.start, 2 * masks))
            kernel_splits.fill_charges(self._masks, self.units[part], arranged.charges[part], masked)
            boxes.gather(box, masked, charges)
        at_nodes = Field(kernel, boxes.nodes, charges).sums(boxes.nodes)

        floors = kernel.floors(x, x, arranged.weight)
        own_sums = arranged.charges if self.groups is None else self._sums_within_groups(kernel)
        for box, part in runs:
            checkpoint()
            sums = np.empty((part.stop - part.start, at_nodes.shape[1]))
            boxes.spread(box, at_nodes, sums)
            yield self._finish(part, sums.reshape(len(sums), -1, masks), floors[part], own_sums[part])

    def _sums_within_groups(self, kernel: Kernel) -> Floats:
        """Return what each row's own group adds to its sums."""
        order, spans = self._by_group
        x, charges = self.rows.arranged.x[0, order], self.rows.arranged.charges[order]
        sums = np.empty((len(x), 2 * kernel.powers))
        is_small = spans[:, 1] <= _LARGEST_DIRECT_GROUP
        small = spans[is_small]
        for part in chunks(len(small), 1_000):
            kernel_line.sum_within(small[part], x, charges, kernel.bandwidth, kernel.unit, sums)
        for first, count in spans[~is_small].tolist():
            group = slice(first, first + count)
            sums[group] = Field(kernel, x[group], charges[group]).sums(x[group])
        out = np.empty_like(sums)
        out[order] = sums
        return out

    @cached_property
    def _by_group(self) -> tuple[Indices, Indices]:
        """The order that brings each group's rows together, still sorted, and each group's first place and size."""
        sizes = np.bincount(self._labels)
        return self._labels.argsort(kind="stable"), np.column_stack([sizes.cumsum() - sizes, sizes])[sizes > 0]
