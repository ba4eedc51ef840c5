"""Takes the candidates through the rows: from the start, in several orders, or on from an earlier batch."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from armfast.inputs.data import Data
from armfast.inputs.training import Training
from armfast.mixing.candidate import Entrant
from armfast.mixing.judge import Judge
from armfast.mixing.rules import Rule
from armfast.mixing.sequential.history import History
from armfast.mixing.sequential.run import Ending, Progress, Run
from armfast.mixing.sequential.tracks import RefitTrack, Track, Window, start_track
from armfast.mixing.watch import Watch
from armfast.mixing.workers import Workers
from armfast.support import limits
from armfast.support.arrays import Indices
from armfast.support.caching import cached
from armfast.support.records import frozen


@frozen
class Passes:
    entrants: list[Entrant]
    rules: list[Rule]
    training: Training
    history: History
    is_averaging: bool

    def from_start(self, burn_in: int, permutations: int, seed: int) -> Iterator[tuple[Progress, Ending]]:
        data = self.training.data
        steps = max(1, permutations) * (len(_edges(_grouped(data), burn_in)) - 1)
        if any(isinstance(track, RefitTrack) for track in self._empty_tracks):
            limits.refuse_above(steps, limits.SPLITS, "refits", "Use a longer burn_in, fewer permutations, or ARM.")
        with Workers(None, None, "auto") as workers:
            workers.expect(steps * len(self.entrants))
            for ordered in _orders(data, permutations, seed):
                yield self._go_through(ordered, burn_in, workers)

    def onward(self, progress: Progress, earlier_rows: int) -> tuple[Progress, Ending]:
        data = _grouped(self.training.data)
        run = self._run(data)
        with np.errstate(all="ignore"):
            progress = run.advance(progress, run.window.first + _edges(data, earlier_rows - run.window.first))
            return progress, run.end(progress, self.history.rows)

    def _go_through(self, data: Data, burn_in: int, workers: Workers) -> tuple[Progress, Ending]:
        run, edges, early = self._run(data), _edges(data, burn_in), _edges(data, max(1, burn_in // 2))
        with np.errstate(all="ignore"):
            progress = run.warm_up(Progress.at_start(self.entrants, self._empty_tracks), early[early <= edges[0]])
            progress = run.advance(progress, edges, workers)
            return progress, run.end(progress, len(data))

    @cached
    def _empty_tracks(self) -> list[Track]:
        """All orders start from the same streams, so that their fits merge."""
        pairs = zip(self.entrants, self.rules, strict=True)
        return [start_track(entrant.learner, rule, self.training.data) for entrant, rule in pairs]

    def _run(self, data: Data) -> Run:
        judge = Judge.of(self.rules, replace(self.training, data=data), Watch(data.rows[:0], 0))
        forgotten = self.history.rows - len(data)
        window = Window(data, forgotten, judge, self.history.smallest_scale if forgotten else data.smallest_scale)
        return Run(self.entrants, self.rules, window, self.is_averaging)


def _orders(data: Data, permutations: int, seed: int) -> Iterator[Data]:
    if not permutations:
        yield _grouped(data)
    random, units = np.random.default_rng(seed), data.rows if data.groups is None else data.groups
    for _ in range(permutations):
        yield data.take(random.permutation(units.max() + 1)[units].argsort(kind="stable"), data.seed)


def _grouped(data: Data) -> Data:
    """Bring each group's rows together, at the place of its first."""
    return data if data.groups is None else data.take(data.groups.argsort(kind="stable"), data.seed)


def _edges(data: Data, least: int) -> Indices:
    """Return the stops from `least` on, and the end. No stop is inside a group, so no fit predicts one that it saw."""
    if data.groups is None:
        return np.arange(min(least, len(data)), len(data) + 1)
    starts = np.flatnonzero(np.diff(data.groups, prepend=-1))
    return np.append(starts[starts >= least], len(data))
