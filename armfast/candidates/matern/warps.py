"""The maps from numbers to the kernel's coordinates."""

from dataclasses import replace

import numpy as np

from armfast.forms.axis import Axis
from armfast.forms.curve import Curve

_MARGIN = 0.1  # of half the column's range


def ease_ends(axis: Axis) -> Axis:
    """Let a cosine axis's warp level off just beyond the data, so that the outermost rows lie on no kink."""
    if axis.warp is None:
        return axis
    breaks, inner = axis.warp.breaks, axis.warp.cubics[1:-1]
    width = breaks[-1] - breaks[-2]
    first, last = inner[0, 1], inner[-1] @ (0, 1, 2 * width, 3 * width**2)
    # A slope is steep where rows crowd at an end. The margin shrinks there, to keep the same reach.
    before, after = _MARGIN / max(2 * first, 1), _MARGIN / max(2 * last, 1)
    low, high = -first * before / 2, 1 + last * after / 2
    start = (low, 0, 0, 0), (low, 0, first / (2 * before), 0)
    end = (1, last, -last / (2 * after), 0), (high, 0, 0, 0)
    return replace(
        axis, warp=Curve(np.concatenate([[-1 - before], breaks, [1 + after]]), np.vstack([start, inner, end]))
    )
