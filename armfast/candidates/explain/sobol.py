"""Sobol indices of a series, exactly, from the moments of each axis's functions."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np

from armfast.candidates.explain.sweeps import design_chunks, term_means
from armfast.forms.axis import Axis
from armfast.forms.series import Series, Term, Terms
from armfast.reports.summary import ShownAsSummary, Summary
from armfast.support import limits
from armfast.support.arrays import Floats
from armfast.support.records import record

_PRODUCT_LIMIT = 5_000_000


@record
class Moments:
    """Of an axis's functions 1, 2, ..., as far as a series uses them."""

    mean: Floats
    covariance: Floats


@dataclass(frozen=True, eq=False, repr=False)
class SobolIndices(ShownAsSummary):
    """Shares of the fitted function's variance, for each column: by itself, and with all its interactions."""

    names: list[str]
    first: Floats
    total: Floats

    def _summary(self) -> Summary:
        rows = [(name, f"{a:.4f}", f"{b:.4f}") for name, a, b in zip(self.names, self.first, self.total, strict=True)]
        return Summary("Sobol indices", ("column", "first", "total"), rows)


def axis_moments(terms: Terms, x: Floats, uniform: frozenset[int]) -> tuple[Moments, ...]:
    """Take them over the rows of x, or over its bounds for a column in `uniform`."""
    moments = []
    for axis, count in zip(terms.axes, terms.highest_functions().tolist(), strict=True):
        if not count:
            moments.append(Moments(np.empty(0), np.empty((0, 0))))
        else:
            moments.append(_over_bounds(axis, count) if axis.column in uniform else _over_rows(axis, count, x))
    return tuple(moments)


def _functions(axis: Axis, count: int) -> Terms:
    return Terms.of([axis], [((0, function),) for function in range(1, count + 1)])


def _over_rows(axis: Axis, count: int, x: Floats) -> Moments:
    functions = _functions(axis, count)
    mean, squares = term_means(functions, x), np.zeros((count, count))
    for _, design in design_chunks(functions, x):
        design -= mean[:, None]
        squares += design @ design.T
    return Moments(mean, squares / len(x))


def _over_bounds(axis: Axis, count: int) -> Moments:
    """Gauss-Legendre quadrature on each piece of [−1, 1] on which the functions are analytic."""
    breaks = np.array([-1.0, 1.0]) if axis.warp is None else axis.warp.breaks
    nodes, weights = np.polynomial.legendre.leggauss(2 * count + 16)
    widths = np.diff(breaks)[:, None]
    s, weights = breaks[:-1, None] + widths * (nodes + 1) / 2, (widths * weights / 4).ravel()
    design = _functions(Axis(axis.kind, 0, warp=axis.warp), count).design(s.reshape(-1, 1))
    mean = design @ weights
    design -= mean[:, None]
    return Moments(mean, design * weights @ design.T)


def variance_shares(series: Series, moments: tuple[Moments, ...], width: int) -> tuple[Floats, Floats]:
    """Return the first-order and total indices of each column. Both are 0 for a constant function."""
    first, total, whole = np.zeros(width), np.zeros(width), 0.0
    for axes, part in _centred_parts(series, moments).items():
        functions, coefficients = np.array(list(part)) - 1, np.array(list(part.values()))
        covariance = np.ones((len(part), len(part)))
        for axis, picks in zip(axes, functions.T, strict=True):
            covariance *= moments[axis].covariance[np.ix_(picks, picks)]
        variance = max(float(coefficients @ covariance @ coefficients), 0.0)
        columns = [series.terms.axes[axis].column for axis in axes]
        first[columns] += variance * (len(axes) == 1)
        total[columns] += variance
        whole += variance
    return first / (whole or 1), total / (whole or 1)


def _centred_parts(series: Series, moments: tuple[Moments, ...]) -> dict[tuple, dict[tuple, float]]:
    """Write each factor as its mean plus a centred function, and multiply out.

    The result maps a set of axes to the coefficients of its centred products. Different sets are uncorrelated.
    """
    terms = series.terms
    products = int(np.sum(2.0 ** np.count_nonzero(terms.function_of, axis=1)))
    limits.refuse_above(products, _PRODUCT_LIMIT, "products in the Sobol decomposition", "Use smaller components.")
    parts: dict[tuple, dict[tuple, float]] = defaultdict(lambda: defaultdict(float))
    rows = zip(terms.axis_of.tolist(), terms.function_of.tolist(), series.coefficients.tolist(), strict=True)
    for axes, functions, coefficient in rows:
        factors: Term = tuple(sorted(pair for pair in zip(axes, functions, strict=True) if pair[1]))
        for is_centred in product((False, True), repeat=len(factors)):
            centred, share = [], coefficient
            for (axis, function), stays in zip(factors, is_centred, strict=True):
                if stays:
                    centred.append((axis, function))
                else:
                    share *= moments[axis].mean[function - 1]
            if centred:
                part, picks = zip(*centred, strict=True)
                parts[part][picks] += share
    return parts
