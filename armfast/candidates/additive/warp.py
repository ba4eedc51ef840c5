"""The smooth, rising map under the cosine basis, which puts more wiggles where there are more rows."""

from itertools import pairwise

import numpy as np

from armfast.forms.curve import Curve
from armfast.support.arrays import Floats

DECILES = np.linspace(0, 1, 11)
_SMALLEST_GAP = 1e-12  # between knots; closer deciles are ties


def warp_through(deciles: Floats) -> Curve:
    """Map [−1, 1] to [0, 1] by the mean of the position and the rank. The map is constant outside.

    `deciles` are the nine inner ones, on the scale of s. The rank is interpolated by monotone cubics.
    """
    knots, ranks = _merge_ties(deciles.tolist())
    heights = [((knot + 1) / 2 + rank) / 2 for knot, rank in zip(knots, ranks, strict=True)]
    gaps = [right - left for left, right in pairwise(knots)]
    chords = [(right - left) / gap for (left, right), gap in zip(pairwise(heights), gaps, strict=True)]
    # The harmonic mean is under twice the smaller chord, which keeps each cubic rising.
    slopes = [chords[0], *(2 * left * right / (left + right) for left, right in pairwise(chords)), chords[-1]]
    cubics = [
        (height, left, (3 * chord - 2 * left - right) / gap, (left + right - 2 * chord) / gap**2)
        for height, (left, right), chord, gap in zip(heights[:-1], pairwise(slopes), chords, gaps, strict=True)
    ]
    return Curve(np.array(knots), np.array([(0, 0, 0, 0), *cubics, (1, 0, 0, 0)], dtype=np.float64))


def _merge_ties(deciles: list[float]) -> tuple[list[float], list[float]]:
    """Return distinct knots from −1 to 1, and their ranks. Tied deciles share their mean rank."""
    knots, ranks = [-1.0], [0.0]
    first_tied = 0.0
    for decile, rank in zip(deciles, DECILES[1:-1].tolist(), strict=True):
        if knots[-1] + _SMALLEST_GAP < decile < 1 - _SMALLEST_GAP:
            knots.append(decile)
            ranks.append(rank)
            first_tied = rank
        elif len(knots) > 1 and decile < 1 - _SMALLEST_GAP:
            ranks[-1] = (first_tied + rank) / 2
    return [*knots, 1.0], [*ranks, 1.0]
