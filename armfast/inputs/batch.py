"""Several splits of the rows, in the shape that shared computations want."""

import numpy as np

from armfast._native import density
from armfast.support.arrays import Bytes, Floats, Indices, Mask
from armfast.support.caching import cached
from armfast.support.records import frozen

# A row's role in a split. In three-stage ARM some test rows calibrate the scale; otherwise all are scored.
TRAIN, CALIBRATE, SCORE = 1, 2, 4
TEST = CALIBRATE | SCORE


@frozen
class Batch:
    """Rows go to training in whole *units*: groups, random blocks on large inputs, or else single rows."""

    first: int  # the number of this batch's first split
    units: Indices | None  # each row's unit, or None if it is its own; the same in every batch of a fit
    unit_roles: Bytes  # units × splits: TRAIN, SCORE, or 0 if a user's split leaves the unit out
    seeds: Indices  # one for each split
    calibrating: Mask | None = None  # rows × splits, in three-stage ARM
    needs_own_residuals: bool = True  # if not, no one reads the residuals at training rows

    def __len__(self) -> int:
        return len(self.seeds)

    @cached
    def roles(self) -> Bytes:
        """rows × splits"""
        roles = self.unit_roles if self.units is None else self.unit_roles.take(self.units, axis=0)
        return roles if self.calibrating is None else np.where(self.calibrating, np.uint8(CALIBRATE), roles)

    @cached
    def is_training(self) -> Mask:
        """rows × splits"""
        return self.roles == TRAIN

    @cached
    def counts(self) -> Floats:
        """3 × splits: the number of rows that train, calibrate and are scored."""
        return self.totals(None)

    @cached
    def training_counts(self) -> Indices:
        return self.counts[0].astype(np.int64)

    def totals(self, values: Floats | None) -> Floats:
        """Return 3 × splits: the sums of one value for each row, or of ones, in each of the three roles."""
        roles = self.unit_roles if self.calibrating is None else self.roles
        if self.calibrating is None and self.units is not None:
            values = np.bincount(self.units, values, minlength=len(roles)).astype(float)
        totals = np.zeros((3, len(self)))
        density.totals(np.ones(len(roles)) if values is None else values, roles, totals)
        return totals

    def select(self, splits: slice) -> "Batch":
        calibrating = None if self.calibrating is None else self.calibrating[:, splits].copy()
        roles, seeds = self.unit_roles[:, splits].copy(), self.seeds[splits]
        return Batch(self.first + splits.start, self.units, roles, seeds, calibrating, self.needs_own_residuals)

    def rows_in(self, split: int, role: int) -> Indices:
        return (self.roles[:, split] & role != 0).nonzero()[0]
