"""Splits as masks, by which kernel values are multiplied."""

from dataclasses import dataclass

import numpy as np

from armfast.forms.kernel_sums.rows import KernelRows
from armfast.inputs.batch import TRAIN, Batch
from armfast.support.arrays import Bytes, Floats, Indices

# In a pair of complements, each row is tested once and trains once, so the pair's residuals fall into two *sides*.
# Each is named by the mask's value at which its cell belongs to the second split. Other splits have a single side.
TEST_SIDE, OWN_SIDE, BOTH_SIDES = 1.0, 0.0, -2.0


@dataclass(frozen=True, eq=False)
class Masks:
    units: Indices  # of the arranged rows
    values: Floats  # units × masks: 1 for training and else 0. After those of pairs comes a mask of all rows.
    roles: Floats  # the same, but −1 where a split leaves a unit out
    is_paired: bool  # whether each mask also stands for its complement, which is the next split

    @staticmethod
    def unsplit(rows: KernelRows) -> "Masks":
        """Return the one split in which all rows train."""
        return Masks(np.zeros(len(rows), dtype=np.int64), np.ones((1, 1)), np.ones((1, 1)), False)

    @staticmethod
    def of(batch: Batch, rows: KernelRows, splits: Indices | None = None) -> "Masks":
        units = rows.arranged.order if batch.units is None else batch.units[rows.arranged.order]
        roles = batch.unit_roles if splits is None else batch.unit_roles.take(splits, axis=1)
        trains = (roles == TRAIN).view(np.uint8)
        if not roles.all():
            return Masks(units, trains.astype(np.float64, order="C"), np.where(roles, trains, -1.0), False)
        # A complement's sums come by subtraction, and only on a line is it cheap to mend what that loses.
        is_paired = rows.is_line and _comes_in_complements(trains)
        values = np.ones((len(roles), roles.shape[1] // 2 + 1 if is_paired else roles.shape[1]))
        values[:, : -1 if is_paired else None] = trains[:, :: 1 + is_paired]
        return Masks(units, values, values, is_paired)

    @property
    def cells(self) -> int:
        """How many a row has on each side."""
        return self.values.shape[1] - self.is_paired

    @property
    def splits(self) -> int:
        return self.cells * (1 + self.is_paired)

    def sides(self, *wanted: float) -> tuple[float, ...]:
        return wanted if self.is_paired else (BOTH_SIDES,)

    def by_split(self, totals: dict[float, Floats], side: float) -> Floats:
        """Return one side's total for each split, from those of the cells at which the mask is 0 and is 1."""
        if not self.is_paired:
            return totals[BOTH_SIDES][int(side == OWN_SIDE)]
        return totals[side][:: -1 if side == OWN_SIDE else 1].T.ravel()

    def training_totals(self, values: Floats | None) -> Floats:
        """Return each split's sum, or count, over the arranged rows that train."""
        totals = np.bincount(self.units, values, len(self.values)) @ self.values
        return np.column_stack([totals[:-1], totals[-1] - totals[:-1]]).ravel() if self.is_paired else totals


def _comes_in_complements(trains: Bytes) -> bool:
    if trains.shape[1] % 2:
        return False
    pairs = np.ascontiguousarray(trains).view(np.uint16)
    return bool(((pairs == 0x0001) | (pairs == 0x0100)).all())
