"""The AIR estimator: its settings and its attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, replace
from typing import Any, Self, cast

import numpy as np

from armfast._native import evaluator
from armfast.candidates.additive.layout import Layout, read_component
from armfast.candidates.air.catalogue import Catalogue
from armfast.candidates.air.criteria import CRITERIA
from armfast.candidates.air.exhaustive import check_grid
from armfast.candidates.air.fit import AIRFit
from armfast.candidates.air.greedy import check_sweep
from armfast.candidates.air.learner import SEARCHES, AIRLearner
from armfast.candidates.air.path import Path
from armfast.candidates.air.report import summarise
from armfast.candidates.explain.components import Components, Key
from armfast.candidates.explain.inference import StandardErrors
from armfast.forms.axis import BENT_COSINE, FOURIER, POLYNOMIAL, TRIGONOMETRIC
from armfast.inputs.arguments import is_whole, one_of, whole_number
from armfast.inputs.data import Predictors
from armfast.inputs.per_row import read_numbers
from armfast.inputs.schema import Schema
from armfast.inputs.training import Training, read_training
from armfast.model.base import Estimator, State
from armfast.model.parameters import settings
from armfast.reports.panels import Panel, SearchPath
from armfast.reports.slices import Slices
from armfast.reports.summary import Summary
from armfast.support import limits
from armfast.support.arrays import Floats, Indices

_BASES = {"cosine": BENT_COSINE, "polynomial": POLYNOMIAL, "trigonometric": TRIGONOMETRIC, "fourier": FOURIER}
# A fit holds terms × rows. A greedy search stops at the first size, and a request past the second is refused.
_USUAL_CELLS, _CELL_LIMIT = 150_000_000, 1_000_000_000
_FEWEST_GREEDY_TERMS, _MOST_GREEDY_TERMS = 100, 1_000


@settings
class AIR(StandardErrors, Components, Estimator):
    """Additive interactive regression: least squares on a sum of low-dimensional series, each with its own length.

    A component's terms are products of one function of each of its columns. They enter in order of the sum of the
    functions' numbers, and within one sum the earlier column's number falls: 11, 21, 12, 31, 22, 13, ...
    A category's contrasts with its first level enter together, as one step.

    Args:
        order: The most columns in a component.
        components: Columns and tuples of columns, such as `["age", ("age", "dose")]`. By default all up to `order`.
        basis: "cosine", "polynomial", "trigonometric" or "fourier". Each continues linearly outside the bounds.
        truncation: "auto", one number of steps for all components, or a mapping that fixes those it lists.
        max_truncation: The most steps that a search gives a component.
        criterion: "cv", "gcv" or "cl", the generalized C_L.
        search: "greedy" or "exhaustive".
        bounds: A (low, high) pair or None for each column, or a mapping from columns to pairs.
        columns: Positions or names of the columns to use. All by default.

    Attributes:
        truncation_: The steps of every component, keyed by its tuple of columns.
        criterion_value_: The criterion at that truncation.
        path_: The `terms` and `criterion` of the models that the search went through, and the place of the `best`.
        bounds_: (low, high) for every column given to `fit`.
        leverage_: Of each training row of positive weight.
        loo_residuals_: y less the prediction of the same terms fitted without that row, or without its group.
    """

    order: int = 2
    _: KW_ONLY
    components: Any = None
    basis: str = "cosine"
    truncation: Any = "auto"
    max_truncation: int | None = None
    criterion: str = "cv"
    search: str = "greedy"
    bounds: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, noise_variance: Any = None) -> Self:
        """Fit the model. Weights are precisions. CV leaves out whole groups, and standard errors cluster by them.

        `noise_variance` is for `criterion="cl"`: each row's variance, or one number for a row of mean weight.
        """
        if noise_variance is None:
            return super().fit(X, y, sample_weight, groups)
        if self.criterion != "cl":
            raise ValueError(f'noise_variance is for criterion="cl", but criterion is {self.criterion!r}.')
        training = read_training(X, y, sample_weight, groups, [self.columns])
        learner = replace(self._prepare(training.predictors), noise=_read_noise(noise_variance, training))
        return self._keep(State(training.predictors.schema, learner.fit(training.data).fit, training.has_text_names))

    def _prepare(self, predictors: Predictors) -> AIRLearner:
        criterion, search = one_of(self.criterion, "criterion", CRITERIA), one_of(self.search, "search", SEARCHES)
        most = None if self.max_truncation is None else _read_count(self.max_truncation, "max_truncation")
        kind = _BASES[one_of(self.basis, "basis", _BASES)]
        layout = Layout.read(predictors, self.columns, self.order, self.components, kind, self.bounds)
        rows = len(predictors.x)
        catalogue = Catalogue.of(layout, _read_truncation(self.truncation, layout, predictors.schema), most, rows)
        terms = _count_room(catalogue, search, rows)
        if len(catalogue.searched) and search == "greedy":
            check_sweep(catalogue, rows)
        elif len(catalogue.searched):
            check_grid(catalogue, rows, terms)
        return AIRLearner(catalogue, criterion, search, terms)

    @property
    def _fit(self) -> AIRFit:
        return cast(AIRFit, self._fitted.fit)

    @property
    def truncation_(self) -> dict[Key, int]:
        return dict(zip(self._decomposition.keys(self._fitted.schema), self._fit.truncation.tolist(), strict=True))

    @property
    def criterion_value_(self) -> float:
        return self._fit.criterion_value

    @property
    def path_(self) -> Path:
        return self._fit.path

    @property
    def leverage_(self) -> Floats:
        return self._fit.leverage.copy()

    @property
    def loo_residuals_(self) -> Floats:
        return self._fit.left_out_residuals.copy()

    def summary(self) -> Summary:
        """Return a table of the components in use, with the criterion and the largest leverage."""
        return summarise(self._fit, self._fitted.schema)

    def _panels(self, slices: Slices) -> tuple[Sequence[Panel], str]:
        (panels, caption), path = super()._panels(slices), self.path_
        return [*panels, SearchPath(CRITERIA[self._fit.criterion], path.terms, path.criterion, path.best)], caption


def _read_truncation(truncation: Any, layout: Layout, schema: Schema) -> Indices:
    """Return each component's fixed count, or −1 if it is searched."""
    fixed = np.full(len(layout.components), -1)
    if is_whole(truncation):
        fixed[:] = _read_count(truncation, "truncation")
    elif isinstance(truncation, Mapping):
        columns = np.array([axis.column for axis in layout.axes])
        places = {frozenset(component): place for place, component in enumerate(layout.components)}
        for key, count in truncation.items():
            place = places.pop(frozenset(read_component(key, schema, columns, "truncation")), None)
            if place is None:
                raise ValueError(f"truncation has {key!r}, which is not one of the components or is listed twice.")
            fixed[place] = _read_count(count, "truncation")
    elif not (isinstance(truncation, str) and truncation == "auto"):
        raise ValueError(f'truncation must be "auto", a count, or a mapping to counts, not {truncation!r}.')
    limit = evaluator.AXIS_FUNCTION_LIMIT
    is_capped = (layout.orders == 1) & (np.array(layout.sizes)[layout.members[:, 0]] == limit)
    limits.refuse_above(fixed[is_capped].max(initial=0), limit, "functions of one column", "Lower the truncation.")
    return fixed


