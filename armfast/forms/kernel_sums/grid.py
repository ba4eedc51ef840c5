"""Many rows or queries on a line, without sorting them: boxes of one width, each with a polynomial."""

import math
from collections.abc import Callable

import numpy as np

from armfast._native import kernel_grid
from armfast.forms.kernel_sums.rows import KernelRows
from armfast.support.arrays import Floats, chunks, typical
from armfast.support.records import frozen

BOXES_PER_BANDWIDTH = 8  # at which a polynomial of degree 7 matches the Gaussian to 1e-14
LEAST_POINTS = 2_000  # fewer are sorted sooner
_POINTS_PER_BOX = 2 * kernel_grid.POWERS  # the fewest for which a box's nodes save work
_POINTS_PER_CALL = 20_000_000
_TOLERANCE = 1e-11
_FARTHEST_BOX = 1e6  # from zero, beyond which a node's place is rounded by more than the tolerance allows

# The nodes include the ends of the box, so that a sharp step cannot hide beyond them.
_NODES = -np.cos(np.linspace(0, np.pi, kernel_grid.POWERS))
_TO_POWERS = np.linalg.inv(np.vander(_NODES, increasing=True))
# The two highest Chebyshev coefficients, each weighted by how much it foretells of the first that is left out.
_TO_LAST_TERMS = np.linalg.inv(np.cos(np.outer(np.arccos(_NODES), range(len(_NODES)))))[-2:].T * [1 / 64, 1]


def _nodes_of(boxes: np.ndarray, start: float, width: float) -> Floats:
    return (start + width * (boxes[:, None] + (_NODES + 1) / 2)).ravel()


def condense(rows: KernelRows, width: float) -> tuple[Floats, Floats] | None:
    """Return sorted nodes and their charges (w, w y), which stand in for the rows, or None if they would not gain."""
    low, high = rows.bounds[:, 0].tolist()
    if len(rows) < LEAST_POINTS or high - low > width * min(len(rows) / _POINTS_PER_BOX, _FARTHEST_BOX):
        return None
    moments = np.zeros((int((high - low) / width) + 1, 2, kernel_grid.POWERS))
    for part in chunks(len(rows), _POINTS_PER_CALL):
        weight = None if rows.weight is None else rows.weight[part]
        kernel_grid.add_moments(
            rows.less_origin(rows.x[part, 0]), rows.y[part], rows.centre, weight, low, width, moments
        )
    boxes = np.flatnonzero(moments[:, 0, 0])
    charges = (moments[boxes].reshape(-1, kernel_grid.POWERS) @ _TO_POWERS).reshape(len(boxes), 2, -1)
    return _nodes_of(boxes, low, width), np.ascontiguousarray(charges.transpose(0, 2, 1).reshape(-1, 2))


@frozen
class Interpolant:
    """Evaluates a smooth function at many points, from its values at the nodes of each crowded box."""

    function: Callable[[Floats], Floats]
    width: float
    # A local line that lacks the support for a slope is level, but for a sliver around a lone row that nodes may miss.
    doubts_level_boxes: bool

    def values(self, points: Floats) -> Floats:
        """Where a polynomial has not converged, as in the middle of a gap between rows, try narrower boxes."""
        count = len(points) // _POINTS_PER_BOX + 2
        out, is_complete = self._interpolate(points, self.width, count)
        if is_complete:
            return out
        missing = np.flatnonzero(np.isnan(out))
        for narrowing in (16, 256):
            if len(missing) > _POINTS_PER_BOX:
                out[missing] = self._interpolate(points[missing], self.width / narrowing, count)[0]
                missing = missing[np.isnan(out[missing])]
        if len(missing):
            out[missing] = self.function(points[missing])
        return out

    def _interpolate(self, points: Floats, width: float, count: int) -> tuple[Floats, bool]:
        """Lay `count` boxes about the points' middle. Return the values, with NaN where a box has no polynomial."""
        start = float(typical(points)) - count * width / 2
        crowds = np.zeros(count, dtype=np.int64)
        for part in chunks(len(points), _POINTS_PER_CALL):
            kernel_grid.count_points(points[part], start, width, crowds)
        # The end boxes collect all that is off the grid.
        boxes = 1 + np.flatnonzero(crowds[1:-1] >= _POINTS_PER_BOX)
        if not len(boxes):
            return np.full(len(points), np.nan), False

        values = self.function(_nodes_of(boxes, start, width)).reshape(len(boxes), -1)
        polynomials = self._polynomials(values, rounding=math.ulp(abs(start) + count * width) / width)
        slots = np.zeros(count, dtype=np.int64)
        slots[boxes] = np.arange(1, len(polynomials))
        out, missing = np.empty(len(points)), 0
        for part in chunks(len(points), _POINTS_PER_CALL):
            missing += kernel_grid.evaluate(points[part], start, width, slots, polynomials, out[part])
        return out, not missing

    def _polynomials(self, values: Floats, rounding: float) -> Floats:
        """Return a row of NaN, then each box's polynomial or NaN. A node's place errs by `rounding` of a box."""
        out = np.full((1 + len(values), kernel_grid.POWERS), np.nan)
        with np.errstate(invalid="ignore", over="ignore"):
            sizes, rises = np.abs(values).max(axis=1), np.ptp(values, axis=1)
            tolerance = _TOLERANCE * (sizes + typical(sizes))
            is_sound = np.abs(values @ _TO_LAST_TERMS).sum(axis=1) + rounding * rises <= tolerance
            if self.doubts_level_boxes:
                is_sound &= rises > tolerance
            out[1:][is_sound] = values[is_sound] @ _TO_POWERS.T
        return out
