"""Standard errors of predictions, and marginal effects."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from armfast.candidates.explain.sweeps import design_chunks, subset, term_means
from armfast.forms.series import Series, Terms
from armfast.inputs.schema import Schema
from armfast.model.base import Model
from armfast.reports.slices import Band
from armfast.reports.summary import ShownAsSummary, Summary
from armfast.support.arrays import Floats
from armfast.support.records import Deferred, record


@record
class Inference:
    series: Series  # has every estimated term, the constant too
    root: Deferred[Floats]  # any F such that FᵀF is the covariance of the series' coefficients
    effects: Deferred[Floats]  # 2 × effects: each one's estimate and standard error

    @staticmethod
    def of(series: Series, x: Floats, compute_root: Callable[[], Floats]) -> "Inference":
        """`x` holds the training rows. Nothing is computed until it is asked for."""
        root = Deferred(compute_root)
        return Inference(series, root, Deferred(lambda: _estimate_effects(series, root.get(), x)))

    def standard_errors(self, x: Floats) -> Floats:
        root, out = self.root.get(), np.empty(len(x))
        for rows, design in design_chunks(self.series.terms, x):
            out[rows] = _column_norms(root @ design)
        return out


@dataclass(frozen=True, eq=False, repr=False)
class MarginalEffects(ShownAsSummary):
    """One entry for each numeric column, and one named `column=level` for each level of a category but its first."""

    names: list[str]
    effect: Floats
    se: Floats

    def _summary(self) -> Summary:
        rows = [(name, f"{a:.5g}", f"{b:.3g}") for name, a, b in zip(self.names, self.effect, self.se, strict=True)]
        return Summary("Average marginal effects", ("column", "effect", "se"), rows)


class StandardErrors(Model):
    """For a model whose `Fit` has the field `inference`."""

    @property
    def _inference(self) -> Inference:
        fit: Any = self._fitted.fit
        return fit.inference

    def predict_se(self, X: Any) -> Floats:
        """Return the standard error of the fitted function at each row of X. It leaves out the noise of a new y."""
        return self._inference.standard_errors(self._read(X))

    def _band(self) -> Band | None:
        fit: Any = self._fitted.fit
        return None if fit.inference is None else Band.of_standard_errors(self._inference.standard_errors)

    def marginal_effects(self) -> MarginalEffects:
        """Return each column's derivative, or each level's contrast with the first, averaged over the training rows."""
        effect, se = self._inference.effects.get().copy()
        return MarginalEffects(_effect_names(self._inference.series.terms, self._fitted.schema), effect, se)


def _effect_names(terms: Terms, schema: Schema) -> list[str]:
    names = []
    for axis in terms.axes:
        name = schema.name(axis.column)
        names += [name] if axis.shares is None else [f"{name}={level}" for level in schema.levels[axis.column][1:]]
    return names


def _estimate_effects(series: Series, root: Floats, x: Floats) -> Floats:
    """An effect is linear in the coefficients of the terms that hold its column."""
    terms, parts = series.terms, [np.empty((2, 0))]
    for place, axis in enumerate(terms.axes):
        is_factor = (terms.axis_of == place) & (terms.function_of > 0)
        holders = np.flatnonzero(is_factor.any(axis=1))
        held = subset(terms, holders)
        if axis.shares is None:
            loadings = term_means(held, x, differentiated=axis.column)[:, None]
        else:
            loadings = _level_contrasts(held, is_factor[holders], len(axis.shares), x)
        parts.append(np.array([series.coefficients[holders] @ loadings, _column_norms(root[:, holders] @ loadings)]))
    return np.hstack(parts)


def _level_contrasts(terms: Terms, is_indicator: Any, levels: int, x: Floats) -> Floats:
    """Return terms × (levels − 1): the mean change in each term as a category goes from its first level to another."""
    others = term_means(replace(terms, function_of=np.where(is_indicator, 0, terms.function_of)), x)
    level = terms.function_of[is_indicator][:, None] % levels
    return others[:, None] * ((level == np.arange(1, levels)) * 1.0 - (level == 0))


def _column_norms(matrix: Floats) -> Floats:
    """The entries are in units of y over units of x, so their squares could overflow."""
    largest = np.abs(matrix).max(axis=0, initial=np.finfo(np.float64).tiny)
    return largest * np.linalg.norm(matrix / largest, axis=0)
