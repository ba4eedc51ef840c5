"""The terms of Linear and Polynomial: products of powers of numbers and indicators of levels."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement, groupby, product

import numpy as np

from armfast._native import evaluator
from armfast.candidates.least_squares.basis import SeriesBasis
from armfast.forms.axis import UNBOUNDED_POLYNOMIAL, Axis
from armfast.forms.series import Term, Terms
from armfast.inputs.schema import Schema
from armfast.model.learner import Learner
from armfast.support import limits
from armfast.support.arrays import Indices
from armfast.support.caching import cached
from armfast.support.records import frozen


def linear_terms(schema: Schema, columns: Indices, intercept: bool) -> tuple[Term, ...]:
    """Return terms whose factors name (column, function). Without an intercept, the first category has all levels."""
    terms: list[Term] = [()] if intercept else []
    has_constant = intercept
    for column in columns.tolist():
        levels = len(schema.levels[column])
        if not levels:
            terms.append(((column, 1),))
            continue
        if not has_constant:
            terms.append(((column, levels),))
            has_constant = True
        terms += [((column, function),) for function in range(1, levels)]
    limits.refuse_above(len(terms), limits.TERMS, "terms", "Use fewer columns or levels, or PenalizedAIR.")
    return tuple(terms)


def polynomial_terms(schema: Schema, columns: Indices, degree: int) -> tuple[Term, ...]:
    """Return all terms up to a total degree, lowest first. A level's indicator counts as degree 1."""
    limits.refuse_above(degree, evaluator.AXIS_FUNCTION_LIMIT, "degrees", "Use a spline, or AIR.")
    contrasts = {column: len(schema.levels[column]) - 1 for column in columns.tolist()}  # −1 for a number
    return _terms_up_to(degree, *((column, count) for column, count in contrasts.items() if count))


@lru_cache(maxsize=16)
def _terms_up_to(degree: int, *contrasts_by_column: tuple[int, int]) -> tuple[Term, ...]:
    contrasts = dict(contrasts_by_column)
    way_out = "Lower the degree, use fewer columns, or use AIR, which picks its terms."
    limits.refuse_above(_count_terms(list(contrasts.values()), degree), limits.TERMS, "terms", way_out)
    highest = degree if -1 in contrasts.values() else min(degree, len(contrasts))
    return tuple(term for total in range(highest + 1) for term in _terms_of_degree(contrasts, total))


def _count_terms(contrasts: list[int], degree: int) -> int:
    by_degree = [1] + [0] * degree
    for count in contrasts:
        for total in range(1, degree + 1) if count < 0 else range(degree, 0, -1):
            by_degree[total] += abs(count) * by_degree[total - 1]
    return sum(by_degree)


def _terms_of_degree(contrasts: dict[int, int], degree: int) -> Iterator[Term]:
    for columns in combinations_with_replacement(contrasts, degree):
        powers = [(column, len(list(repeats))) for column, repeats in groupby(columns)]
        if all(contrasts[column] < 0 or power == 1 for column, power in powers):
            yield from product(
                *(
                    [(c, k) for k in ([power] if contrasts[c] < 0 else range(1, contrasts[c] + 1))]
                    for c, power in powers
                )
            )


def power_basis(schema: Schema, terms: Sequence[Term], intercept: bool) -> SeriesBasis:
    """Powers enter as Legendre polynomials of the column's range, which are far better conditioned."""
    columns, bare = _lay_out(tuple(terms))
    low, high = schema.low, schema.high
    if not intercept:
        low, high = np.minimum(low, -high), np.maximum(-low, high)
    axes = [
        Axis.of_levels(column, np.full(levels, 1 / levels))
        if (levels := len(schema.levels[column]))
        else Axis.spanning(UNBOUNDED_POLYNOMIAL, column, low.item(column), high.item(column))
        for column in columns
    ]
    return SeriesBasis(Terms(tuple(axes), bare.axis_of, bare.function_of), intercept)


@lru_cache(maxsize=16)
def _lay_out(terms: tuple[Term, ...]) -> tuple[tuple[int, ...], Terms]:
    """Return the column of each axis, and the terms without their axes. A simulation asks for the same ones often."""
    axis_of = {column: axis for axis, column in enumerate(dict.fromkeys(c for term in terms for c, _ in term))}
    return tuple(axis_of), Terms.of((), [tuple((axis_of[c], k) for c, k in term) for term in terms])


def term_name(schema: Schema, term: Term) -> str:
    def factor(column: int, function: int) -> str:
        if levels := schema.levels[column]:
            return f"{schema.name(column)}={levels[function % len(levels)]}"
        return schema.name(column) + (f"^{function}" if function > 1 else "")

    return " * ".join(factor(*each) for each in term) or "intercept"


@frozen
class PowerTerms(Learner):
    """What the learners of squared and of absolute loss have in common."""

    has_complexity = True

    schema: Schema
    terms: tuple[Term, ...]
    intercept: bool

    @cached
    def basis(self) -> SeriesBasis:
        return power_basis(self.schema, self.terms, self.intercept)
