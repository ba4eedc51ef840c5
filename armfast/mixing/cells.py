"""The residuals in one role, for each split of a batch, as the error laws see them."""

from dataclasses import dataclass

import numpy as np

from armfast._native import density
from armfast.inputs.batch import TRAIN
from armfast.support.arrays import Bytes, Floats


@dataclass(frozen=True)
class Cells:
    """A residual counts times the root of its row's weight. The normal law needs only the first two fields."""

    count: Floats
    square_sum: Floats
    residuals: Floats | None = None  # rows × splits
    roles: Bytes | None = None  # rows × splits
    role: int = TRAIN
    root_weight: Floats | None = None

    @staticmethod
    def of(residuals: Floats, roles: Bytes | None = None) -> "Cells":
        """Take rows × splits residuals that are already weighted: all of them, or those whose role is TRAIN."""
        roles = np.full(residuals.shape, TRAIN, dtype=np.uint8) if roles is None else roles
        ones = np.ones(len(residuals))
        sums = square_sums_by_role(residuals, roles, ones)[0]
        return Cells(ones @ (roles == TRAIN), sums, residuals, roles, TRAIN, ones)

    def total(self, summand: density.Summand, inverse_scale: Floats) -> Floats:
        assert self.residuals is not None and self.roles is not None and self.root_weight is not None
        out = np.zeros(len(self.count))
        density.accumulate(summand, self.residuals, self.roles, self.role, self.root_weight, inverse_scale, out)
        return out

    def flattened(self) -> tuple[Floats, np.ndarray]:
        """Return the weighted residuals, and the split of each."""
        assert self.residuals is not None and self.root_weight is not None
        rows, splits = np.nonzero(self.roles == self.role)
        return self.residuals[rows, splits] * self.root_weight[rows], splits


def square_sums_by_role(residuals: Floats, roles: Bytes, weight: Floats) -> Floats:
    """Return the sums for TRAIN, CALIBRATE and SCORE, each for every split."""
    sums = np.zeros((3, residuals.shape[1]))
    density.square_sums(residuals, roles, weight, sums)
    return sums
