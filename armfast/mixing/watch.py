"""A bounded sample of held-out residuals, on which stacking, the stopping rule, intervals and the summary all build."""

import math

import numpy as np

from armfast._native import masks
from armfast.inputs.batch import TEST, Batch
from armfast.mixing.splits import Splits
from armfast.support.arrays import Indices
from armfast.support.records import frozen

MOST_ROWS = 20_000


@frozen
class Watch:
    """A *cell* is one of these rows, in one of the first splits in which it is a test row."""

    rows: Indices
    splits: int

    @staticmethod
    def of(splits: Splits, candidates: int, is_stacking: bool) -> "Watch":
        """Stacking wants every cell. The others need each row only a few times."""
        if is_stacking:
            most_rows, cells = 10 * MOST_ROWS, min(4_000_000, 16_000_000 // candidates)
        else:
            most_rows, cells = MOST_ROWS, min(2 * MOST_ROWS, 4 * splits.rows, 4_000_000 // candidates)
        count = min(splits.rows, most_rows, cells)
        rows = np.arange(count)
        if count < splits.rows:
            # One row from each of `count` equal runs.
            edges = np.arange(count + 1) * splits.rows // count
            rows = np.random.default_rng(splits.seed).integers(edges[:-1], edges[1:])
        return Watch(rows, math.ceil(cells / (count * splits.test_share)))

    def cells(self, batch: Batch) -> tuple[Indices, Indices]:
        """Return the row and the split within the batch of each cell, sorted by split."""
        if batch.first >= self.splits:
            return self.rows[:0], self.rows[:0]
        units = self.rows if batch.units is None else batch.units[self.rows]
        roles = batch.unit_roles[:, : self.splits - batch.first]
        room = np.empty((2, len(units) * roles.shape[1]), dtype=np.int64)
        count = masks.list_cells(roles, TEST, self.rows, units, room)
        return room[0, :count], room[1, :count]
