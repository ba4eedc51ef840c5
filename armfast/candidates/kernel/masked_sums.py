"""Kernel sums at the training rows themselves, under all masks. Each kernel value is found once for all of them."""

from collections.abc import Iterator

import numpy as np

from armfast._native import aligned, kernel_line, kernel_splits
from armfast.candidates.kernel.masks import Masks
from armfast.forms.kernel_sums.line import DIRECT, INTERPOLATED, Field, Gaussian
from armfast.forms.kernel_sums.rows import KernelRows
from armfast.forms.smoother import Smoother
from armfast.support.arrays import Floats, Indices, chunks
from armfast.support.caching import cached

_CELLS_PER_RUN = 10_000  # of rows × masks, so that a run's sums and residuals stay in cache
_LARGEST_DIRECT_GROUP = 500

# Some arranged rows, with the sums, floors and own sums that `MaskedRows.find_residuals` takes.
RunSums = tuple[slice, Floats, Floats, Floats]


class MaskedSums:
    """A row is left out of its own sums, and so is its whole group if `groups` are given. One thread may use this."""

    def __init__(self, rows: KernelRows, masks: Masks, groups: Indices | None) -> None:
        self.rows, self.masks = rows, masks
        arranged = rows.arranged
        self.groups = None if groups is None else groups[arranged.order]
        self._x, spares = arranged.x[0], None
        if masks.spares is not None:
            places = rows.places[masks.spares]
            spare_rows = (self._x[places], arranged.y[places], arranged.weight[places])
            spares = kernel_splits.Spares(*spare_rows, arranged.total_weight)
        all_rows = (self._x, arranged.y, arranged.weight, arranged.total_weight)
        self.masked = kernel_splits.MaskedRows(*all_rows, masks.units, masks.values, masks.roles, spares)
        self._run_size = _CELLS_PER_RUN // masks.cells
        self._scratch = aligned.Scratch()
        self._last_field: Field | None = None

    def runs(self, smoother: Smoother) -> Iterator[RunSums]:
        if self.rows.is_line:
            return self._on_line(smoother.kernel)
        return self._all_untrusted() if smoother.slopes else self._in_space(smoother)

    def _all_untrusted(self) -> Iterator[RunSums]:
        """Local planes in several columns have the exact loop only."""
        for part in chunks(len(self.rows), self._run_size):
            count = part.stop - part.start
            yield part, np.zeros((count, 2, self.masks.cells)), np.full(count, np.inf), np.empty((count, 0))

    def _in_space(self, smoother: Smoother) -> Iterator[RunSums]:
        labels = (self.rows.arranged.order if self.groups is None else self.groups).astype(np.float64)
        units, masks = self.masks.units, self.masks.values
        for part, by_unit, floors in smoother.space.sums_at_rows(units, len(masks), labels):
            sums = (by_unit.reshape(len(masks), -1).T @ masks).reshape(2, -1, masks.shape[1])
            yield part, sums.transpose(1, 0, 2), floors, np.empty((len(floors), 0))

    def _on_line(self, kernel: Gaussian) -> Iterator[RunSums]:
        arranged, x, field = self.rows.arranged, self._x, self._field(kernel)
        is_direct = field.sources is x and self.groups is None
        floors = kernel.floors(x, x, arranged.weight, DIRECT if is_direct else INTERPOLATED)
        own_sums = arranged.charges if self.groups is None else self._sums_within_groups(kernel)
        for part, sums in field.runs(x, self._run_size, self._scratch.empty):
            yield part, sums.reshape(len(sums), 2 * kernel.powers, -1), floors[part], own_sums[part]

    def _field(self, kernel: Gaussian) -> Field:
        """Start from the nodes of the last kernel if that was narrower, and else from the rows."""
        last = self._last_field
        if last is not None and last.kernel.bandwidth <= kernel.bandwidth and last.kernel.powers >= kernel.powers:
            self._last_field = Field(kernel, last.sources, last.charges)
        else:
            self._last_field = Field(kernel, *self._condense_rows(kernel))
        return self._last_field

    def _condense_rows(self, kernel: Gaussian) -> tuple[Floats, Floats]:
        """Do the first step of `Field` in runs, so that the masked charges of all rows never exist together."""
        x, columns = self._x, 2 * self.masks.values.shape[1]
        boxes = kernel.boxes(x, columns)
        if boxes is None:
            return x, self._masked_charges(slice(0, len(x)))
        charges = aligned.empty(len(boxes.nodes), columns)
        for box, part in boxes.runs(self._run_size):
            boxes.gather(box, self._masked_charges(part), charges)
        return boxes.nodes, charges

    def _masked_charges(self, part: slice) -> Floats:
        out = aligned.empty(part.stop - part.start, 2 * self.masks.values.shape[1])
        self.masked.fill_charges(part.start, out)
        return out

    def _sums_within_groups(self, kernel: Gaussian) -> Floats:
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

    @cached
    def _by_group(self) -> tuple[Indices, Indices]:
        """The order that brings each group's rows together, still sorted, and each group's first place and size."""
        assert self.groups is not None
        sizes = np.bincount(self.groups)
        return self.groups.argsort(kind="stable"), np.column_stack([sizes.cumsum() - sizes, sizes])[sizes > 0]
