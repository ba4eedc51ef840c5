"""Axes: the functions 1, 2, ... of one column, from which a series builds its terms. See `src/evaluator/axis.c`."""

from struct import Struct

from armfast.forms.curve import Curve
from armfast.forms.words import Words
from armfast.support.arrays import Floats
from armfast.support.records import record

UNBOUNDED_POLYNOMIAL, POLYNOMIAL, TRIGONOMETRIC, FOURIER, COSINE, CATEGORY, BENT_COSINE = range(7)
_NUMBER_WORDS = Struct("<qqdd")


@record
class Axis:
    """A number enters as s = (x − centre) / half_range.

    A category's function k indicates level k, and its last function level 0. A level that is unknown, or whose share
    is zero, gets the mean of each indicator, and so the average effect.
    """

    kind: int
    column: int
    centre: float = 0.0
    half_range: float = 1.0
    warp: Curve | None = None  # of a cosine axis: maps s to [0, 1]
    shares: Floats | None = None  # of a category: each level's share of the training rows

    @staticmethod
    def spanning(kind: int, column: int, low: float, high: float, warp: Curve | None = None) -> "Axis":
        half_range = (high - low) / 2
        return Axis(kind, column, low + half_range, half_range or 1.0, warp)

    @staticmethod
    def of_levels(column: int, shares: Floats) -> "Axis":
        return Axis(CATEGORY, int(column), shares=shares)

    def write(self, words: Words) -> None:
        if self.shares is not None:
            words.integer(self.kind, self.column, len(self.shares))
            words.reals(self.shares)
            return
        words.copy(_NUMBER_WORDS.pack(self.kind, self.column, self.centre, self.half_range))
        if self.warp is not None:
            self.warp.write(words)
