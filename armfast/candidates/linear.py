"""Linear regression."""

from dataclasses import KW_ONLY

from armfast.candidates.absolute.learner import AbsoluteLearner
from armfast.candidates.least_squares.estimator import PowerModel
from armfast.candidates.least_squares.learner import PowerLearner
from armfast.candidates.least_squares.powers import linear_terms
from armfast.inputs.arguments import flag, one_of
from armfast.inputs.data import Predictors
from armfast.model.learner import Learner
from armfast.model.parameters import settings

_LEARNERS = {"squared": PowerLearner, "absolute": AbsoluteLearner}


@settings
class Linear(PowerModel):
    """Least squares, or exact least absolute deviations.

    Args:
        loss: "squared" or "absolute".
        intercept: Whether to fit one.
        columns: Positions or names of the columns to use. All by default.

    Attributes:
        coef_: One for each number, and for each level of a category but its first. A column that the earlier ones
            explain is dropped, and gets 0.
        coef_names_: What each coefficient belongs to.
        intercept_: 0 if none was fitted.
        rank_: The number of terms kept, with the intercept.
    """

    _: KW_ONLY
    loss: str = "squared"
    intercept: bool = True

    def _prepare(self, predictors: Predictors) -> Learner:
        learner = _LEARNERS[one_of(self.loss, "loss", _LEARNERS)]
        schema, intercept = predictors.schema, flag(self.intercept, "intercept")
        return learner(schema, linear_terms(schema, schema.find(self.columns), intercept), intercept)
