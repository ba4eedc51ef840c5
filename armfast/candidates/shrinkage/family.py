"""Learners that start from the same main effects fit them once on each split."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from armfast.candidates.shrinkage.main_effects import MainEffects, MainFit
from armfast.inputs.batch import TEST, TRAIN, Batch
from armfast.inputs.data import Data
from armfast.model.learner import Family, Learner, Trained
from armfast.support.arrays import Floats

_MANY_ROWS = 2000


class ShrinkingFamily(Family):
    _on_all_rows: MainFit | None = None

    @classmethod
    def gather(cls, learners: Sequence[Any], data: Data) -> list[Family]:
        alike = defaultdict(list)
        for learner in learners:
            alike[learner.main_effects.key].append(learner)
        if len(data) <= _MANY_ROWS:
            return [cls(siblings, data) for siblings in alike.values()]
        return [cls(half, data) for siblings in alike.values() for half in _halve(siblings)]

    @property
    def batch_size(self) -> int:
        """A split takes milliseconds at the least, so small tasks cost little and keep the threads level."""
        return 2 if len(self.data) < 1000 else 1

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        matrices = np.full((len(self.learners), len(self.data), len(batch)), np.nan)
        for split in range(len(batch)):
            # The plain loop takes over where NaN is left, and reports what went wrong.
            with suppress(ArithmeticError):
                self._fill(matrices[:, :, split], batch, split)
        return iter(matrices)

    def _fill(self, residuals: Floats, batch: Batch, split: int) -> None:
        train, test = batch.rows_in(split, TRAIN), batch.rows_in(split, TEST)
        main, testing = self.learners[0].main_effects.fit(self.data.take(train)), self.data.take(test)
        for learner, own in zip(self.learners, residuals, strict=True):
            trained = learner.finish(main)
            predicted = trained.fit.predict(testing)
            own[:] = 0
            own[test] = testing.y - predicted
            if batch.needs_own_residuals:
                own[train] = trained.own_residuals()

    def refit(self, learner: Any) -> Trained:
        main = self._on_all_rows or learner.main_effects.fit(self.data)
        self._on_all_rows = None if learner is self.learners[-1] else main
        return learner.finish(main)

    def __getstate__(self) -> dict[str, Any]:
        return {"learners": self.learners, "data": self.data}


class ShrinkingLearner(Learner):
    family = ShrinkingFamily
    main_effects: MainEffects

    @property
    def size(self) -> int:
        """About how many features it fits to many rows."""
        raise NotImplementedError

    def fit(self, data: Data) -> Trained:
        return self.finish(self.main_effects.fit(data))

    def finish(self, main: MainFit) -> Trained:
        raise NotImplementedError


def _halve(learners: list[ShrinkingLearner]) -> list[list[ShrinkingLearner]]:
    """Deal the learners into two of like cost, the costlier first. More and smaller tasks keep the threads level."""

    def cost(some: list[ShrinkingLearner]) -> int:
        return sum(learner.size**2 for learner in some)

    halves: list[list[ShrinkingLearner]] = [[], []]
    for learner in sorted(learners, key=lambda learner: -learner.size):
        min(halves, key=cost).append(learner)
    return sorted(filter(None, halves), key=cost, reverse=True)
