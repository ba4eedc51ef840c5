"""The coefficients of plain powers in the user's units, from those of the Legendre terms that were fitted."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from armfast.candidates.least_squares.solve import Solution
from armfast.forms.axis import Axis
from armfast.forms.series import Term, Terms
from armfast.inputs.data import Data
from armfast.support.arrays import Floats, chunks

_WIDE = np.longdouble
_LARGEST_REFINABLE_GROWTH = 1e8


class PowerExpansion:
    """Each fitted term as a sum of plain powers. `names` are the terms by (column, function), in the same order."""

    def __init__(self, names: Sequence[Term], terms: Terms) -> None:
        self.names, self.axes = names, {axis.column: axis for axis in terms.axes}
        highest = int(terms.function_of.max(initial=0))
        tables = {c: _legendre_in_powers(axis, highest) for c, axis in self.axes.items() if axis.shares is None}
        place = {name: index for index, name in enumerate(names)}
        self.cells: list[tuple[int, int]] = []  # (power, term)
        self.values = []
        for index, name in enumerate(names):
            choices = [[(c, j, tables[c][k, j]) for j in range(k + 1)] if c in tables else [(c, k, 1)] for c, k in name]
            for choice in product(*choices):
                if value := prod(share for _, _, share in choice):
                    self.cells.append((place[tuple((c, j) for c, j, _ in choice if j)], index))
                    self.values.append(value)

    def coefficients(self, fitted: Floats, offset: float) -> Floats:
        return self._expand(fitted, offset).astype(np.float64)

    def refined(self, solution: Solution, data: Data) -> Floats:
        """Polish by iterative refinement in extended precision, as the expansion may cancel many digits."""
        coefficients = self._expand(solution.coefficients, solution.offset)
        if solution.is_well_conditioned or self._growth() > _LARGEST_REFINABLE_GROWTH:
            return coefficients.astype(np.float64)
        inverse, step = solution.inverse_triangle(), np.zeros(solution.size)
        for _ in range(2):
            slopes = self._apply(self._correlations(coefficients, data), transposed=True).astype(np.float64)
            step[solution.kept] = inverse @ (slopes[solution.kept] @ inverse)
            coefficients += self._apply(step)
        return coefficients.astype(np.float64)

    def _expand(self, fitted: Floats, offset: float) -> np.ndarray:
        coefficients = self._apply(fitted)
        coefficients[:1] += offset
        return coefficients

    def _apply(self, vector: np.ndarray, transposed: bool = False) -> np.ndarray:
        cells = np.array(self.cells, dtype=np.int64).reshape(-1, 2).T
        targets, sources = cells[::-1] if transposed else cells
        out = np.zeros(len(self.names), dtype=_WIDE)
        np.add.at(out, targets, np.array(self.values, dtype=_WIDE) * vector[sources])
        return out

    def _growth(self) -> float:
        """How much larger than a term its plain powers can be."""
        reach = {c: np.log(2 + 2 * abs(axis.centre) / axis.half_range) for c, axis in self.axes.items()}
        logs = (sum(k * reach[c] for c, k in name if self.axes[c].shares is None) for name in self.names)
        return float(np.exp(min(max(logs, default=0), 700)))

    def _correlations(self, coefficients: np.ndarray, data: Data) -> np.ndarray:
        """Of each plain power with the weighted residuals."""
        total = np.zeros(len(self.names), dtype=_WIDE)
        for rows in chunks(len(data), 200_000 // max(1, len(self.names))):
            x = data.x[rows].astype(_WIDE)
            design = np.ones((len(self.names), len(x)), dtype=_WIDE)
            for values, name in zip(design, self.names, strict=True):
                for column, k in name:
                    shares = self.axes[column].shares
                    values *= x[:, column] ** k if shares is None else x[:, column] == k % len(shares)
            total += design @ (data.weight_or_ones[rows] * (data.y[rows] - coefficients @ design))
        return total


def _legendre_in_powers(axis: Axis, degree: int) -> np.ndarray:
    """Return degrees × powers of x, by the recurrence of `src/evaluator/axis.c`."""
    table = np.zeros((degree + 1, degree + 1), dtype=_WIDE)
    table[0, 0] = last_gain = 1
    for k in range(1, degree + 1):
        gain = np.sqrt(_WIDE(4) - _WIDE(1) / k**2)
        table[k] = gain * (np.roll(table[k - 1], 1) - axis.centre * table[k - 1]) / axis.half_range
        if k > 1:
            table[k] -= gain / last_gain * table[k - 2]
        last_gain = gain
    return table
