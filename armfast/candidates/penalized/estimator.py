"""The PenalizedAIR estimator: its settings and its attributes."""

from dataclasses import KW_ONLY
from typing import Any, cast

import numpy as np

from armfast.candidates.additive.layout import Layout
from armfast.candidates.explain.components import Components, Key
from armfast.candidates.explain.inference import StandardErrors
from armfast.candidates.penalized.interactions import Pool
from armfast.candidates.penalized.learner import PenalizedFit, PenalizedLearner
from armfast.candidates.shrinkage.main_effects import MainEffects
from armfast.inputs.data import Predictors
from armfast.model.base import Estimator
from armfast.model.parameters import settings
from armfast.reports.summary import Summary

_LEAST_SHOWN = 0.05  # degrees of freedom


@settings
class PenalizedAIR(StandardErrors, Components, Estimator):
    """AIR's components on the cosine basis, with many terms that are shrunk instead of truncated.

    Faster terms are shrunk more. Each component's amount of shrinking is chosen by the marginal likelihood, and
    raised if that helps to predict whole groups. Of the interactions' terms, the 150 to 400 most promising are kept.

    Args:
        order: The most columns in a component.
        components: Columns and tuples of columns, such as `["age", ("age", "dose")]`. By default all up to `order`.
        columns: Positions or names of the columns to use. All by default.

    Attributes:
        df_: The fit's degrees of freedom, with the intercept.
        component_df_: Those of every component, keyed by its tuple of columns.
        bounds_: (low, high) for every column given to `fit`. Outside them the cosines stay level.
    """

    order: int = 2
    _: KW_ONLY
    components: Any = None

    def _prepare(self, predictors: Predictors) -> PenalizedLearner:
        layout = Layout.read(predictors, self.columns, self.order, self.components)
        main_effects = MainEffects.of(layout, predictors.x)
        return PenalizedLearner(layout, main_effects, Pool.of(layout, main_effects.table))

    @property
    def _fit(self) -> PenalizedFit:
        return cast(PenalizedFit, self._fitted.fit)

    @property
    def df_(self) -> float:
        return float(self._fit.term_freedom.sum())

    @property
    def component_df_(self) -> dict[Key, float]:
        keys = self._decomposition.keys(self._fitted.schema)
        totals = np.bincount(self._decomposition.owners + 1, self._fit.term_freedom, len(keys) + 1)
        return dict(zip(keys, totals[1:].tolist(), strict=True))

    def summary(self) -> Summary:
        """Return a table of the components that the fit uses, with their degrees of freedom."""
        fit, schema, freedom = self._fit, self._fitted.schema, self.component_df_
        rows = [
            (" × ".join(name if isinstance(name, str) else schema.name(name) for name in key), f"{df:.2f}")
            for key, df in freedom.items()
            if df >= _LEAST_SHOWN
        ]
        notes = [f"Degrees of freedom: {self.df_:.1f}. Standard deviation of the noise: {fit.noise:.4g}."]
        if len(rows) < len(freedom):
            notes.append(f"Components shrunk to almost nothing: {len(freedom) - len(rows):,} of {len(freedom):,}.")
        return Summary(f"PenalizedAIR on {fit.rows:,} rows", ("component", "df"), rows, notes)
