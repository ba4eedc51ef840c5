"""Rows that hold the only instance of a level. No other row says anything about that level's effect."""

import numpy as np

from armfast.candidates.additive.layout import Layout
from armfast.inputs.levels import UNKNOWN_CODE
from armfast.support.arrays import Floats, Indices


def lone_rows(layout: Layout, x: Floats) -> tuple[Indices, Floats]:
    """Return those rows, and their x as a fit without them would see it. A number with two values has levels too."""
    stand_ins: dict[int, Floats] = {}
    for axis, size in zip(layout.axes, layout.sizes, strict=True):
        if axis.shares is None and size != 1:
            continue
        values = x[:, axis.column]
        codes = (values != values[0] if axis.shares is None else values).astype(np.int64)
        for row in np.flatnonzero(np.bincount(codes)[codes] == 1).tolist():
            other = values[row - 1] if axis.shares is None else UNKNOWN_CODE
            stand_ins.setdefault(row, x[row].copy())[axis.column] = other
    return np.array(list(stand_ins), dtype=np.int64), np.array(list(stand_ins.values())).reshape(-1, x.shape[1])
