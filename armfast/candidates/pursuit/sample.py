"""The rows that pursuit works on."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from armfast.support.arrays import Floats, Indices
from armfast.support.caching import cached
from armfast.support.records import frozen

_LEAST_VARIANCE = 1e-12  # of a principal component, over the largest


@frozen
class Sample:
    features: Floats  # rows × features, uncorrelated and of variance 1, so any unit direction's projection is too
    y: Floats  # of mean 0 and variance 1
    weight: Floats  # of mean 1
    axes: Floats  # the direction of each of the user's columns and levels
    least_variance: float  # noise below this is rounding error

    def __len__(self) -> int:
        return len(self.y)

    @property
    def width(self) -> int:
        return self.features.shape[1]

    @cached
    def columns(self) -> Floats:
        """features × rows, on which products with a few directions are faster."""
        return np.ascontiguousarray(self.features.T)

    @cached
    def root_weight(self) -> Floats:
        return np.sqrt(self.weight)

    @cached
    def has_outliers(self) -> bool:
        return bool(np.abs(self.features).max() > 6)

    @cached
    def fixed_directions(self) -> Floats:
        """The columns, and some mixtures of them."""
        return unit_directions(np.concatenate([self.axes, _mixtures(len(self.axes)) @ self.axes]))

    def take(self, rows: Indices) -> "Sample":
        return replace(self, features=self.features[rows], y=self.y[rows], weight=self.weight[rows])


def unit_directions(vectors: Floats) -> Floats:
    """Scale each row to length 1, and leave out those that have none."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    return vectors[lengths > 1e-9] / lengths[lengths > 1e-9, None]


@lru_cache(maxsize=16)
def _mixtures(columns: int) -> Floats:
    return np.random.default_rng(0).standard_normal((24, columns))


def principal_components(matrix: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Return features × components, and their standard deviations. There are at most half as many as rows."""
    variances, components = np.linalg.eigh((matrix * weight) @ matrix.T / len(weight))
    count = min(int((variances > _LEAST_VARIANCE * variances.max(initial=0)).sum()), len(weight) // 2)
    return components[:, len(variances) - count :], np.sqrt(variances[len(variances) - count :])
