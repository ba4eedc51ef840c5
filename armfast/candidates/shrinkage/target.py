"""The response, free of its units."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from armfast.inputs.data import Data
from armfast.model.learner import Fit, Trained
from armfast.support.arrays import Floats, Indices
from armfast.support.records import frozen

FOLDS = 5
SAMPLE_ROWS = 4096


@frozen
class Target:
    data: Data
    unit: float
    y: Floats  # with weighted mean 0, and variance 1 unless it is constant
    weight: Floats  # with mean 1
    root_weight: Floats
    folds: list[Indices]  # the rows, dealt out by whole groups; all in one fold if there are no groups
    sample: Indices  # the rows that choices are made on, when all would cost too much

    @staticmethod
    def of(data: Data) -> "Target":
        unit, weight = data.y_spread or 1.0, data.weight_or_ones / data.weight_or_ones.mean()
        y, sample = (data.y - data.y_mean) / unit, spread_out(len(data), SAMPLE_ROWS)
        return Target(data, unit, y, weight, np.sqrt(weight), _deal(data), sample)

    def __len__(self) -> int:
        return len(self.y)

    def trained(self, fit: Fit, left_out: Callable[[], Floats], tuned: float) -> Trained:
        """Return the fit with its residuals in y's units.

        The `tuned` settings saw the rows that were left out, so the residuals are widened as Mallows' Cp would.
        """
        factor = self.data.y_spread * math.sqrt(1 + 2 * tuned / len(self))
        residuals = cache(lambda: factor * left_out())
        return Trained(fit, residuals, residuals)


def spread_out(rows: int, count: int) -> Indices:
    """Return up to `count` distinct rows. By golden-ratio steps, any first few of them lie evenly among all."""
    step = round(rows * (math.sqrt(5) - 1) / 2)
    while math.gcd(step, rows) > 1:
        step += 1
    return np.arange(min(count, rows)) * step % rows


def _deal(data: Data) -> list[Indices]:
    if data.groups is None:
        return [np.arange(len(data))]
    fold = np.unique(data.groups, return_inverse=True)[1] % FOLDS
    return [np.flatnonzero(fold == each) for each in range(fold.max() + 1)]
