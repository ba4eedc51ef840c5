"""Sums of Matérn kernels about landmarks. See `src/evaluator/matern.c`."""

from collections.abc import Iterator

import numpy as np

from armfast._native import matern
from armfast.forms.axis import Axis
from armfast.forms.curve import Curve
from armfast.forms.function import Form
from armfast.forms.words import Words
from armfast.support.arrays import Floats, Indices, chunks
from armfast.support.caching import cached
from armfast.support.records import record

MOST_COLUMNS = 50
_ROWS_PER_CALL = 4096


@record
class Kernel:
    """A function of two points that is 1 where they agree.

    Numbers are warped and scaled. At a distance r between them, it is (1 + r) exp(−r) with the Euclidean distance if
    smooth, and exp(−r) with the sum of absolute differences if not. A category that differs multiplies by exp(−scale).
    """

    axes: tuple[Axis, ...]  # cosine axes, and then categories
    scales: Floats
    is_smooth: bool

    @cached
    def numbers(self) -> int:
        return sum(axis.shares is None for axis in self.axes)

    @property
    def gaps(self) -> Floats:
        return self.scales[self.numbers :]

    def warp(self, x: Floats) -> Floats:
        """Return columns × rows: the warped numbers, and the codes of the levels."""
        points = np.empty((len(self.axes), len(x)))
        for axis, out in zip(self.axes, points, strict=True):
            if axis.warp is None:
                out[:] = x[:, axis.column]
            else:
                distance, (a, b, c, d) = _find_pieces(axis, axis.warp, x)
                out[:] = a + distance * (b + distance * (c + distance * d))
        return points

    def scale(self, warped: Floats) -> Floats:
        points = warped.copy()
        points[: self.numbers] *= self.scales[: self.numbers, None]
        return points

    def matrix(self, points: Floats, others: Floats) -> Floats:
        out = np.empty((points.shape[1], others.shape[1]))
        matern.matrix(np.ascontiguousarray(points), np.ascontiguousarray(others), self.gaps, self.is_smooth, out)
        return out


@record
class Matern(Form):
    """A level that is unknown, or whose share is zero, gets the mean of the values at all levels."""

    KIND = 3
    has_own_loop = True

    kernel: Kernel
    landmarks: Floats  # columns × landmarks, warped and scaled
    coefficients: Floats

    @property
    def cost(self) -> int:
        return len(self.coefficients) * (20 + len(self.kernel.axes))

    def write(self, words: Words) -> None:
        kernel = self.kernel
        columns, count = len(kernel.axes), len(self.coefficients)
        if (kernel.scales.shape, self.landmarks.shape, self.coefficients.shape) != (
            (columns,),
            (columns, count),
            (count,),
        ):
            raise ValueError("The sizes of a Matérn kernel's arrays do not agree.")
        words.integer(kernel.is_smooth, columns, kernel.numbers, count)
        for axis in kernel.axes:
            axis.write(words)
        for array in kernel.scales, self.landmarks, self.coefficients:
            words.reals(array)

    def values(self, x: Floats) -> Floats:
        out = np.empty(len(x))
        for rows, points, gaps, coefficients in self._batches(x):
            sums = np.zeros(len(rows))
            matern.sums(points, self.landmarks, gaps, self.kernel.is_smooth, coefficients, sums)
            out[rows] = sums
        return out

    def gradients(self, x: Floats) -> Floats:
        kernel, out = self.kernel, np.zeros(x.shape)
        for rows, points, gaps, coefficients in self._batches(x):
            slopes, part = np.zeros((kernel.numbers, len(rows))), x[rows]
            matern.slopes(points, self.landmarks, gaps, kernel.is_smooth, coefficients, slopes)
            for axis, scale, slope in zip(kernel.axes, kernel.scales, slopes, strict=False):
                assert axis.warp is not None
                distance, (_, b, c, d) = _find_pieces(axis, axis.warp, part)
                out[rows, axis.column] = slope * (b + distance * (2 * c + 3 * d * distance)) * (scale / axis.half_range)
        return out

    def _batches(self, x: Floats) -> Iterator[tuple[Indices, Floats, Floats, Floats]]:
        """Yield rows with their points, gaps and coefficients. The same categories are unknown in all of a batch."""
        kernel = self.kernel
        for part in chunks(len(x), _ROWS_PER_CALL):
            points = kernel.scale(kernel.warp(x[part]))
            patterns = np.zeros(points.shape[1], dtype=np.int64)
            for bit, axis in enumerate(kernel.axes[kernel.numbers :]):
                patterns |= (_shares(axis, points[kernel.numbers + bit]) == 0).astype(np.int64) << bit
            for pattern in np.unique(patterns).tolist():
                rows = np.flatnonzero(patterns == pattern)
                yield part.start + rows, points.take(rows, axis=1), *self._average_over(pattern)

    def _average_over(self, pattern: int) -> tuple[Floats, Floats]:
        """The mean of a category's factor over its levels depends on the landmark alone: it joins its coefficient."""
        kernel = self.kernel
        gaps, coefficients = kernel.gaps.copy(), self.coefficients
        for bit, axis in enumerate(kernel.axes[kernel.numbers :]):
            if pattern >> bit & 1:
                shares = _shares(axis, self.landmarks[kernel.numbers + bit])
                gaps[bit], coefficients = 0, coefficients * (shares + (1 - shares) * np.exp(-gaps[bit]))
        return gaps, coefficients


def _shares(axis: Axis, codes: Floats) -> Floats:
    """Return the share of each code's level, or 0 if there is none."""
    assert axis.shares is not None
    return np.append(axis.shares, 0)[np.where((codes >= 0) & (codes < len(axis.shares)), codes, -1).astype(np.int64)]


def _find_pieces(axis: Axis, warp: Curve, x: Floats) -> tuple[Floats, Floats]:
    """Return each row's distance into its piece of the warp, and that piece's cubic, 4 × rows."""
    positions = (x[:, axis.column] - axis.centre) / axis.half_range
    pieces = warp.breaks.searchsorted(positions, side="right")
    return positions - warp.breaks.take(pieces - 1, mode="clip"), warp.cubics.T.take(pieces, axis=1)
