"""The rows of a spline, in the shape that the compiled loops take."""

import math

import numpy as np

from armfast._native import smoothing
from armfast.inputs.data import Data
from armfast.support.arrays import Floats, Indices, Mask, chunks
from armfast.support.caching import cached
from armfast.support.records import frozen

_CELLS_PER_CALL = 4_000_000


@frozen
class Points:
    x: Floats  # the column times `scale`
    y: Floats
    weight: Floats
    order: Indices  # sorts x
    scale: float  # a power of two, so it rounds nothing, that keeps the cube of x's range finite

    @staticmethod
    def of(data: Data, column: int) -> "Points":
        x = data.x[:, column]
        order = x.argsort()
        scale = math.ldexp(1, -math.frexp(x[order[-1]] - x[order[0]])[1])
        return Points(x * scale, np.ascontiguousarray(data.y), data.weight_or_ones, order, scale)

    def __len__(self) -> int:
        return len(self.x)

    @cached
    def sorted(self) -> tuple[Floats, Floats, Floats]:
        return self.x[self.order], self.y[self.order], self.weight[self.order]

    def split_residuals(self, is_training: Mask, *, df: float = math.nan, penalty: float = math.nan) -> Floats:
        """Fit each split, by GCV unless told otherwise. Both matrices are rows × splits, as `Family.residuals` has."""
        table = np.empty(smoothing.table_shape(len(self)))
        masks, out = is_training.view(np.uint8), np.empty(is_training.shape)
        for part in chunks(masks.shape[1], _CELLS_PER_CALL // len(self)):
            smoothing.split_residuals(*self.sorted, self.order, masks[:, part], df, penalty, table, out[:, part])
        return out
