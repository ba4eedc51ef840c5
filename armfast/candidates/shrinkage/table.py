"""The functions of single columns that the shrunk models are built from, worked out from the x of all rows."""

import math

import numpy as np

from armfast.candidates.additive.layout import Layout
from armfast.forms.axis import Axis
from armfast.forms.series import Terms
from armfast.support import limits
from armfast.support.arrays import Floats, Indices, Mask
from armfast.support.products import dot
from armfast.support.records import frozen

_FUNCTIONS_PER_NUMBER = 16  # twice as many under four columns
_FUNCTIONS_OF_NUMBERS = 600
_FUNCTIONS_OF_LEVELS = 2000


@frozen
class FunctionTable:
    """The constant, and then each axis's functions: a number and its cosines, or levels by falling share.

    Constant columns, and copies of earlier ones, have none.
    """

    terms: Terms
    axis: Indices  # of each function; −1 for the constant
    frequency: Floats  # 1 but for the higher cosines
    variance: Floats  # the prior variance that makes a function's effect of size 1
    is_wave: Mask
    is_long_tailed: Mask  # a number itself, if some row lies further out than a normal law would put it

    @staticmethod
    def of(layout: Layout, x: Floats) -> "FunctionTable":
        live = np.flatnonzero(layout.sizes).tolist()
        numbers = sum(layout.axes[place].shares is None for place in live)
        count = max(1, min(_FUNCTIONS_PER_NUMBER * (1 + (len(live) < 4)), _FUNCTIONS_OF_NUMBERS // max(numbers, 1)))
        least_share = _least_share([layout.axes[place] for place in live])
        rows = [(-1, 0, 1.0, 1.0, False, False)]
        for place in live:
            axis = layout.axes[place]
            if axis.shares is None:
                variance, is_far = _describe_line(axis, x)
                rows.append((place, 1, 1.0, variance, False, is_far and layout.sizes[place] > 1))
                rows += [(place, k + 1, float(k), 1.0, True, False) for k in range(1, min(count, layout.sizes[place]))]
            else:
                rows += [(place, k, 1.0, variance, False, False) for k, variance in _levels(axis.shares, least_share)]
        way_out = "Choose fewer with columns=."
        limits.refuse_above(min(len(rows), len(x)), limits.TERMS, "columns and levels for so many rows", way_out)
        places, functions, *rest = map(np.array, zip(*rows, strict=True))
        return FunctionTable(Terms(layout.axes, np.maximum(places, 0)[:, None], functions[:, None]), places, *rest)


def _describe_line(axis: Axis, x: Floats) -> tuple[float, bool]:
    """Return the variance for a number's first function, which is √3 times its position, and if it is long-tailed."""
    positions = (x[:, axis.column] - axis.centre) / axis.half_range
    positions -= positions.mean()
    variance = float(dot(positions, positions)) / len(x)
    return 1 / (3 * variance), np.abs(positions).max() > (1 + math.sqrt(2 * math.log(len(x)))) * variance**0.5


def _least_share(axes: list[Axis]) -> float:
    """Return the share that a level must exceed to have an effect of its own. Rarer ones have one in common."""
    shares = np.concatenate([np.zeros(_FUNCTIONS_OF_LEVELS + 1), *(a.shares for a in axes if a.shares is not None)])
    return float(np.sort(shares)[-_FUNCTIONS_OF_LEVELS - 1])


def _levels(shares: Floats, least_share: float) -> list[tuple[int, float]]:
    """Return the function and the variance of each level. One of two levels stands for both."""
    if len(shares) == 2:
        return [(1, 2.0)]
    order = np.argsort(-shares, kind="stable")
    return [(level or len(shares), 1.0) for level in order[shares[order] > least_share].tolist()]
