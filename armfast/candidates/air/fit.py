"""What AIR keeps of the model that its search ends on."""

import numpy as np

from armfast.candidates.air.path import Path
from armfast.candidates.air.selection import Selection
from armfast.candidates.explain.components import Decomposition
from armfast.candidates.explain.inference import Inference
from armfast.candidates.explain.sandwich import sandwich_root
from armfast.forms.function import Function
from armfast.forms.series import Series, Terms
from armfast.model.learner import Fit
from armfast.support.arrays import Floats, Indices, Mask
from armfast.support.records import record


@record
class AIRFit(Fit):
    inference: Inference
    decomposition: Decomposition
    truncation: Indices
    is_fixed: Mask
    criterion: str
    criterion_value: float
    path: Path
    is_full: bool  # whether the search stopped at its limit on terms
    leverage: Floats
    left_out_residuals: Floats


def keep_fit(selection: Selection, path: Path, order: Indices | slice) -> AIRFit:
    """The selection's rows are the training rows in that `order`."""
    factor, catalogue, data = selection.factor, selection.catalogue, selection.design.data
    kept = np.flatnonzero(factor.lower.diagonal()[: factor.size])
    terms = _with_constant(catalogue.terms(selection.components[kept[1:]], selection.positions[kept[1:]]))
    series = Series(terms.with_shares_of(data), factor.solve(factor.effects)[kept])
    function = Function.of(data.x.shape[1], data.y_mean, series)
    leverage, left_out = np.empty((2, len(data)))
    leverage[order], left_out[order] = (1 - factor.slack).clip(0, 1), _left_out_residuals(selection, function)
    whitener, residuals = factor.whitener()[kept][:, kept], factor.residual / data.root_weight
    return AIRFit(
        function,
        len(kept),
        Inference.of(series, data.x, lambda: sandwich_root(series.terms, whitener, residuals, data)),
        Decomposition.of(series, data.x, catalogue.layout),
        selection.truncation(),
        catalogue.fixed >= 0,
        selection.criterion.name,
        selection.value,
        path,
        selection.base.size < selection.capacity == selection.size < catalogue.all_terms,
        leverage,
        left_out,
    )


def _with_constant(terms: Terms) -> Terms:
    zeros = np.zeros((1, terms.axis_of.shape[1]), dtype=np.int64)
    return Terms(terms.axes, np.concatenate([zeros, terms.axis_of]), np.concatenate([zeros, terms.function_of]))


def _left_out_residuals(selection: Selection, function: Function) -> Floats:
    """A lone row of leverage 1 moves no other coefficient, so the fit without it is this one with its level unknown."""
    data, (lone, stand_ins) = selection.design.data, selection.lone
    residuals = selection.factor.left_out_residuals() / data.root_weight
    if len(lone):
        residuals[lone] = np.where(
            np.isnan(residuals[lone]), data.y[lone] - function.values(stand_ins), residuals[lone]
        )
    return residuals
