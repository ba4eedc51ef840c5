"""Rows that a fit must pass through if it is to use some column at all. The limit on leverage spares them."""

import numpy as np

from armfast.candidates.additive.layout import Layout
from armfast.inputs.levels import UNKNOWN_CODE
from armfast.support.arrays import Floats, Indices

FAR_SLACK = 0.01


def lone_rows(layout: Layout, x: Floats) -> tuple[Indices, Floats]:
    """Return the rows that hold the only instance of a level, and their x as a fit without them would see it.

    A number with two values has levels too.
    """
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


def far_rows(layout: Layout, x: Floats) -> Indices:
    """Return the rows that hold nearly all the square sum of a column on the cosine basis.

    Such a row pins the column's linear term, and the bounded functions then fit the other rows. No fit without the
    row could predict it, so CV skips it too.
    """
    columns = [axis.column for axis, size in zip(layout.axes, layout.sizes, strict=True) if axis.warp and size > 1]
    squares = x.T[columns]
    squares -= squares.mean(axis=1, keepdims=True)
    squares *= squares
    is_far = squares.max(axis=1) * len(x) > (1 - FAR_SLACK) * squares.sum(axis=1) * (len(x) - 1)
    return squares[is_far].argmax(axis=1)
