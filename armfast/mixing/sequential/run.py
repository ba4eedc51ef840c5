"""Equations 1 and 2 along one order of the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armfast.mixing.candidate import Entrant
from armfast.mixing.rules import Rule
from armfast.mixing.sequential.average import FitSum
from armfast.mixing.sequential.tracks import Steps, StreamTrack, Track, Window
from armfast.mixing.workers import Workers
from armfast.model.learner import CELLS_PER_BATCH, Fit
from armfast.support import limits
from armfast.support.arrays import Floats, Indices, chunks
from armfast.support.records import frozen, record

MOST_WORK_TO_PREDICT = 500_000_000  # multiplications for one row; kernel fits do not merge, so they add up
_WAY_OUT = "Use average=False, a longer burn_in, or ARM."


@record
class Progress:
    """All steps whose next row has come. The fit on all rows is no part of it, as that step is still open."""

    tracks: tuple[Track, ...]
    log_weights: Floats  # of each law of each candidate, up to a constant
    path: tuple[Floats, ...]  # pieces of steps × candidates
    sums: tuple[FitSum, ...]  # each candidate's part of equation 2
    failures: tuple[str | None, ...]  # the first reason of each

    @staticmethod
    def at_start(entrants: Sequence[Entrant], tracks: Sequence[Track]) -> "Progress":
        priors = [each.prior / len(each.laws) for each in entrants for _ in each.laws]
        return Progress(tuple(tracks), np.log(priors), (), (FitSum(),) * len(tracks), (None,) * len(tracks))

    def has_absorbed(self, rows: int) -> bool:
        """Whether every candidate has a stream with that many rows. A stream takes the burn-in at its first step."""
        return all(isinstance(track, StreamTrack) and track.stream.rows == rows for track in self.tracks)


@frozen
class Ending:
    """The step on all rows."""

    weights: Floats
    fits: list[Fit | None]
    failures: list[str | None]


@frozen
class Run:
    entrants: Sequence[Entrant]
    rules: Sequence[Rule]
    window: Window
    is_averaging: bool

    def warm_up(self, progress: Progress, edges: Indices) -> Progress:
        """Gather one-step errors within the burn-in, for the candidates that calibrate on them."""
        tracks = list(progress.tracks)
        for j, (entrant, rule) in enumerate(zip(self.entrants, self.rules, strict=True)):
            for part in chunks(len(edges) - 1 if rule.source == "holdout" else 0, tracks[j].most_steps(self.window)):
                tracks[j] = tracks[j].follow(entrant.learner, rule, self.window, _edges_of(part, edges)).after
        return replace(progress, tracks=tuple(tracks))

    def advance(self, progress: Progress, edges: Indices, workers: Workers | None = None) -> Progress:
        """Take the steps. `workers` only shows how far they are."""
        count, cost = len(edges) - 1, sum(each.cost for each in progress.sums)
        size = min(CELLS_PER_BATCH // len(self.entrants) // 4, *(t.most_steps(self.window) for t in progress.tracks))
        for part in chunks(count, size):
            progress = self._advance_together(progress, _edges_of(part, edges))
            if workers:
                workers.advance((part.stop - part.start) * len(self.entrants))
            if part.start == 0 and count > part.stop:
                foreseen = cost + (sum(each.cost for each in progress.sums) - cost) * count // part.stop
                limits.refuse_above(foreseen, MOST_WORK_TO_PREDICT, "operations to predict one row", _WAY_OUT)
        return progress

    def end(self, progress: Progress, rows: int) -> Ending:
        steps = self._follow(progress, np.array([rows, rows]))
        weights, _ = self._weigh(progress.log_weights, steps)
        return Ending(weights[0], [each.last_fit() for each in steps], [each.failure for each in steps])

    def _follow(self, progress: Progress, edges: Indices) -> list[Steps]:
        followers = zip(progress.tracks, self.entrants, self.rules, strict=True)
        return [track.follow(entrant.learner, rule, self.window, edges) for track, entrant, rule in followers]

    def _advance_together(self, progress: Progress, edges: Indices) -> Progress:
        steps, sums = self._follow(progress, edges), progress.sums
        weights, log_weights = self._weigh(progress.log_weights, steps)
        if self.is_averaging:
            parts = zip(sums, steps, weights.T, strict=True)
            sums = tuple(FitSum.total([old, each.weighted_sum(own)]) for old, each, own in parts)
        failures = tuple(old or each.failure for old, each in zip(progress.failures, steps, strict=True))
        tracks = tuple(each.after for each in steps)
        return Progress(tracks, log_weights, _appended(progress.path, weights), sums, failures)

    def _weigh(self, log_weights: Floats, steps: list[Steps]) -> tuple[Floats, Floats]:
        """Equation 1. Return each step's weights, and the log weights after the last.

        A candidate with no likelihood at a step has no weight there. It is charged the worst of the others'
        likelihoods, so that it can come back, but gains nothing by failing.
        """
        law_counts = [len(rule.laws) for rule in self.rules]
        values = np.concatenate([each.log_likelihood for each in steps])
        is_scored, has_fit = np.isfinite(values), np.repeat([each.has_fit for each in steps], law_counts, axis=0)
        has_scores = is_scored.any(axis=0)
        worst = np.where(has_scores, values.min(axis=0, where=is_scored, initial=np.inf), 0)
        values = np.where(is_scored, values, worst)
        logs = np.column_stack([log_weights, values - values.max(axis=0)]).cumsum(axis=1)

        is_in = np.where(has_scores, is_scored, has_fit | ~has_fit.any(axis=0))
        before = np.where(is_in, logs[:, :-1], -np.inf)
        shares = np.add.reduceat(np.exp(before - before.max(axis=0)), np.cumsum([0, *law_counts[:-1]]))
        return (shares / shares.sum(axis=0)).T, logs[:, -1] - logs[:, -1].max()


def _edges_of(steps: slice, edges: Indices) -> Indices:
    return edges[steps.start : steps.stop + 1]


def _appended(pieces: tuple[Floats, ...], piece: Floats) -> tuple[Floats, ...]:
    """Join pieces of like length only, so that a long stream of single rows copies each just a few times."""
    while pieces and len(pieces[-1]) < 2 * len(piece):
        pieces, piece = pieces[:-1], np.concatenate([pieces[-1], piece])
    return (*pieces, piece)
