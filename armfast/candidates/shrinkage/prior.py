"""A normal prior on features with a scale for each block of them, and MacKay's step towards better scales."""

from dataclasses import replace

import numpy as np

from armfast.candidates.shrinkage.features import sum_by
from armfast.candidates.shrinkage.systems import RidgeSolution
from armfast.support.arrays import Floats, Indices
from armfast.support.records import frozen

CONSTANT, STRAIGHT, WAVY, JOINT, OF_GROUPS = range(5)  # the kinds of blocks; levels count as straight
_LEAST_NOISE = 1e-15
_LARGEST_SCALE = 1e4
_BORROWED = 0.8  # coefficients


@frozen
class Prior:
    """A feature's variance is its shape times its block's scale. Block 0 is the constant alone."""

    shapes: Floats
    blocks: Indices  # of each feature
    scales: Floats
    kinds: Indices  # of each block; those of a kind are drawn towards each other
    noise: float  # the variance of a row of weight 1

    @property
    def variances(self) -> Floats:
        return self.shapes * self.scales[self.blocks]

    def with_blocks(self, shapes: Floats, blocks: Indices, scales: Floats, kind: int) -> "Prior":
        """Return the prior with more features, whose blocks are numbered from 0."""
        return Prior(
            np.append(self.shapes, shapes),
            np.append(self.blocks, len(self.scales) + blocks),
            np.append(self.scales, scales),
            np.append(self.kinds, np.full(len(scales), kind)),
            self.noise,
        )


@frozen
class Estimate:
    prior: Prior
    coefficients: Floats
    determined: Floats  # the share of each coefficient that the rows settle, and not the prior
    square_sum: float  # of the weighted residuals

    def next_prior(self, rows: int) -> Prior:
        """A scale is its block's energy for each determined coefficient, with a little borrowed from its kind.

        That is an inverse gamma prior. Its long tail lets a clear effect stand out, while chance ones stay pooled.
        """
        prior = self.prior
        noise = max(self.square_sum / max(rows - self.determined.sum(), 0.5), _LEAST_NOISE)
        least = 1e-4 * noise / rows  # as good as 0, but a scale can grow back from it
        energy = sum_by(prior.blocks, self.coefficients**2 / prior.shapes)
        count = sum_by(prior.blocks, self.determined) + 1e-9
        pooled = _pool(energy + least * count, count, prior.kinds)
        scales = ((energy + _BORROWED * pooled) / (count + _BORROWED)).clip(least, _LARGEST_SCALE)
        scales[0] = 1
        return replace(prior, scales=scales, noise=noise)


@frozen
class Posterior(Estimate):
    solution: RidgeSolution

    @property
    def tuned(self) -> float:
        """About how many scales the rows settled. Each is drawn halfway to its kind's, so it counts half."""
        return float(np.minimum(sum_by(self.prior.blocks, self.determined)[1:], 1).sum()) / 2


def _pool(energy: Floats, count: Floats, kinds: Indices) -> Floats:
    """Return the typical scale of each block's kind. Blocks far above it count for little."""
    trust = np.ones(len(energy))
    for _ in range(5):
        pooled = sum_by(kinds, energy * trust)[kinds] / sum_by(kinds, count * trust)[kinds]
        trust = 1 / (energy + _BORROWED * pooled)
    return pooled
