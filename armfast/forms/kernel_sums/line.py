"""Gaussian sums over sorted points on a line, in linear time.

The kernel is smooth, so within a box it equals its interpolant on a few nodes. Sources hand their charges to those
nodes, and targets are interpolated from theirs. Nodes are points like any others, so both steps repeat while they
gain. What is left is summed directly.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from armfast._native import aligned, kernel_boxes, kernel_line
from armfast.support.arrays import Floats, chunks
from armfast.support.interruption import checkpoint

_POINTS_PER_CALL = 100_000
_PARTNERS = 300  # about the most condensed points within reach of another
_NODES = 26  # of a full box
_KERNEL_COST, _BOXING_COST = 20, 2_000_000  # in multiplications


def most_nodes(points: int, widths: float) -> int:
    """Return about the most nodes that points condense to, if they span so many of the kernel's units."""
    return int(min(points, points / 8 + widths * _NODES))


class Trust(NamedTuple):
    """A sum of weights is good to 1e-9 if it is above a `share` of the weight within `reach` bandwidths."""

    reach: float
    share: float


INTERPOLATED = Trust(20.0, 3e-5)  # errs by about 1e-14 of that weight
DIRECT = Trust(10.0, 4e-7)  # errs by rounding alone


class Gaussian(NamedTuple):
    """The Gaussian, times each of the first `powers` powers of (source − target) / unit."""

    bandwidth: float
    unit: float  # the bandwidth, or the rows' spread if that is less: the scale of a local variance
    powers: int

    def boxes(self, points: Floats, columns: int, partners: int = _PARTNERS) -> kernel_boxes.Boxes | None:
        """Return boxes, or None if they would not save work in summing `columns` charges with so many `partners`."""
        if len(points) * (partners * (columns + _KERNEL_COST) - _NODES * columns) < _BOXING_COST:
            return None
        # Even a small share of many points is worth condensing, as it may be crowded, and then costs its square.
        return kernel_boxes.find_boxes(points, *self, min(len(points), _PARTNERS) / 3)

    def floors(self, targets: Floats, sources: Floats, weight: Floats, trust: Trust = INTERPOLATED) -> Floats:
        """Return the smallest sum of weights that is trusted at each target."""
        out = np.empty(len(targets))
        kernel_line.weigh_nearby(targets, sources, weight, trust.reach * self.bandwidth, trust.share, out)
        return out


class Field:
    """Sources, each with a row of charges, condensed for one kernel. They serve any wider kernel too."""

    def __init__(self, kernel: Gaussian, sources: Floats, charges: Floats) -> None:
        while boxes := kernel.boxes(sources, charges.shape[1]):
            condensed = aligned.empty(len(boxes.nodes), charges.shape[1])
            for box, points in boxes.runs(_POINTS_PER_CALL):
                boxes.gather(box, charges[points], condensed)
            sources, charges = boxes.nodes, condensed
        self.kernel, self.sources, self.charges = kernel, sources, charges

    def sums(self, targets: Floats) -> Floats:
        """Return a row for each target, with the sums of all charges for power 0, then for power 1, and so on."""
        runs = [sums for _, sums in self.runs(targets, _POINTS_PER_CALL, aligned.empty)]
        return runs[0] if len(runs) == 1 else np.concatenate(runs)

    def runs(self, targets: Floats, size: int, empty: Callable[[int, int], Floats]) -> Iterator[tuple[slice, Floats]]:
        """Yield the same in runs of about `size` targets. `empty` gives each its matrix, and may reuse the last."""
        kernel, sources, columns = self.kernel, self.sources, self.charges.shape[1]
        # The sources are already condensed as far as that gains.
        if targets is not sources and (boxes := kernel.boxes(targets, columns, min(len(sources), _PARTNERS))):
            at_nodes = self.sums(boxes.nodes)
            for box, part in boxes.runs(size):
                checkpoint()
                sums = empty(part.stop - part.start, kernel.powers * columns)
                boxes.spread(box, at_nodes, sums)
                yield part, sums
            return
        for part in chunks(len(targets), size):
            sums = empty(part.stop - part.start, kernel.powers * columns)
            kernel_line.sum_directly(targets[part], sources, self.charges, kernel.bandwidth, kernel.unit, sums)
            yield part, sums

    def floors(self, targets: Floats) -> Floats:
        """The first charge must be the weight."""
        return self.kernel.floors(targets, self.sources, self.charges[:, 0])
