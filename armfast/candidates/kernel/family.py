"""Kernel regressions on the same columns, over many splits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from armfast.candidates.kernel.held_out import HeldOut
from armfast.candidates.kernel.ladder import Ladder
from armfast.forms.kernel_sums.rows import KernelRows
from armfast.forms.smoother import Smoother
from armfast.inputs.batch import TEST, TRAIN, Batch
from armfast.inputs.data import Data
from armfast.model.learner import Family, SharingFamily, SquareSums, Trained
from armfast.support.arrays import Floats, Indices

if TYPE_CHECKING:
    from armfast.candidates.kernel.learner import KernelLearner


class KernelFamily(SharingFamily):
    """Siblings share the sorted rows and the masks of the splits."""

    learners: Sequence["KernelLearner"]

    @classmethod
    def gather(cls, learners: Sequence["KernelLearner"], data: Data) -> list[Family]:
        siblings: dict[object, list[KernelLearner]] = {}
        families: list[Family] = []
        for learner in learners:
            if learner.degree * learner.numbers and len(learner.columns) > 1:
                # A local plane has so many sums that masking them all costs more than fitting each split.
                families.append(Family([learner], data))
            elif isinstance(learner.rule, Ladder):
                families.append(TunedKernelFamily([learner], data))
            else:
                siblings.setdefault(learner.columns.tobytes(), []).append(learner)
        return families + [cls(each, data) for each in siblings.values()]

    @cached_property
    def _rows(self) -> KernelRows:
        return self.learners[0].rows_of(self.data)

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        splits = self._held_out(batch)
        for learner in self.learners:
            yield splits.residuals(self._smoother(learner))

    def square_sums(self, batch: Batch, rows: Indices, splits: Indices) -> Iterator[SquareSums] | None:
        held_out, is_test = self._held_out(batch), batch.unit_roles & TEST != 0
        place_of = np.empty(len(self.data), dtype=np.int64)
        place_of[self._rows.arranged.order] = np.arange(len(place_of))
        cells = place_of[rows] * len(batch) + splits
        order = cells.argsort()
        cells = cells[order]
        for learner in self.learners:
            sums = SquareSums(np.zeros(len(batch)), np.zeros(len(batch)), np.empty(len(cells)))
            for part, tile in held_out.tiles(self._smoother(learner)):
                if batch.needs_own_residuals:
                    held_out.add_squares(part, tile, held_out.trains, sums.own)
                held_out.add_squares(part, tile, is_test, sums.test)
                first, end = cells.searchsorted([part.start * len(batch), part.stop * len(batch)]).tolist()
                sums.watched[order[first:end]] = tile.take(cells[first:end] - part.start * len(batch))
            yield sums

    def refit(self, learner: "KernelLearner") -> Trained:
        return learner.fit_rows(self._rows, self.data)

    def _held_out(self, batch: Batch) -> HeldOut:
        units = np.arange(len(self.data)) if batch.units is None else batch.units
        trains = np.ascontiguousarray(batch.unit_roles == TRAIN)
        return HeldOut(self._rows, units, trains, needs_own=batch.needs_own_residuals)

    def _smoother(self, learner: "KernelLearner") -> Smoother:
        assert not isinstance(learner.rule, Ladder)
        return Smoother(self._rows, learner.rule, learner.degree)


class TunedKernelFamily(KernelFamily):
    """One learner. Each bandwidth is scored for all splits together, each on its own training rows."""

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        (learner,), splits = self.learners, self._held_out(batch)
        ladder = learner.rule
        assert isinstance(ladder, Ladder)
        if batch.training_counts.max() > learner.tuning_rows or self._divides_a_group(batch):
            return
        steps = learner.best_steps(ladder, replace(splits, groups=self.data.groups, needs_own=True), self.data)
        out = np.empty((len(self.data), len(batch)))
        for step in np.unique(steps).tolist():
            chosen = replace(splits, trains=splits.trains.compress(steps == step, axis=1))
            out[:, steps == step] = chosen.residuals(Smoother(self._rows, ladder.bandwidths(step), learner.degree))
        yield out

    def square_sums(self, batch: Batch, rows: Indices, splits: Indices) -> None:
        return None

    def _divides_a_group(self, batch: Batch) -> bool:
        groups = self.data.groups
        if groups is None:
            return False
        of_one_member = np.empty((groups.max() + 1, len(batch)), dtype=bool)
        of_one_member[groups] = batch.is_training
        return bool((of_one_member[groups] != batch.is_training).any())
