"""Piecewise cubics."""

from armfast.forms.words import Words
from armfast.support.arrays import Floats
from armfast.support.records import record


@record
class Curve:
    """Piece i is a cubic in t − breaks[i − 1]. Piece 0, which lies below all breaks, is one in t − breaks[0]."""

    breaks: Floats  # rising
    cubics: Floats  # (breaks + 1) × 4, in rising powers

    def write(self, words: Words) -> None:
        words.integer(len(self.breaks))
        words.reals(self.breaks)
        words.reals(self.cubics)
