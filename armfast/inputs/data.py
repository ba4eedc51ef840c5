"""Training rows, once they are checked."""

from typing import Any

import numpy as np

from armfast._native import scan
from armfast.inputs.schema import Schema
from armfast.support import limits
from armfast.support.arrays import EPSILON, Floats, Indices
from armfast.support.caching import cached
from armfast.support.records import frozen


@frozen
class Predictors:
    """All that a candidate may see of the rows that it will be tested on. It has no y, so nothing can leak."""

    x: Floats
    schema: Schema
    source: Any  # X as the user gave it, before rows of zero weight were dropped


@frozen
class Data:
    """Rows to fit on. The arrays are private, C-ordered and finite, and no one may write to them."""

    x: Floats  # every column given to `fit`: levels as codes, dates as Unix seconds, 0 where unused
    y: Floats
    weight: Floats | None  # positive, with mean 1 over all rows given to `fit`; None if all are equal
    groups: Indices | None  # codes from 0; some may be absent from a split's rows
    rows: Indices  # the place of each row in the user's X
    seed: int = 0  # differs between splits, for foreign candidates
    units: Indices | None = None  # in a mixer: the `units` of its batches

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices | slice, seed: int = 0) -> "Data":
        weight = None if self.weight is None else self.weight[rows]
        groups = None if self.groups is None else self.groups[rows]
        x = self.x[rows] if isinstance(rows, slice) else self.x.take(rows, axis=0)
        return Data(x, self.y[rows], weight, groups, self.rows[rows], seed)

    @cached
    def weight_or_ones(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight

    @cached
    def root_weight(self) -> Floats:
        return self.weight_or_ones if self.weight is None else np.sqrt(self.weight)

    @property
    def y_mean(self) -> float:
        """Exact for a constant y. Subtract it before summing squares, as y may have a large offset."""
        return self._y_moments[0]

    @property
    def y_spread(self) -> float:
        """The weighted standard deviation."""
        return self._y_moments[1]

    @cached
    def smallest_scale(self) -> float:
        """Residuals below this are rounding error, so all fits that reach it count as equally exact."""
        mean, spread = self._y_moments
        return max(1e-9 * spread, 16 * EPSILON * abs(mean)) or limits.SMALLEST_SPREAD

    def level_shares(self, column: int, levels: int) -> Floats:
        """Return each level's share of the weight."""
        totals = np.bincount(self.x[:, column].astype(np.int64), self.weight, minlength=levels)
        return totals / totals.sum()

    @cached
    def _y_moments(self) -> tuple[float, float]:
        return scan.mean_and_spread(self.y, self.weight)
