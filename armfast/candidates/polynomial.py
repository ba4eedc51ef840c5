"""Polynomial regression."""

from armfast.candidates.least_squares.estimator import PowerModel
from armfast.candidates.least_squares.learner import PowerLearner
from armfast.candidates.least_squares.powers import polynomial_terms
from armfast.inputs.arguments import whole_number
from armfast.inputs.data import Predictors
from armfast.model.learner import Learner
from armfast.model.parameters import settings


@settings
class Polynomial(PowerModel):
    """Least squares on all terms up to a total degree. It is a true polynomial outside the data too.

    Args:
        degree: The highest total degree. A level of a category counts as degree 1.
        columns: Positions or names of the columns to use. All by default.

    Attributes:
        coef_: Of the plain powers, lowest degree first.
        coef_names_: What each coefficient belongs to.
        intercept_: The constant.
        rank_: The number of terms kept, with the intercept.
    """

    degree: int

    def _prepare(self, predictors: Predictors) -> Learner:
        schema, degree = predictors.schema, whole_number(self.degree, "degree")
        return PowerLearner(schema, polynomial_terms(schema, schema.find(self.columns), degree), True)
