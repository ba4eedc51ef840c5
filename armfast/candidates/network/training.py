"""Finds a network's parameters, laid out as in `src/network.pyx`: a short descent from each of several starts on a
sample of the rows, and then a full one from the best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from armfast._native import network
from armfast.support.arrays import Floats, chunks
from armfast.support.caching import cached

START_SIZES = (0.7, 1.2, 1.7, 2.2, 2.7)  # of a unit's input: small ones suit smooth functions, large ones sharp
MOST_PARAMETERS_FOR_NEWTON = 200
_TRIAL_STEPS, _FINAL_STEPS = 8, 150
_GRADIENT_STEPS_PER_NEWTON_STEP = 5
# A step that gains less than this many noise variances is inside the fit's own sampling error.
_SLIGHT_GAIN = 2.0
_SLIGHT_GAINS_TO_STOP = 2


@dataclass(frozen=True, eq=False)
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
        return replace(self, inputs=inputs, y=self.y[rows], root_weight=self.root_weight[rows], decay=decay)

    def with_slope(self, parameters: Floats) -> tuple[float, Floats]:
        """Return half the loss, and its gradient."""
        products = reduce(np.add, (part @ part[-1] for part in self._linearised(parameters)))
        pull = self._penalty * parameters
        return (products[-1] + pull @ parameters) / 2, pull - products[:-1]

    def with_curvature(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        """Return half the loss, its gradient, and the Gauss-Newton stand-in for its Hessian."""
        gram = reduce(np.add, (part @ part.T for part in self._linearised(parameters)))
        pull = self._penalty * parameters
        return (gram[-1, -1] + pull @ parameters) / 2, pull - gram[-1, :-1], gram[:-1, :-1] + np.diag(self._penalty)

    @cached
    def _penalty(self) -> Floats:
        return np.append(np.full(self.size - 1, self.decay), 0.0)

    def _linearised(self, parameters: Floats) -> Iterator[Floats]:
        for rows in chunks(len(self.y), max(128, 40_000 // self.size)):
            out = np.empty((self.size + 1, rows.stop - rows.start))
            network.linearise(parameters, self.inputs[:, rows], self.y[rows], self.root_weight[rows], out)
            yield out


def train(objective: Objective, seed: int) -> Floats:
    random, rows = np.random.default_rng(seed), len(objective.y)
    descend = _levenberg_marquardt if objective.size <= MOST_PARAMETERS_FOR_NEWTON else _limited_memory_bfgs
    enough = max(500, 20 * objective.size)
    sample = objective if rows <= enough else objective.on_rows(random.choice(rows, enough, replace=False))
    trials = [descend(sample, start, _TRIAL_STEPS) for start in _starts(objective, random)]
    _, parameters = min(trials, key=lambda trial: trial[0])
    if rows > 20 * enough:  # steps on the sample are nearly free
        _, parameters = descend(sample, parameters, _FINAL_STEPS)
    return descend(objective, parameters, _FINAL_STEPS)[1]


def _starts(objective: Objective, random: np.random.Generator) -> Iterator[Floats]:
    """Random units with no output yet, so the first step is a ridge regression on them."""
    inputs, hidden = objective.inputs, objective.hidden
    # Signs taken from the data give a column and its negative the same starts.
    signs = inputs[:, :64] @ random.standard_normal(min(64, inputs.shape[1]))
    spreads = np.copysign(np.sqrt(np.vdot(inputs, inputs) / inputs.shape[1]), signs)
    for size in START_SIZES:
        units = size * random.standard_normal((hidden, len(inputs) + 1))
        units[:, :-1] /= spreads
        yield np.concatenate([units.ravel(), np.zeros(hidden + 1)])


def _levenberg_marquardt(objective: Objective, parameters: Floats, steps: int) -> tuple[float, Floats]:
    from scipy.linalg import lapack

    rows, identity = len(objective.y), np.eye(objective.size)
    loss, slope, curvature = objective.with_curvature(parameters)
    damping, slight_gains = 1e-3 * rows, 0
    for _ in range(steps):
        _, step, failure = lapack.dposv(curvature + damping * identity, -slope)
        trial = None if failure else objective.with_curvature(parameters + step)
        if trial is None or not trial[0] < loss:
            damping *= 4
            continue
        gain, promised = loss - trial[0], step @ (damping * step - slope) / 2
        slight_gains = slight_gains + 1 if gain < _SLIGHT_GAIN * loss / rows else 0
        damping *= max(1 / 3, 1 - (2 * min(gain / promised, 1) - 1) ** 3)  # Nielsen's rule
        parameters, (loss, slope, curvature) = parameters + step, trial
        if slight_gains == _SLIGHT_GAINS_TO_STOP:
            break
    return loss, parameters


def _limited_memory_bfgs(objective: Objective, parameters: Floats, steps: int) -> tuple[float, Floats]:
    from scipy.optimize import minimize

    options = {"maxiter": _GRADIENT_STEPS_PER_NEWTON_STEP * steps}
    result = minimize(objective.with_slope, parameters, jac=True, method="L-BFGS-B", options=options)
    return result.fun, result.x
