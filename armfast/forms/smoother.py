"""Smoothers: the local mean, or local plane, of the training rows. See `src/evaluator/smoother.c`."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from armfast._native import kernel_exact, kernel_few, kernel_line
from armfast.forms.function import Form
from armfast.forms.kernel_sums import grid
from armfast.forms.kernel_sums.line import Field, Gaussian
from armfast.forms.kernel_sums.rows import Arranged, KernelRows, pick_columns
from armfast.forms.kernel_sums.space import Space
from armfast.forms.words import Words
from armfast.support.arrays import Floats
from armfast.support.caching import cached
from armfast.support.interruption import checkpoint
from armfast.support.records import record

_FEW_PAIRS = 100_000  # of rows and points: on a line too, summing them all is quicker than condensing them
_WIDEST_LOG_WEIGHTS = 200.0  # the range within which `kernel_few` needs no care for underflow


def until_done(fill: Callable[..., bool], *arguments: object) -> None:
    """The exact loops pause after a bounded amount of work, which gives Ctrl-C its turn."""
    while not fill(*arguments):
        checkpoint()


def _has_few_pairs(rows: KernelRows, x: Floats) -> bool:
    return rows.is_line and len(rows) * len(x) <= _FEW_PAIRS and rows.arranged.log_weight_range < _WIDEST_LOG_WEIGHTS


@record
class Smoother(Form):
    """A row's weight is its own times exp(−d² / 2), with d in bandwidths. Two different levels are 1 apart."""

    KIND = 2
    has_own_loop = True

    rows: KernelRows
    bandwidths: Floats  # one for each of the rows' columns
    degree: int

    def __post_init__(self) -> None:
        is_too_wide = self.slopes > kernel_exact.SLOPE_LIMIT
        if self.bandwidths.shape != self.rows.columns.shape or self.degree not in (0, 1) or is_too_wide:
            raise ValueError("A kernel regression has sizes that do not agree.")

    @property
    def slopes(self) -> int:
        return self.degree * self.rows.numbers

    @property
    def cost(self) -> int:
        return len(self.rows) * (20 + 4 * len(self.bandwidths) + self.slopes**2)

    def write(self, words: Words) -> None:
        rows, arranged = self.rows, self.rows.distinct
        words.integer(len(arranged.y), len(rows.columns), rows.numbers, self.degree)
        words.integers(rows.columns)
        for array in (self._rates, *(rows.bounds + rows.origin), arranged.x + rows.origin, arranged.y):
            words.reals(array)
        words.reals(arranged.log_weight)
        words.real(arranged.log_weight_range)

    def values(self, x: Floats) -> Floats:
        points = pick_columns(x, self.rows.columns)
        if self.rows.is_line:
            return self._along_line(self._values_on_line, points)
        out, has_missing = (np.full(len(points), np.nan), True) if self.slopes else self.space.means(points)
        if has_missing:
            until_done(self._exact.fill_values, points, out[:, None])
        return out

    @classmethod
    def add_values(cls, weighted: Sequence[tuple[float, "Smoother"]], x: Floats, out: Floats) -> None:
        """On a line with few pairs of rows and points, the local means of the same rows are found together."""
        for (rows, degree), alike in groupby(weighted, key=lambda each: (each[1].rows, each[1].degree)):
            if degree or not _has_few_pairs(rows, x):
                super().add_values(list(alike), x, out)
                continue
            line, points = rows.arranged, np.ascontiguousarray(rows.less_origin(x[:, rows.columns[0]]))
            mix = np.array([(form.bandwidths.item(), weight) for weight, form in alike])
            kernel_few.add_mixed_means(
                line.x[0], line.charges, line.log_weight_range, mix, points, points.argsort(), out
            )

    def gradients(self, x: Floats) -> Floats:
        points, out = pick_columns(x, self.rows.columns), np.zeros(x.shape)
        if self.rows.is_line:
            slopes = self._along_line(self._slopes_on_line, points)[:, None]
        else:
            slopes = np.full(points.shape, np.nan) if self.slopes else self.space.gradients(points)
            until_done(self._exact.fill_gradients, points, slopes)
        out[:, self.rows.columns] = slopes
        return out

    def exact_on(self, arranged: Arranged) -> kernel_exact.Exact:
        rows = self.rows
        weights = (arranged.log_weight, arranged.log_weight_range)
        return kernel_exact.Exact(arranged.x, arranged.y, *weights, rows.bounds, self._rates, rows.numbers, self.slopes)

    @cached
    def space(self) -> Space:
        return Space(self.rows, self._rates)

    @cached
    def kernel(self) -> Gaussian:
        """On a line: with the powers of the distance that the value needs."""
        bandwidth = self.bandwidths.item()
        return Gaussian(bandwidth, min(bandwidth, self.rows.spread) or bandwidth, 1 + 2 * self.degree)

    @cached
    def _exact(self) -> kernel_exact.Exact:
        return self.exact_on(self.rows.distinct)

    @property
    def _rates(self) -> Floats:
        return self.bandwidths**-2.0

    def _along_line(self, function: Callable[[Floats], Floats], points: Floats) -> Floats:
        """Evaluate a function that wants its points sorted."""

        def in_any_order(places: Floats) -> Floats:
            order, out = places.argsort(), np.empty(len(places))
            out[order] = function(places[order])
            return out

        places = self.rows.less_origin(points[:, 0])
        if len(places) < grid.LEAST_POINTS:
            return in_any_order(places)
        return grid.Interpolant(in_any_order, self._box_width, doubts_level_boxes=self.degree == 1).values(places)

    def _values_on_line(self, places: Floats) -> Floats:
        out, field = np.empty(len(places)), self._value_field
        if kernel_line.estimate(field.sums(places), self.degree == 1, field.floors(places), out):
            until_done(self._exact.fill_values, places[:, None], out[:, None])
        return out

    def _slopes_on_line(self, places: Floats) -> Floats:
        field = self._slope_field
        sums, values = field.sums(places), np.empty(len(places))
        # The slope of a local line divides by the local variance twice, so it needs more of it than the value does.
        floors = field.floors(places) * (30 if self.degree else 1)
        is_any_unsound = kernel_line.estimate(sums, self.degree == 1, floors, values)
        # Means under the kernel's weights, where d is the distance in the kernel's unit.
        _, y, d, yd, *higher = sums.T / np.where(np.isnan(values), np.nan, sums[:, 0])
        pull = field.kernel.unit / field.kernel.bandwidth**2
        if self.degree == 0:
            out = pull * (yd - y * d)
        else:
            dd, ydd, ddd, _ = higher
            slope = (yd - y * d) / (dd - d * d)
            out = slope / field.kernel.unit - pull * d / (dd - d * d) * (ydd - values * dd - slope * ddd)
        if is_any_unsound:
            until_done(self._exact.fill_gradients, places[:, None], out[:, None])
        return out

    @property
    def _box_width(self) -> float:
        return self.kernel.unit / grid.BOXES_PER_BANDWIDTH

    @cached
    def _value_field(self) -> Field:
        return self._field(self.kernel)

    @cached
    def _slope_field(self) -> Field:
        return self._field(Gaussian(self.kernel.bandwidth, self.kernel.unit, self.kernel.powers + 1))

    def _field(self, kernel: Gaussian) -> Field:
        condensed = grid.condense(self.rows, self._box_width)
        return Field(kernel, *(condensed or (self.rows.distinct.x[0], self.rows.distinct.charges)))
