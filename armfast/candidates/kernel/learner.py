"""A prepared kernel regression, and its fit on some rows."""

import math

import numpy as np

from armfast.candidates.kernel.family import KernelFamily
from armfast.candidates.kernel.held_out import HeldOut
from armfast.candidates.kernel.ladder import FLAT, STEPS_PER_OCTAVE, Ladder
from armfast.candidates.kernel.masks import OWN_SIDE
from armfast.forms.function import Function
from armfast.forms.kernel_sums.rows import KernelRows
from armfast.forms.smoother import Smoother
from armfast.inputs.data import Data
from armfast.model.learner import Fit, Learner, Trained
from armfast.support.arrays import Floats, Indices
from armfast.support.records import frozen, record

_TUNING_ROWS_ON_LINE = 100_000
_TUNING_WORK = 20_000_000  # for each bandwidth tried in several columns, in kernel values


@record
class KernelFit(Fit):
    bandwidths: Floats  # one for each column that the user picked


@frozen
class KernelLearner(Learner):
    columns: tuple[int, ...]  # those that count: numbers, and then categories
    numbers: int
    places: list[int]  # of these columns among those that the user picked
    degree: int
    given: Floats  # the user's bandwidth for each picked column; infinite if it is to be chosen
    rule: Floats | Ladder  # the bandwidths of the columns that count, or how to choose them

    family = KernelFamily

    def tuning_rows(self, data: Data) -> int:
        """The most rows that are cross-validated. More are sampled."""
        if len(self.columns) == self.numbers == 1:
            # Deep inside a group that fills a stretch of the line, a row needs the exact loop.
            return _TUNING_ROWS_ON_LINE if data.groups is None else _TUNING_ROWS_ON_LINE // 10
        slopes = self.degree * self.numbers
        cost = 1 + len(self.columns) / 20 + (3 + slopes**2 / 20 if slopes else 0)
        return max(500, math.isqrt(int(_TUNING_WORK / cost)))

    def fit(self, data: Data) -> Trained:
        return self.trained(self.smoother(self.rows_of(data), data), data)

    def rows_of(self, data: Data) -> KernelRows:
        return KernelRows.of(data, np.array(self.columns), self.numbers)

    def smoother(self, rows: KernelRows, data: Data) -> Smoother:
        rule = self.rule
        bandwidths = rule.bandwidths(self._choose_step(rule, rows, data)) if isinstance(rule, Ladder) else rule
        return Smoother(rows, bandwidths, self.degree)

    def trained(self, smoother: Smoother, data: Data) -> Trained:
        rows, groups, shown = smoother.rows, data.groups, self.given
        if isinstance(self.rule, Ladder):
            shown = shown.copy()
            shown[self.places] = smoother.bandwidths
        return Trained(
            KernelFit(Function.of(data.x.shape[1], rows.centre, smoother), None, shown),
            own_residuals=lambda: HeldOut(rows).residuals(smoother)[:, 0],
            left_out_residuals=lambda: HeldOut(rows, groups=groups).residuals(smoother)[:, 0],
        )

    def best_steps(self, ladder: Ladder, held_out: HeldOut, data: Data) -> Indices:
        """Cross-validate the training rows of each split."""
        rows, masks = held_out.rows, held_out.masks

        def score(step: int) -> Floats:
            (own,), _ = held_out.square_sums([Smoother(rows, ladder.bandwidths(step), self.degree)], (OWN_SIDE,))
            return own[0]

        negligible = masks.training_totals(rows.arranged.weight) * data.smallest_scale**2
        return ladder.search(score, masks.training_totals(None), negligible)

    def _choose_step(self, ladder: Ladder, rows: KernelRows, data: Data) -> int:
        most = self.tuning_rows(data)
        if len(data) <= most:
            return int(self.best_steps(ladder, HeldOut(rows, groups=data.groups), data)[0])
        sample = data.take(np.random.default_rng(0).choice(len(data), most, replace=False))
        step = self._choose_step(ladder, self.rows_of(sample), sample)
        # The best bandwidth falls as the number of independent units to the power −1 / (4 + columns).
        octaves = math.log2(_independent_units(data) / _independent_units(sample)) / (4 + len(self.columns))
        return step if step == FLAT else step - round(STEPS_PER_OCTAVE * octaves)


def _independent_units(data: Data) -> int:
    return len(data) if data.groups is None else int(np.count_nonzero(np.bincount(data.groups)))
