"""A fitted additive model, taken apart by component."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from armfast.candidates.additive.layout import Layout
from armfast.candidates.explain.sobol import Moments, SobolIndices, axis_moments, variance_shares
from armfast.candidates.explain.sweeps import subset, term_means
from armfast.forms.function import Function
from armfast.forms.series import Series
from armfast.inputs.schema import Schema
from armfast.model.base import Model
from armfast.reports.panels import Panel, Profile, Surface
from armfast.reports.slices import MOST_PANELS, Band, Slices
from armfast.support.arrays import Floats, Indices
from armfast.support.caching import cached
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

    @cached
    def owners(self) -> Indices:
        """The component of each term, or −1 for the constant."""
        terms = self.series.terms
        places = {frozenset(row) - {-1}: place for place, row in enumerate(self.members.tolist())}
        factors = np.where(terms.function_of > 0, terms.axis_of, -1).tolist()
        return np.array([places.get(frozenset(row) - {-1}, -1) for row in factors], dtype=np.int64)

    @property
    def in_use(self) -> list[int]:
        return np.unique(self.owners[self.owners >= 0]).tolist()

    def function(self, component: int) -> Function:
        """Return one component, centred on the training rows."""
        own = np.flatnonzero(self.owners == component)
        part = Series(subset(self.series.terms, own), self.series.coefficients[own])
        return Function.of(len(self.bounds), -float(part.coefficients @ self.means.get()[own]), part)

    def values(self, x: Floats) -> list[Floats]:
        values = [np.zeros(len(x)) for _ in self.members]
        for component in self.in_use:
            values[component] = self.function(component).values(x)
        return values


class Components(Model):
    """For a model whose `Fit` has the fields `decomposition` and `inference`, of one series."""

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

    def _panels(self, slices: Slices) -> tuple[Sequence[Panel], str]:
        parts = self._decomposition
        drawable = [component for component in parts.in_use if (parts.members[component] >= 0).sum() <= 2]
        if not drawable:
            return super()._panels(slices)
        panels = [self._component_panel(slices, component) for component in drawable]
        largest = np.argsort([-panel.values.std() for panel in panels])[: MOST_PANELS - 1]
        which = "The" if len(largest) == len(parts.in_use) else f"{len(largest)} of the {len(parts.in_use)}"
        caption = slices.captioned(f"{which} components, centred on the training rows.", self._band())
        return [panels[place] for place in sorted(largest)], caption

    def _component_panel(self, slices: Slices, component: int) -> Profile | Surface:
        parts = self._decomposition
        columns = [parts.series.terms.axes[axis].column for axis in parts.members[component] if axis >= 0]
        values = parts.function(component).values
        if len(columns) == 2:
            return slices.surface(values, *columns)
        fit: Any = self._fitted.fit
        own, root = np.flatnonzero(parts.owners == component), fit.inference.root.get()

        def errors(x: Floats) -> Floats:
            centred = subset(parts.series.terms, own).design(x) - parts.means.get()[own, None]
            return np.linalg.norm(root[:, own] @ centred, axis=0)

        return slices.profile(values, columns[0], "effect on y", Band.of_standard_errors(errors))
