"""NeuralNet, and how its parameters become a fitted function."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from armfast.candidates.network.training import Objective, train
from armfast.candidates.projection import Inputs
from armfast.forms.function import Function
from armfast.inputs.arguments import number_between, seed_from, whole_number
from armfast.inputs.data import Data, Predictors
from armfast.model.base import Estimator
from armfast.model.learner import Fit, Learner, Trained
from armfast.model.parameters import settings
from armfast.support import limits
from armfast.support.records import frozen

MOST_PARAMETERS = 50_000
# The standard deviation of a uniform column on [0, 1], the scale for which the customary values of decay are meant.
SPREAD = 12**-0.5


@settings
class NeuralNet(Estimator):
    """One layer of logistic units and a linear output, fitted by penalised least squares from several starts.

    Numeric columns and y are centred and scaled to the spread of a uniform variable on [0, 1], so units do not matter.
    A category enters by an indicator of each level.

    Args:
        hidden: The number of logistic units.
        decay: The loss is the sum of squared residuals, plus this times that of all parameters but the intercept.
        random_state: Seeds the starting points.
        columns: Positions or names of the columns to use. All by default.
    """

    hidden: int = 3
    _: KW_ONLY
    decay: float = 1e-3
    random_state: Any = 0

    def _prepare(self, predictors: Predictors) -> Learner:
        hidden, decay = whole_number(self.hidden, "hidden", 1), number_between(self.decay, "decay", closed=True)
        inputs = Inputs.of(predictors.schema, self.columns)
        features = len(inputs.numbers) + sum(levels for _, levels in inputs.categories)
        way_out = "Lower hidden=, or choose fewer columns."
        limits.refuse_above(hidden * (features + 2) + 1, MOST_PARAMETERS, "parameters in the network", way_out)
        return NetworkLearner(inputs, hidden, decay, seed_from(self.random_state))


@frozen
class NetworkLearner(Learner):
    has_own_residuals = False

    inputs: Inputs
    hidden: int
    decay: float
    seed: int

    def fit(self, data: Data) -> Trained:
        width, features = data.x.shape[1], self.inputs.standardise(data)
        if not (len(features.matrix) and data.y_spread):
            return Trained(Fit(Function(width, data.y_mean), None))
        is_number = np.flatnonzero(features.is_kept) < len(features.columns)
        scales, y_unit = np.where(is_number, SPREAD, 1.0), data.y_spread / SPREAD
        inputs, y = scales[:, None] * features.matrix, (data.y - data.y_mean) / y_unit
        parameters = train(Objective(inputs, y, data.root_weight, self.hidden, self.decay), self.seed)

        units, outputs = parameters[: -self.hidden - 1].reshape(self.hidden, -1), parameters[-self.hidden - 1 : -1]
        ridges = tuple(features.ridge(scales * unit[:-1], unit[-1], None) for unit in units)
        constant = data.y_mean + y_unit * float(parameters[-1])
        return Trained(Fit(Function(width, constant, tuple((y_unit * outputs).tolist()), ridges), None))
