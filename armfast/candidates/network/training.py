"""Finds a network's parameters, laid out as in `src/network.pyx`: a short descent from each of several starts on a
sample of the rows, and then a full one from the gentlest that does about as well as any."""

from collections.abc import Iterator

import numpy as np

from armfast._native import network
from armfast.support.arrays import Floats
from armfast.support.caching import cached
from armfast.support.interruption import checkpoint
from armfast.support.records import frozen

_START_SIZES = (0.15, 0.7, 1.4, 2.0, 2.7)  # of a unit's input: small ones suit smooth functions, large ones sharp
_MOST_PARAMETERS_FOR_NEWTON = 200
_TRIAL_STEPS, _FINAL_STEPS = 12, 150
_GRADIENT_STEPS_PER_NEWTON_STEP = 5
# In noise variances for each parameter. A step that gains less is well inside the fit's own sampling error.
_SLIGHT_GAIN = 0.1
_SLIGHT_GAINS_TO_STOP = 3
# In noise variances for each parameter. A sharper start must lead by more, as it also fits more of the noise.
_CHANCE_GAIN = 1.0


@frozen
class Objective:
    """The weighted sum of squared residuals, plus the decay's penalty."""

    inputs: Floats  # features × rows, centred
    y: Floats
    root_weight: Floats
    hidden: int
    decay: float

    @property
    def size(self) -> int:
        return self.hidden * (len(self.inputs) + 2) + 1

    def on_rows(self, rows: np.ndarray) -> "Objective":
        inputs, decay = self.inputs.take(rows, axis=1), self.decay * len(rows) / len(self.y)
        return Objective(inputs, self.y[rows], self.root_weight[rows], self.hidden, decay)

    def descend(self, start: Floats, steps: int) -> tuple[float, Floats]:
        """Return the loss and the parameters after at most so many Newton steps, or their worth of gradient steps."""
        if self.size <= _MOST_PARAMETERS_FOR_NEWTON:
            parameters, slight = start.copy(), _SLIGHT_GAIN * self.size
            return self.loss.descend(parameters, steps, slight, _SLIGHT_GAINS_TO_STOP), parameters
        from scipy.optimize import minimize

        options = {"maxiter": _GRADIENT_STEPS_PER_NEWTON_STEP * steps}
        result = minimize(self.loss.with_slope, start, jac=True, method="L-BFGS-B", options=options)
        return 2 * result.fun, result.x

    @cached
    def loss(self) -> network.Loss:
        return network.Loss(self.inputs, self.y, self.root_weight, self.hidden, self.decay, checkpoint)


def train(objective: Objective, seed: int) -> Floats:
    random, rows = np.random.default_rng(seed), len(objective.y)
    enough = max(500, 20 * objective.size)
    sample = objective if rows <= enough else objective.on_rows(random.choice(rows, enough, replace=False))
    trials = [sample.descend(start, _TRIAL_STEPS) for start in _starts(objective, random)]
    bar = min(loss for loss, _ in trials) * (1 + _CHANCE_GAIN * objective.size / len(sample.y))
    parameters = next(parameters for loss, parameters in trials if not loss > bar)
    if rows > 20 * enough:  # steps on the sample are nearly free
        _, parameters = sample.descend(parameters, _FINAL_STEPS)
    return objective.descend(parameters, _FINAL_STEPS)[1]


def _starts(objective: Objective, random: np.random.Generator) -> Iterator[Floats]:
    """Random units with no output yet, so the first step is a ridge regression on them."""
    inputs, hidden = objective.inputs, objective.hidden
    # Signs taken from the data give a column and its negative the same starts.
    signs = inputs[:, :64] @ random.standard_normal(min(64, inputs.shape[1]))
    spreads = np.copysign(np.sqrt(np.vdot(inputs, inputs) / inputs.shape[1]), signs)
    for size in _START_SIZES:
        units = size * random.standard_normal((hidden, len(inputs) + 1))
        units[:, :-1] /= spreads
        yield np.concatenate([units.ravel(), np.zeros(hidden + 1)])
