"""The candidates of `ARM()`, chosen from the x of the rows alone. `docs/accuracy.md` gives the reasons."""

import math
from typing import Any

import numpy as np

from armfast.candidates.additive.axes import find_copies
from armfast.candidates.air import AIR
from armfast.candidates.linear import Linear
from armfast.candidates.matern import MaternRidge
from armfast.candidates.penalized import PenalizedAIR
from armfast.candidates.polynomial import Polynomial
from armfast.inputs.data import Predictors
from armfast.inputs.schema import Schema

_ROWS_PER_LINEAR_TERM, _MOST_LINEAR_TERMS = 10, 500
_MOST_PAIRED_COLUMNS = 100
_MOST_COLUMNS_IN_TRIPLES, _MOST_POLYNOMIAL_COLUMNS, _MOST_POLYNOMIAL_LEVELS = 10, 30, 10
_FEWEST_POLYNOMIAL_ROWS, _MOST_POLYNOMIAL_ROWS = 20, 10_000
_LEAST_BULK = 0.3  # the share of a column's range that its middle 80% of rows span
_MOST_CORRELATION = 0.35


def default_library(predictors: Predictors) -> list[Any]:
    schema, rows = predictors.schema, len(predictors.x)
    varying = np.flatnonzero(schema.high > schema.low)
    columns = np.delete(varying, list(find_copies(predictors, varying))).tolist()
    terms = sum(max(len(schema.levels[column]) - 1, 1) for column in columns)

    library: list[Any] = []
    if rows < _ROWS_PER_LINEAR_TERM * terms:
        library.append(Polynomial(0))
    elif terms <= _MOST_LINEAR_TERMS:
        library.append(Linear())
    library.append(PenalizedAIR(1))
    if len(columns) > 1 and schema.width <= _MOST_PAIRED_COLUMNS:
        library.append(PenalizedAIR(2))
    library += [MaternRidge(1.5), MaternRidge(0.5)]
    numbers = [column for column in columns if not schema.levels[column]]
    if len(numbers) > max(1, len(columns) / 2) and _suits_polynomials(schema, rows) and _fill_box(predictors, numbers):
        library.append(AIR(3 if len(columns) <= _MOST_COLUMNS_IN_TRIPLES else 2, basis="polynomial"))
    return library


def _suits_polynomials(schema: Schema, rows: int) -> bool:
    is_small = schema.width <= _MOST_POLYNOMIAL_COLUMNS and max(map(len, schema.levels)) <= _MOST_POLYNOMIAL_LEVELS
    return is_small and _FEWEST_POLYNOMIAL_ROWS <= rows <= _MOST_POLYNOMIAL_ROWS


def _fill_box(predictors: Predictors, numbers: list[int]) -> bool:
    """Polynomials swing wildly where there are no rows: before a far point, or in the corners of correlated columns.

    A simulator's inputs leave no such room, and it is on their noise-free output that polynomials win.
    """
    schema = predictors.schema
    x = (predictors.x[:, numbers] - schema.low[numbers]) / (schema.high - schema.low)[numbers]
    low, high = np.quantile(x, [0.1, 0.9], axis=0)
    correlations = np.abs(np.corrcoef(x.T) - np.eye(len(numbers)))
    by_chance = min(0.1 + 3.5 / math.sqrt(len(x)), _MOST_CORRELATION)
    return bool((high - low).min() >= _LEAST_BULK and correlations.max() <= by_chance)
