"""The residuals in one role, for each split of a batch, as the error laws see them."""

import numpy as np

from armfast._native import density
from armfast.inputs.batch import TRAIN
from armfast.support.arrays import Bytes, Floats, Indices
from armfast.support.records import frozen


@frozen
class Sums:
    """All that the normal law needs of the weighted residuals in one role, for each split."""

    count: Floats
    square_sum: Floats


@frozen
class Cells(Sums):
    """The residuals themselves too. Each counts times the root of its row's weight."""

    residuals: Floats  # rows × splits
    roles: Bytes  # rows × splits
    role: int
    root_weight: Floats

    @staticmethod
    def of(residuals: Floats, roles: Bytes | None = None) -> "Cells":
        """Take rows × splits residuals that are already weighted: all of them, or those whose role is TRAIN."""
        roles = np.full(residuals.shape, TRAIN, dtype=np.uint8) if roles is None else roles
        ones, counts = np.ones(len(residuals)), np.zeros((3, roles.shape[1]))
        density.totals(ones, roles, counts)
        return Cells(counts[0], square_sums_by_role(residuals, roles, ones)[0], residuals, roles, TRAIN, ones)

    def total(self, summand: density.Summand, inverse_scale: Floats) -> Floats:
        out = np.zeros(len(self.count))
        density.accumulate(summand, self.residuals, self.roles, self.role, self.root_weight, inverse_scale, out)
        return out

    def flattened(self) -> tuple[Floats, Indices]:
        """Return the weighted residuals, and the split of each."""
        rows, splits = np.nonzero(np.equal(self.roles, self.role))
        return self.residuals[rows, splits] * self.root_weight[rows], splits


def square_sums_by_role(residuals: Floats, roles: Bytes, weight: Floats) -> Floats:
    """Return the sums for TRAIN, CALIBRATE and SCORE, each for every split."""
    sums = np.zeros((3, residuals.shape[1]))
    density.square_sums(residuals, roles, weight, sums)
    return sums
