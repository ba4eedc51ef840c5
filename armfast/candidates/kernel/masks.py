"""Splits as masks, by which kernel values are multiplied."""

import numpy as np

from armfast._native import aligned, masks
from armfast.forms.kernel_sums.rows import KernelRows
from armfast.inputs.batch import SCORE, TRAIN, Batch
from armfast.support.arrays import Bytes, Floats, Indices
from armfast.support.records import frozen

# In a pair of complements, each row is tested once and trains once, so the pair's residuals fall into two *sides*.
# Each is named by the mask's value at which its cell belongs to the second split. Other splits have a single side.
TEST_SIDE, OWN_SIDE, BOTH_SIDES = 1.0, 0.0, -2.0


@frozen
class Masks:
    units: Indices  # of the arranged rows
    values: Floats  # units × masks: 1 for training and else 0. Any masks past the cells pick all rows.
    roles: Floats  # the same, but −1 where a split leaves a unit out
    cells: int  # of a row, on each side: one for each split, or for each pair
    is_paired: bool  # whether each mask also stands for its complement, which is the next split
    spares: Indices | None = None  # the row that each pair does not train on, if any. Its mask is −1.

    @staticmethod
    def unsplit(rows: KernelRows) -> "Masks":
        """Return the one split in which all rows train."""
        return Masks(np.zeros(len(rows), dtype=np.int64), np.ones((1, 1)), np.ones((1, 1)), 1, False)

    @staticmethod
    def of(batch: Batch, rows: KernelRows, splits: Indices | None = None, *, allows_spares: bool = False) -> "Masks":
        units = rows.arranged.order if batch.units is None else batch.units[rows.arranged.order]
        roles = np.ascontiguousarray(batch.unit_roles) if splits is None else batch.unit_roles.take(splits, axis=1)
        # A complement's sums come by subtraction, and only on a line is it cheap to mend what that loses.
        is_paired = rows.is_line and masks.are_complements(roles, TRAIN + SCORE)
        may_have_spares = allows_spares and rows.is_line and not is_paired and batch.units is None
        spares = _find_spares(roles) if may_have_spares else None
        is_paired |= spares is not None
        cells = roles.shape[1] // (1 + is_paired)
        values = aligned.empty(len(roles), _padded(cells + is_paired))
        masks.fill_masks(roles, TRAIN, is_paired, values)
        if spares is not None:
            values[spares, np.arange(cells)] = -1
        used = values if is_paired or roles.all() else np.where(roles, values[:, :cells], -1.0)
        return Masks(units, values, used, cells, is_paired, spares)

    @property
    def splits(self) -> int:
        return self.cells * (1 + self.is_paired)

    def sides(self, *wanted: float) -> tuple[float, ...]:
        return wanted if self.is_paired else (BOTH_SIDES,)

    def zero_totals(self, sides: int, count: int) -> Floats:
        """Return `sides` × `count` × 2 × masks: room for totals over the cells at which the mask is 0, and is 1."""
        out = aligned.empty(sides * count * 2, self.values.shape[1])
        out.fill(0)
        return out.reshape(sides, count, 2, -1)

    def by_split(self, totals: Floats, side: float) -> Floats:
        """Return one side's totals as count × splits."""
        if not self.is_paired:
            return totals[:, int(side == OWN_SIDE), : self.cells]
        firsts_then_seconds = totals[:, :: -1 if side == OWN_SIDE else 1, : self.cells]
        return firsts_then_seconds.transpose(0, 2, 1).reshape(-1, self.splits)

    def training_totals(self, values: Floats | None) -> Floats:
        """Return each split's sum, or count, over the arranged rows that train."""
        totals = np.bincount(self.units, values, len(self.values)) @ self.values
        firsts = totals[: self.cells]
        return np.column_stack([firsts, totals[-1] - firsts]).ravel() if self.is_paired else firsts


def _find_spares(roles: Bytes) -> Indices | None:
    """Halves of an odd number of rows are complements but for one row, which both splits test."""
    spares = np.empty(roles.shape[1] // 2, dtype=np.int64)
    return spares if masks.find_spares(roles, TRAIN + SCORE, 2 * SCORE, spares) else None


def _padded(count: int) -> int:
    """Round a long row up to whole cache lines."""
    line = aligned.DOUBLES_PER_LINE
    return count if count < 2 * line else -(-count // line) * line
