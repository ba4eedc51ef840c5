"""Kernel regressions on the same columns, over many splits."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from armfast.candidates.kernel.held_out import HeldOut
from armfast.candidates.kernel.ladder import Ladder
from armfast.candidates.kernel.masks import OWN_SIDE, TEST_SIDE, Masks
from armfast.forms.kernel_sums.line import most_nodes
from armfast.forms.kernel_sums.rows import KernelRows
from armfast.forms.smoother import Smoother
from armfast.inputs.batch import Batch
from armfast.inputs.data import Data
from armfast.model.learner import CELLS_PER_BATCH, Family, SharingFamily, SquareSums, Trained
from armfast.support.arrays import Floats, Indices
from armfast.support.caching import cached

if TYPE_CHECKING:
    from armfast.candidates.kernel.learner import KernelLearner


class KernelFamily(SharingFamily):
    """The base of the two families below."""

    learners: Sequence["KernelLearner"]

    @classmethod
    def gather(cls, learners: Sequence["KernelLearner"], data: Data) -> list[Family]:
        siblings: dict[tuple[int, ...], list[KernelLearner]] = {}
        families: list[Family] = []
        for learner in learners:
            if learner.degree * learner.numbers and len(learner.columns) > 1:
                # A local plane has so many sums that masking them all costs more than fitting each split.
                families.append(Family([learner], data))
            elif isinstance(learner.rule, Ladder):
                families.append(TunedBandwidth([learner], data))
            else:
                siblings.setdefault(learner.columns, []).append(learner)
        return families + [GivenBandwidths(each, data) for each in siblings.values()]

    @property
    def batch_size(self) -> int:
        """Even, so that complements stay together."""
        return super().batch_size // 2 * 2

    @cached
    def _rows(self) -> KernelRows:
        return self.learners[0].rows_of(self.data)


class GivenBandwidths(KernelFamily):
    """Siblings share the sorted rows and the masks. On a line, each starts from the nodes of a narrower one."""

    @property
    def summing_batch_size(self) -> int:
        """Only a line keeps matrices for the whole batch: its units' masks, and its nodes' charges."""
        rows = self._rows
        if not rows.is_line or 256 * len(rows) <= 4 * CELLS_PER_BATCH:
            return 256
        nodes = most_nodes(len(rows), np.ptp(rows.bounds) / min(each.kernel.unit for each in self._smoothers.values()))
        return min(256, max(8, 4 * CELLS_PER_BATCH // (len(rows) if self.data.units is None else nodes) // 2 * 2))

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        held_out = HeldOut(self._rows, Masks.of(batch, self._rows), may_refit=True)
        for smoother in self._smoothers.values():
            yield held_out.residuals(smoother, batch.needs_own_residuals)

    def square_sums(self, batch: Batch, rows: Indices, splits: Indices) -> SquareSums:
        are_means = not any(learner.degree for learner in self.learners)
        held_out = HeldOut(self._rows, Masks.of(batch, self._rows, allows_spares=are_means), may_refit=True)
        sides = (OWN_SIDE, TEST_SIDE) if batch.needs_own_residuals else (TEST_SIDE,)
        (*own, test), watched = held_out.square_sums(list(self._smoothers.values()), sides, rows, splits)
        return SquareSums(own[0] if own else np.zeros(test.shape), test, watched)

    def refit(self, learner: "KernelLearner") -> Trained:
        return learner.trained(self._smoothers[learner], self.data)

    @cached
    def _smoothers(self) -> dict["KernelLearner", Smoother]:
        return {learner: learner.smoother(self._rows, self.data) for learner in self.learners}


class TunedBandwidth(KernelFamily):
    """One learner. Each step of its ladder is scored for all splits together, each on its own training rows."""

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        (learner,), rows = self.learners, self._rows
        ladder = learner.rule
        assert isinstance(ladder, Ladder)
        if batch.training_counts.max() > learner.tuning_rows(self.data) or self._divides_a_group(batch):
            return
        steps = learner.best_steps(ladder, HeldOut(rows, Masks.of(batch, rows), self.data.groups), self.data)
        out = np.empty((len(rows), len(batch)))
        for step in np.unique(steps).tolist():
            splits, smoother = np.flatnonzero(steps == step), Smoother(rows, ladder.bandwidths(step), learner.degree)
            held_out = HeldOut(rows, Masks.of(batch, rows, splits), may_refit=True)
            out[:, splits] = held_out.residuals(smoother, batch.needs_own_residuals)
        yield out

    def _divides_a_group(self, batch: Batch) -> bool:
        groups = self.data.groups
        if groups is None:
            return False
        of_one_member = np.empty((groups.max() + 1, len(batch)), dtype=bool)
        of_one_member[groups] = batch.is_training
        return bool((of_one_member[groups] != batch.is_training).any())
