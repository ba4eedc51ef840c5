"""What Linear and Polynomial keep of a fit."""

from armfast.candidates.explain.inference import Inference
from armfast.forms.series import Term
from armfast.model.learner import Fit
from armfast.support.arrays import Floats
from armfast.support.records import Deferred, record


@record
class PowerFit(Fit):
    powers: tuple[Term, ...]  # by (column, power or level); the intercept, if any, is first
    coefficients: Deferred[Floats]  # of those powers, in the user's units
    inference: Deferred[Inference] | None = None  # for least squares only
