"""The public estimator and its learner."""

from armfast.candidates.cubics import spline_curve
from armfast.candidates.projection import Inputs
from armfast.candidates.pursuit.sample import Sample, principal_components
from armfast.candidates.pursuit.search import pursue
from armfast.forms.function import Function
from armfast.inputs.arguments import whole_number
from armfast.inputs.data import Data, Predictors
from armfast.model.base import Estimator
from armfast.model.learner import Fit, Learner, Trained
from armfast.model.parameters import settings
from armfast.support import limits
from armfast.support.arrays import EPSILON
from armfast.support.records import frozen

_MOST_RIDGES = 50


@settings
class ProjectionPursuit(Estimator):
    """Friedman and Stuetzle's sum of smooth functions, each of one linear combination of the columns.

    Each function is a penalised cubic spline that picks its own smoothness, and is linear outside the data.

    Args:
        terms: The most functions to fit. One that explains no more than chance would is left out.
        columns: Positions or names of the columns to use. All by default.

    Attributes:
        n_terms_: The number of functions kept.
    """

    terms: int = 2

    def _prepare(self, predictors: Predictors) -> Learner:
        terms, inputs = whole_number(self.terms, "terms", 1), Inputs.of(predictors.schema, self.columns)
        limits.refuse_above(terms, _MOST_RIDGES, "terms", "Lower terms.")
        way_out = "Lower terms, or choose fewer columns with columns=."
        limits.refuse_above(terms * inputs.count, limits.TERMS, "slopes (terms × columns and levels)", way_out)
        return PursuitLearner(inputs, terms)

    @property
    def n_terms_(self) -> int:
        return len(self._fitted.fit.function.forms)


@frozen
class PursuitLearner(Learner):
    has_own_residuals = False

    inputs: Inputs
    terms: int

    def fit(self, data: Data) -> Trained:
        features, weight = self.inputs.standardise(data), data.weight_or_ones / data.weight_or_ones.mean()
        components, spreads = principal_components(features.matrix, weight)
        transform, forms = components / spreads, []
        if transform.size and data.y_spread > data.smallest_scale:
            y, floor = (data.y - data.y_mean) / data.y_spread, max((data.smallest_scale / data.y_spread) ** 2, EPSILON)
            sample = Sample(features.matrix.T @ transform, y, weight, components * spreads, floor)
            ridges = pursue(sample, self.terms).ridges
            for direction, scale, offset, coefficients in zip(
                ridges.directions, ridges.scales, ridges.offsets, ridges.coefficients, strict=True
            ):
                curve = spline_curve(coefficients * data.y_spread)
                forms.append(features.ridge(transform @ direction * scale, offset, curve))
        return Trained(Fit(Function.of(data.x.shape[1], data.y_mean, *forms), None))
