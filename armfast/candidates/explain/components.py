"""A fitted additive model, taken apart by component."""

from functools import cached_property
from typing import Any

import numpy as np

from armfast.candidates.additive.layout import Layout
from armfast.candidates.explain.sobol import Moments, SobolIndices, axis_moments, variance_shares
from armfast.candidates.explain.sweeps import subset, term_means
from armfast.forms.function import Function
from armfast.forms.series import Series
from armfast.inputs.schema import Schema
from armfast.model.base import Model
from armfast.support.arrays import Floats, Indices
from armfast.support.records import Deferred, record

Key = tuple[str | int, ...]


@record
class Decomposition:
    series: Series  # on the layout's axes; a term belongs to the component with just its axes
    members: Indices  # see `Layout.members`
    bounds: Floats
    means: Deferred[Floats]  # of each term over the training rows
    moments: Deferred[tuple[Moments, ...]]

    @staticmethod
    def of(series: Series, x: Floats, layout: Layout) -> "Decomposition":
        """`x` holds the training rows. Nothing is computed until it is asked for."""
        means = Deferred(lambda: term_means(series.terms, x))
        moments = Deferred(lambda: axis_moments(series.terms, x, layout.bounded))
        return Decomposition(series, layout.members, layout.bounds, means, moments)

    def keys(self, schema: Schema) -> list[Key]:
        names = [schema.key(axis.column) for axis in self.series.terms.axes]
        return [tuple(names[axis] for axis in row if axis >= 0) for row in self.members.tolist()]

    @cached_property
    def owners(self) -> Indices:
        """The component of each term, or −1 for the constant."""
        terms = self.series.terms
        places = {frozenset(row) - {-1}: place for place, row in enumerate(self.members.tolist())}
        factors = np.where(terms.function_of > 0, terms.axis_of, -1).tolist()
        return np.array([places.get(frozenset(row) - {-1}, -1) for row in factors], dtype=np.int64)

    def values(self, x: Floats) -> list[Floats]:
        values = [np.zeros(len(x)) for _ in self.members]
        for component in np.unique(self.owners[self.owners >= 0]):
            own = np.flatnonzero(self.owners == component)
            part = Series(subset(self.series.terms, own), self.series.coefficients[own])
            values[component] = Function.of(x.shape[1], -part.coefficients @ self.means.get()[own], part).values(x)
        return values


class Components(Model):
    """For a model whose `Fit` has the field `decomposition`."""

    @property
    def _decomposition(self) -> Decomposition:
        fit: Any = self._fitted.fit
        return fit.decomposition

    @property
    def bounds_(self) -> Floats:
        return self._decomposition.bounds.copy()

    def predict_components(self, X: Any) -> dict[Key, Floats]:
        """Return each component at the rows of X, keyed by its tuple of columns.

        Each has mean 0 over the training rows, so together they are `predict(X)` less its mean over those rows.
        """
        parts = self._decomposition
        return dict(zip(parts.keys(self._fitted.schema), parts.values(self._read(X)), strict=True))

    def sobol_indices(self) -> SobolIndices:
        """Return each column's `first` and `total` share of the fitted function's variance.

        The columns count as independent. Each is distributed as in the training rows, or uniformly if it has `bounds`.
        """
        parts, schema = self._decomposition, self._fitted.schema
        names = [schema.name(column) for column in range(schema.width)]
        return SobolIndices(names, *variance_shares(parts.series, parts.moments.get(), schema.width))
