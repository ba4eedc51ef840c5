"""Linear and Polynomial on rows that arrive one after another, at a cost of terms² a row."""

from dataclasses import replace

import numpy as np

from armfast._native import givens
from armfast.candidates.least_squares.basis import SeriesBasis
from armfast.candidates.least_squares.coefficients import PowerExpansion
from armfast.candidates.least_squares.fit import PowerFit
from armfast.candidates.least_squares.residuals import inflation
from armfast.candidates.least_squares.solve import design_with_y, offset_of
from armfast.forms.function import Function
from armfast.forms.series import Series, Term, Terms
from armfast.inputs.data import Data
from armfast.model.learner import Stream, Updates
from armfast.support.arrays import Floats, Indices
from armfast.support.records import Deferred, frozen, record


@record
class PowerStream(Stream):
    powers: tuple[Term, ...]
    terms: Terms
    offset: float
    rows: int
    triangle: Floats  # of the weighted terms and y − offset; see `src/givens.pyx`
    level_weights: dict[int, Floats]  # by column: each level's weight so far

    @staticmethod
    def empty(powers: tuple[Term, ...], basis: SeriesBasis, data: Data) -> "PowerStream":
        terms, triangle = basis.terms.with_shares_of(data), np.zeros((basis.size + 1,) * 2)
        level_weights = {axis.column: 0 * axis.shares for axis in terms.axes if axis.shares is not None}
        return PowerStream(powers, terms, offset_of(basis, data), 0, triangle, level_weights)

    @property
    def size(self) -> int:
        return len(self.terms)

    def update(self, data: Data, stops: Indices) -> "PowerUpdates":
        basis, triangle = SeriesBasis(self.terms), self.triangle.copy()
        design = design_with_y(basis, data, self.offset, slice(None))
        coefficients, square_sums, ranks = np.empty((len(stops), self.size)), np.empty(len(stops)), np.empty_like(stops)
        noise = basis.rounding().sum() * np.sqrt(self.rows + data.weight_or_ones.sum())
        givens.add_rows(triangle, design, noise, stops, coefficients, square_sums, ranks)
        level_weights = {
            column: self._settle_levels(column, data, stops, coefficients) for column in self.level_weights
        }
        after = replace(self, rows=self.rows + len(data), triangle=triangle, level_weights=level_weights)

        first, rows = stops[0] if len(stops) else len(data), self.rows + stops
        in_force = np.repeat(coefficients, np.diff(stops, append=len(data)), axis=0)
        residuals = design[-1, first:] - np.einsum("ij,ji->i", in_force, design[:-1, first:])
        variances = np.where(rows > ranks, square_sums / rows, 1.0) * inflation(rows, ranks)
        return PowerUpdates(after, residuals, variances, data.x.shape[1], coefficients, ranks)

    def _settle_levels(self, column: int, data: Data, stops: Indices, coefficients: Floats) -> Floats:
        """In each fit, give the levels that it has not seen their average effect. Return the new level weights."""
        before, codes = self.level_weights[column], data.x[:, column].astype(np.int64)
        if not before.all():
            steps = np.zeros((len(stops) + 1, len(before)))
            np.add.at(steps, (stops.searchsorted(np.arange(len(data)), "right"), codes), data.weight_or_ones)
            _average_over_levels(coefficients, self.powers, column, before + steps.cumsum(axis=0)[:-1])
        return before + np.bincount(codes, data.weight, len(before))


@frozen
class PowerUpdates(Updates):
    after: PowerStream
    width: int
    coefficients: Floats  # fits × terms
    ranks: Indices

    def average(self, weights: Floats) -> Function:
        return Function.of(self.width, self.after.offset, Series(self.after.terms, weights @ self.coefficients))

    def last_fit(self) -> PowerFit:
        stream, fitted = self.after, self.coefficients[-1]
        function = Function.of(self.width, stream.offset, Series(stream.terms, fitted))
        expanded = Deferred(lambda: PowerExpansion(stream.powers, stream.terms).coefficients(fitted, stream.offset))
        return PowerFit(function, int(self.ranks[-1]), stream.powers, expanded)


def _average_over_levels(coefficients: Floats, powers: tuple[Term, ...], column: int, weights: Floats) -> None:
    """Change fits × terms coefficients in place, given the fits × levels weights of one category."""
    levels, shares = weights.shape[1], weights / weights.sum(axis=1, keepdims=True)
    by_cofactor: dict[Term, dict[int, int]] = {}
    for place, term in enumerate(powers):
        if level := dict(term).get(column):
            by_cofactor.setdefault(tuple(f for f in term if f[0] != column), {})[level % levels] = place
    for cofactor, place_of in by_cofactor.items():
        listed, places = list(place_of), list(place_of.values())
        effects = np.zeros(weights.shape)
        effects[:, listed] = coefficients[:, places]
        effects = np.where(weights > 0, effects, (effects * shares).sum(axis=1, keepdims=True))
        if 0 not in place_of:  # the others are contrasts with level 0, whose effect lies in the cofactor
            coefficients[:, _places_summing_to(cofactor, powers)] += effects[:, :1]
            effects = effects - effects[:, :1]
        coefficients[:, places] = effects[:, listed]


def _places_summing_to(term: Term, powers: tuple[Term, ...]) -> list[int]:
    """Without an intercept, the constant is the sum of the first category's indicators, which start with level 0's."""
    if term in powers:
        return [powers.index(term)]
    first, levels = next((place, function) for place, ((_, function),) in enumerate(powers) if function > 1)
    return list(range(first, first + levels))
