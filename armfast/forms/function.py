"""A fitted function: a constant plus a weighted sum of forms."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby
from typing import Any, ClassVar

import numpy as np

from armfast._native import evaluator
from armfast.forms.words import Words
from armfast.support.arrays import Floats, chunks
from armfast.support.caching import cached
from armfast.support.records import record

FEW_ROWS = 8
_WORK_PER_CALL = 50_000_000  # in multiplications: well under a second, after which Ctrl-C gets its turn


class Form:
    """The base of the records that the C evaluator knows."""

    KIND: ClassVar[int]  # the place in FORM_KINDS of `src/evaluator/model.c`
    has_own_loop: ClassVar[bool] = False  # whether `values` and `gradients` beat the evaluator on many rows

    @property
    def cost(self) -> int:
        """About how many multiplications the evaluator spends on one row."""
        raise NotImplementedError

    def write(self, words: Words) -> None:
        raise NotImplementedError

    def pieces(self) -> Iterable["Form"]:
        """Return forms that sum to this one, and that are each within the evaluator's limits."""
        return (self,)

    def values(self, x: Floats) -> Floats:
        raise NotImplementedError

    @classmethod
    def add_values(cls, weighted: Sequence[tuple[float, Any]], x: Floats, out: Floats) -> None:
        """Add the weighted values of forms of this class, which may have work to share."""
        for weight, form in weighted:
            out += weight * form.values(x)

    def gradients(self, x: Floats) -> Floats | None:
        """Return rows × columns, or None to leave it to the evaluator."""
        return None

    def merge_key(self) -> Hashable:
        """Forms of one class with equal keys are added up by `merge`."""
        return id(self)

    @classmethod
    def merge(cls, weights: Sequence[float], forms: Sequence[Any]) -> tuple[float, "Form"]:
        return sum(weights), forms[0]


@record
class Function:
    width: int  # the number of columns given to `fit`
    constant: float
    weights: tuple[float, ...] = ()
    forms: tuple[Form, ...] = ()

    @staticmethod
    def of(width: int, constant: float, *forms: Form) -> "Function":
        return Function(width, float(constant), (1.0,) * len(forms), forms)

    @staticmethod
    def average(weights: Iterable[float], functions: Sequence["Function"]) -> "Function":
        """Return the weighted sum of functions, with like forms merged."""
        weights = [float(weight) for weight in weights]
        alike: dict[tuple[type, Hashable], tuple[list[float], list[Form]]] = {}
        for outer, function in zip(weights, functions, strict=True):
            for inner, form in zip(function.weights, function.forms, strict=True):
                group = alike.setdefault((type(form), form.merge_key()), ([], []))
                group[0].append(outer * inner)
                group[1].append(form)
        merged = [(w[0], forms[0]) if len(w) == 1 else forms[0].merge(w, forms) for w, forms in alike.values()]
        # Summing about one constant keeps a large offset of y exact when the weights sum to 1.
        base, total = functions[0].constant, sum(weights)
        constant = sum(w * (f.constant - base) for w, f in zip(weights, functions, strict=True))
        constant += base if abs(total - 1) < 1e-12 else total * base
        return Function(functions[0].width, constant, tuple(w for w, _ in merged), tuple(form for _, form in merged))

    def write(self, words: Words) -> None:
        pieces = [(weight, piece) for weight, form in self._weighted() for piece in form.pieces()]
        words.real(self.constant)
        words.integer(len(pieces))
        for weight, piece in pieces:
            words.integer(piece.KIND)
            words.real(weight)
            piece.write(words)

    def values(self, x: Floats) -> Floats:
        if len(x) <= self._rows_per_call:
            out = np.empty(len(x))
            self._opened.values(x, out)
            return out
        own, rest = self._by_loop
        out = rest._evaluate(rest._opened.values, x, np.empty(len(x))) if rest.forms else np.full(len(x), rest.constant)
        for kind, alike in groupby(own, key=lambda each: type(each[1])):
            kind.add_values(list(alike), x, out)
        return out

    def gradients(self, x: Floats) -> Floats:
        own, rest = self._by_loop if len(x) > FEW_ROWS else ([], self)
        out = rest._evaluate(rest._opened.gradients, x, np.empty(x.shape))
        for weight, form in own:
            slopes = form.gradients(x)
            if slopes is None:
                alone = Function.of(self.width, 0, form)
                slopes = alone._evaluate(alone._opened.gradients, x, np.empty(x.shape))
            out += weight * slopes
        return out

    def _weighted(self) -> Iterable[tuple[float, Form]]:
        return zip(self.weights, self.forms, strict=True)

    def _evaluate(self, loop: Any, x: Floats, out: Floats) -> Floats:
        for part in chunks(len(x), self._rows_per_call):
            loop(x[part], out[part])
        return out

    @cached
    def _rows_per_call(self) -> int:
        """The most rows that one call of the evaluator should get."""
        cost = 1
        for form in self.forms:
            if form.has_own_loop:
                return FEW_ROWS
            cost += form.cost
        return max(FEW_ROWS, _WORK_PER_CALL // cost)

    @cached
    def _opened(self) -> evaluator.Sum:
        words = Words()
        self.write(words)
        return evaluator.Sum(bytes(words), self.width)

    @property
    def _by_loop(self) -> tuple[list[tuple[float, Form]], "Function"]:
        """The forms with their own loop, and the function without them."""
        own = [(weight, form) for weight, form in self._weighted() if form.has_own_loop]
        return own, self._without_own_loops if own else self

    @cached
    def _without_own_loops(self) -> "Function":
        rest = [(weight, form) for weight, form in self._weighted() if not form.has_own_loop]
        return Function(self.width, self.constant, tuple(w for w, _ in rest), tuple(form for _, form in rest))
