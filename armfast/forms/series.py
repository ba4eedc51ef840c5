"""Series: linear combinations of terms, each a product of axis functions."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from armfast._native import evaluator
from armfast.forms.axis import CATEGORY, Axis
from armfast.forms.function import Form
from armfast.forms.words import Words
from armfast.inputs.data import Data
from armfast.support.arrays import Floats, Indices
from armfast.support.caching import cached
from armfast.support.records import record

# The (axis, function) pair of each factor. The empty term is the constant 1.
Term = tuple[tuple[int, int], ...]


@record
class Terms:
    axes: tuple[Axis, ...]
    axis_of: Indices  # terms × factors
    function_of: Indices  # terms × factors; 0 is the constant 1, which pads short terms

    @staticmethod
    def of(axes: Sequence[Axis], terms: Sequence[Term]) -> "Terms":
        factors = max(1, max(map(len, terms), default=0))
        padding = [((0, 0),) * (factors - length) for length in range(factors + 1)]
        flat = [number for term in terms for factor in term + padding[len(term)] for number in factor]
        pairs = np.array(flat, dtype=np.int64).reshape(len(terms), factors, 2)
        return Terms(tuple(axes), pairs[:, :, 0].copy(), pairs[:, :, 1].copy())

    def __len__(self) -> int:
        return len(self.axis_of)

    def take(self, terms: Indices | slice) -> "Terms":
        return Terms(self.axes, self.axis_of[terms], self.function_of[terms])

    def with_shares_of(self, data: Data) -> "Terms":
        """Return the same terms, in which a level that these rows lack gets their average effect."""
        if not self._has_categories:
            return self
        axes = tuple(
            axis
            if axis.shares is None
            else Axis.of_levels(axis.column, data.level_shares(axis.column, len(axis.shares)))
            for axis in self.axes
        )
        return replace(self, axes=axes)

    def design(self, x: Floats, out: Floats | None = None, *, differentiated: int = -1) -> Floats:
        """Return terms × rows, in the first rows of `out` if given.

        The functions of the column `differentiated` are replaced by their slopes. Terms without it are unchanged.
        """
        out = np.empty((len(self), len(x))) if out is None else out
        self._opened.design(x, differentiated, out)
        return out

    def write(self, words: Words) -> None:
        words.copy(self._bytes)

    def fit_one_table(self) -> bool:
        """Whether the evaluator has room for all the axis functions of one row."""
        if sum(self.function_of.ravel().tolist()) < evaluator.TABLE_LIMIT:
            return True
        return bool(self.highest_functions().sum() < evaluator.TABLE_LIMIT)

    def highest_functions(self) -> Indices:
        """Return how many functions of each axis the terms need."""
        highest = np.zeros(len(self.axes), dtype=np.int64)
        np.maximum.at(highest, self.axis_of.ravel(), self.function_of.ravel())
        return highest

    @cached
    def _has_categories(self) -> bool:
        return CATEGORY in [axis.kind for axis in self.axes]

    @cached
    def _bytes(self) -> bytes:
        words = Words()
        words.integer(len(self.axes))
        for axis in self.axes:
            axis.write(words)
        words.integer(*self.axis_of.shape)
        words.integers(self.axis_of)
        words.integers(self.function_of)
        return bytes(words)

    @cached
    def _opened(self) -> evaluator.Terms:
        return evaluator.Terms(self._bytes, 1 + max([-1] + [axis.column for axis in self.axes]))


@record
class Series(Form):
    KIND = 0

    terms: Terms
    coefficients: Floats

    @property
    def cost(self) -> int:
        return self.terms.axis_of.size + 10 * len(self.terms.axes)

    def write(self, words: Words) -> None:
        self.terms.write(words)
        words.reals(self.coefficients)

    def pieces(self) -> Iterable["Series"]:
        # A term with a zero coefficient may be of a column that this model never checks, so it must not be read.
        nonzero = self.coefficients.nonzero()[0]
        live, count = self if len(nonzero) == len(self.coefficients) else self._take(nonzero), len(nonzero)
        if count <= 1 or live.terms.fit_one_table():
            return (live,)
        return (*live._take(slice(count // 2)).pieces(), *live._take(slice(count // 2, count)).pieces())

    def merge_key(self) -> Hashable:
        return id(self.terms)

    @classmethod
    def merge(cls, weights: Sequence[float], forms: Sequence["Series"]) -> tuple[float, "Series"]:
        return 1.0, Series(forms[0].terms, np.array(weights) @ np.array([form.coefficients for form in forms]))

    def _take(self, terms: Indices | slice) -> "Series":
        return Series(self.terms.take(terms), self.coefficients[terms])
