"""Gaussian sums over sorted points on a line, in linear time.

The kernel is smooth, so within a box it equals its interpolant on a few nodes. Sources hand their charges to those
nodes, and targets are interpolated from theirs. Nodes are points like any others, so both steps repeat while they
gain. What is left is summed directly.
"""

from dataclasses import dataclass

import numpy as np

from armfast._native import kernel_line
from armfast.support.arrays import Floats, chunks

# Sums err by about 1e-14 of the weight within this many bandwidths. One below this share of that weight is not trusted.
_NEARBY = 20.0
_LEAST_SHARE = 3e-5
_LEAST_WEIGHT = 1e-60  # a product of four such sums does not vanish
_TARGETS_PER_CALL = 100_000


@dataclass(frozen=True)
class Kernel:
    """The Gaussian, times each of the first `powers` powers of (source − target) / unit."""

    bandwidth: float
    unit: float
    powers: int

    def boxes(self, points: Floats) -> kernel_line.Boxes:
        return kernel_line.Boxes(points, self.bandwidth, self.powers)

    def boxes_if_they_gain(self, points: Floats, columns: int) -> kernel_line.Boxes | None:
        if len(points) * (columns + 20) < 10_000:
            return None
        boxes = self.boxes(points)
        return boxes if len(boxes.nodes) < len(points) else None

    def floors(self, targets: Floats, sources: Floats, weight: Floats) -> Floats:
        """Return the smallest sum of weights that is good to 1e-9 at each target."""
        nearby = np.empty(len(targets))
        kernel_line.weigh_nearby(targets, sources, weight, _NEARBY * self.bandwidth, nearby)
        return _LEAST_SHARE * nearby + _LEAST_WEIGHT


class Field:
    """Sources, each with a row of charges, condensed for one kernel."""

    def __init__(self, kernel: Kernel, sources: Floats, charges: Floats) -> None:
        while boxes := kernel.boxes_if_they_gain(sources, charges.shape[1]):
            condensed = np.empty((len(boxes.nodes), charges.shape[1]))
            for box, points in boxes.runs(_TARGETS_PER_CALL):
                boxes.gather(box, charges[points], condensed)
            sources, charges = boxes.nodes, condensed
        self.kernel, self.sources, self.charges = kernel, sources, charges

    def sums(self, targets: Floats) -> Floats:
        """Return a row for each target, with the sums of all charges for power 0, then for power 1, and so on."""
        kernel, columns = self.kernel, self.charges.shape[1]
        out = np.empty((len(targets), kernel.powers * columns))
        if boxes := kernel.boxes_if_they_gain(targets, columns):
            at_nodes = self.sums(boxes.nodes)
            for box, points in boxes.runs(_TARGETS_PER_CALL):
                boxes.spread(box, at_nodes, out[points])
            return out
        for part in chunks(len(targets), _TARGETS_PER_CALL):
            kernel_line.sum_directly(
                targets[part], self.sources, self.charges, kernel.bandwidth, kernel.unit, out[part]
            )
        return out

    def floors(self, targets: Floats) -> Floats:
        """The first charge must be the weight."""
        return self.kernel.floors(targets, self.sources, self.charges[:, 0])
