"""Features: products of a table's functions, centred."""

from dataclasses import replace

import numpy as np

from armfast.forms.axis import Axis
from armfast.forms.curve import Curve
from armfast.forms.series import Series, Terms
from armfast.support.arrays import Floats, Indices
from armfast.support.records import frozen

_REACH = 0.3  # in half ranges of a column, for a fit that explains nothing


@frozen
class Expansion:
    """Features as sums of plain terms: `feature[i]` holds `term[i]` with the factor `weight[i]`."""

    terms: Terms
    term: Indices
    feature: Indices
    weight: Floats

    def series(self, coefficients: Floats) -> Series:
        return Series(self.terms, sum_by(self.term, self.weight * coefficients[self.feature], len(self.terms)))

    def to_terms(self, coefficients: Floats) -> Floats:
        """Turn each row of the features' coefficients into the terms'."""
        return np.array([self.series(row).coefficients for row in coefficients])


@frozen
class Features:
    """Each is a product of functions less their centres, less its offset. The first is the constant.

    With centred factors, an interaction's prior says nothing of the main effects.
    """

    functions: Terms  # the first is the constant, whose centre is 0
    centres: Floats
    factors: Indices  # features × order: places among the functions, padded with 0
    offsets: Floats

    def __len__(self) -> int:
        return len(self.factors)

    def take(self, features: Indices) -> "Features":
        return replace(self, factors=self.factors[features], offsets=self.offsets[features])

    def reaching(self, noise: float) -> "Features":
        """Let the straight lines run on beyond the data before they level off: the further, the less the noise.

        So a wild value in a new row does bounded harm, and yet an exact line stays one. `noise` is a share of variance.
        """
        axes = tuple(_widen(axis, 1 + _REACH / noise) for axis in self.functions.axes)
        return replace(self, functions=replace(self.functions, axes=axes))

    def design(self, x: Floats) -> Floats:
        """Return features × rows."""
        table = self.functions.design(x)
        table -= self.centres[:, None]
        design = table[self.factors[:, 0]]
        for factor in self.factors.T[1:]:
            design *= table[factor]
        design -= self.offsets[:, None]
        return design

    def expand(self) -> Expansion:
        """Multiply the products out. The first term is the constant."""
        factors, feature, weight = self.factors, np.arange(len(self)), np.ones(len(self))
        for slot in range(factors.shape[1]):
            shifted = np.flatnonzero(self.centres[factors[:, slot]])
            lower = factors[shifted]
            weight = np.concatenate([weight, -weight[shifted] * self.centres[lower[:, slot]]])
            lower[:, slot] = 0
            factors, feature = np.concatenate([factors, lower]), np.concatenate([feature, feature[shifted]])
        distinct, term = _distinct_rows(np.sort(factors, axis=1)[:, ::-1])
        terms = Terms(self.functions.axes, self.functions.axis_of[distinct, 0], self.functions.function_of[distinct, 0])
        term = np.concatenate([term, np.zeros(len(self), dtype=np.int64)])
        return Expansion(terms, term, np.append(feature, np.arange(len(self))), np.append(weight, -self.offsets))


def sum_by(places: Indices, values: Floats, count: int = 0) -> Floats:
    return np.bincount(places, values, count).astype(np.float64, copy=False)


def _widen(axis: Axis, reach: float) -> Axis:
    """A cosine axis is level beyond the outer breaks of its warp. This moves them out, by pieces that are flat."""
    if axis.warp is None:
        return axis
    breaks, cubics = axis.warp.breaks, axis.warp.cubics
    warp = Curve(np.concatenate([[-reach], breaks, [reach]]), np.concatenate([cubics[:1], cubics, cubics[-1:]]))
    return Axis(axis.kind, axis.column, axis.centre, axis.half_range, warp)


def _distinct_rows(rows: Indices) -> tuple[Indices, Indices]:
    """As `np.unique` along the first axis with the inverse, which is several times slower."""
    order = np.lexsort(rows.T)
    ordered = rows[order]
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    places = np.empty(len(rows), dtype=np.int64)
    places[order] = np.cumsum(is_new) - 1
    return ordered[is_new], places
