"""The splits of a fit: drawn at random, or given by the user."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from armfast._native import masks, shuffle
from armfast.inputs.batch import SCORE, TEST, TRAIN, Batch
from armfast.support.arrays import Bytes, Indices, chunks
from armfast.support.caching import cached
from armfast.support.records import record

BLOCKS = 256
MOST_UNITS = 4096  # more rows or groups than this are dealt into blocks


@record
class Splits:
    """A sequence of (train, test) pairs of positions in the user's X, each made when it is asked for."""

    count: int
    rows: int  # without those of zero weight
    places: Indices | None  # of those rows in the user's X, if some were dropped
    groups: Indices | None
    seed: int
    has_holdout: bool  # if so, the first half of each test set calibrates, and the rest is scored

    @property
    def units(self) -> Indices | None:
        raise NotImplementedError

    @property
    def test_share(self) -> float:
        raise NotImplementedError

    def draws(self) -> Indices:
        """Return the number of the independent draw that each split belongs to."""
        raise NotImplementedError

    def _unit_roles(self, splits: slice) -> Bytes:
        raise NotImplementedError

    def batch(self, splits: slice, needs_own_residuals: bool = True) -> Batch:
        seeds = np.empty(splits.stop - splits.start, dtype=np.int64)
        shuffle.seeds(self.seed, splits.start, seeds)
        batch = Batch(splits.start, self.units, self._unit_roles(splits), seeds, None, needs_own_residuals)
        if not self.has_holdout:
            return batch
        calibrating = np.zeros(batch.roles.shape, dtype=bool)
        for split in range(len(batch)):
            test = self._ordered_test_rows(batch, split)
            calibrating[test[: len(test) // 2], split] = True
        return Batch(batch.first, batch.units, batch.unit_roles, seeds, calibrating, needs_own_residuals)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[Indices, Indices]]:
        return map(self.__getitem__, range(self.count))

    def __getitem__(self, number: int) -> tuple[Indices, Indices]:
        number = range(self.count)[number]
        batch = self.batch(slice(number, number + 1))
        train = batch.rows_in(0, TRAIN)
        test = self._ordered_test_rows(batch, 0) if self.has_holdout else batch.rows_in(0, TEST)
        return (train, test) if self.places is None else (self.places[train], self.places[test])

    def __repr__(self) -> str:
        return f"<{self.count} splits of {self.rows} rows>"

    def _ordered_test_rows(self, batch: Batch, split: int) -> Indices:
        """In random order, with each group together."""
        test = batch.rows_in(split, TEST)
        order = np.empty(len(test) if self.groups is None else self.groups.max() + 1, dtype=np.int64)
        shuffle.permutation(batch.seeds[split], order)
        return test[order if self.groups is None else np.argsort(order[self.groups[test]], kind="stable")]


@record
class RandomSplits(Splits):
    train_fraction: float

    __repr__ = Splits.__repr__

    @cached
    def units(self) -> Indices | None:
        count = self.rows if self.groups is None else int(self.groups.max()) + 1
        if count <= (MOST_UNITS if self.groups is None or self.rows <= MOST_UNITS else 2 * BLOCKS):
            return self.groups
        blocks = np.empty(count, dtype=np.int64)
        shuffle.deal(self.seed, BLOCKS, blocks)
        return blocks if self.groups is None else blocks[self.groups]

    @property
    def test_share(self) -> float:
        return 1 - self.train_fraction

    def draws(self) -> Indices:
        return np.arange(self.count) // 2

    @cached
    def _unit_sizes(self) -> Indices:
        return np.ones(self.rows, dtype=np.int64) if self.units is None else np.bincount(self.units)

    def _unit_roles(self, splits: slice) -> Bytes:
        roles = np.full((len(self._unit_sizes), splits.stop - splits.start), SCORE, dtype=np.uint8)
        shuffle.draw(self.seed, splits.start, self._unit_sizes, int(self.rows * self.train_fraction), TRAIN, roles)
        return roles


@record
class GivenSplits(Splits):
    bits: Bytes  # splits × 2 × packed rows: which rows train, and which test

    __repr__ = Splits.__repr__

    @cached
    def units(self) -> Indices | None:
        """Folds, or any other few sets of rows that no split parts."""
        units = np.zeros(self.rows, dtype=np.int64)
        return units if self.rows > MOST_UNITS and masks.find_units(self.bits, BLOCKS, units) else None

    @property
    def test_share(self) -> float:
        return float(np.bitwise_count(self.bits[:, 1]).sum()) / self.rows / self.count

    def draws(self) -> Indices:
        number_of: dict[Any, int] = {}
        sides = (frozenset((train.tobytes(), test.tobytes())) for train, test in self.bits[: self.count])
        return np.array([number_of.setdefault(each, len(number_of)) for each in sides])

    def _unit_roles(self, splits: slice) -> Bytes:
        roles = np.empty((len(self._members), splits.stop - splits.start), dtype=np.uint8)
        for part in chunks(roles.shape[1], 64):
            sides = np.unpackbits(self.bits[splits][part], axis=2, count=self.rows)
            sides = sides if self.units is None else sides[:, :, self._members]
            roles[:, part] = (TRAIN * sides[:, 0] + SCORE * sides[:, 1]).T
        return roles

    @cached
    def _members(self) -> Indices:
        """One row of each unit."""
        rows = np.arange(self.rows)
        if self.units is None:
            return rows
        members = np.empty(self.units.max() + 1, dtype=np.int64)
        members[self.units] = rows
        return members