def _read_count(count: Any, argument: str) -> int:
    """Any count past the limit on terms acts alike, so a huge one is cut to one that NumPy can hold."""
    return min(whole_number(count, argument), 1_000_000_000)


def _count_room(catalogue: Catalogue, search: str, rows: int) -> int:
    """Return the most terms that a fit may hold, and refuse a request for too many."""
    searched = catalogue.searched
    free = min(catalogue.all_terms - catalogue.fixed_terms, rows)
    if search == "greedy":
        levels = int((catalogue.widths[searched[catalogue.layout.orders[searched] == 1]] - 1).sum())
        usual = min(max(_USUAL_CELLS // rows, _FEWEST_GREEDY_TERMS), _MOST_GREEDY_TERMS)
        free = min(free, usual + levels, max(limits.TERMS - catalogue.fixed_terms, 0))
    terms = catalogue.fixed_terms + free
    way_out = "Lower truncation or max_truncation, use fewer components or levels, or use PenalizedAIR."
    limit = min(max(_CELL_LIMIT // rows, 2 * _FEWEST_GREEDY_TERMS), limits.TERMS)
    limits.refuse_above(terms, limit, f"terms for {rows:,} rows", way_out)
    return terms


def _read_noise(noise_variance: Any, training: Training) -> float | Floats:
    data = training.data
    variances = read_numbers(noise_variance, "noise_variance", training.given_rows, data.rows)
    if variances.min() < 0:
        raise ValueError(f"noise_variance has a negative value, first in row {data.rows[np.argmax(variances < 0)]}.")
    return float(variances[0]) if np.isscalar(noise_variance) else variances * data.weight_or_ones
