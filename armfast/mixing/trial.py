"""Puts the candidates to the test: plans the jobs of one fit, and files their results."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from time import perf_counter
from typing import TypeVar

import numpy as np

from armfast.inputs.data import Data
from armfast.mixing.candidate import Entrant
from armfast.mixing.evidence import BatchFacts, Evidence
from armfast.mixing.failures import NOT_FINITE, describe, on_all_rows
from armfast.mixing.foreign import ForeignFit
from armfast.mixing.judge import Judge
from armfast.mixing.rules import Rule
from armfast.mixing.scores import Scores
from armfast.mixing.scoring import Round
from armfast.mixing.splits import Splits
from armfast.mixing.teams import Team, form_teams
from armfast.mixing.workers import Job, Workers
from armfast.model.learner import Family, Trained

T = TypeVar("T")

_LEAST_JOBS = 8  # so that workers stay busy, and the progress bar moves
_SPLITS_PER_CROSSING = 8  # of the data to a cluster, if there are enough for those jobs


class ScoreJob:
    """Prepared candidates and batches of splits go in, and scores come out. It is picklable."""

    def __init__(self, teams: list[Team], rounds: list[Round]) -> None:
        self.parts = [(team, each) for each in rounds for team in teams]

    def __call__(self) -> list[Scores]:
        return [each.score(team) for team, each in self.parts]


class RefitJob:
    """Fits a family's learners on all rows. It returns each one's fit, or why there is none, and its seconds."""

    def __init__(self, team: Team) -> None:
        self.team = team

    def __call__(self) -> list[tuple[Trained | str, float]]:
        return list(map(self._refit, self.team.family.learners))

    def _refit(self, learner: object) -> tuple[Trained | str, float]:
        family, start = self.team.family, perf_counter()
        outcome: Trained | str
        try:
            outcome = family.refit(learner)
            if isinstance(outcome.fit, ForeignFit) and not np.isfinite(outcome.fit.predict(family.data)).all():
                outcome = NOT_FINITE
        except Exception as error:
            outcome = describe(error)
        return outcome, perf_counter() - start


class Trial:
    def __init__(
        self, entrants: Sequence[Entrant], rules: Sequence[Rule], data: Data, splits: Splits, judge: Judge
    ) -> None:
        self.splits, self._judge = splits, judge
        self._data = Data(data.x, data.y, data.weight, data.groups, data.rows, splits.seed % 2**31, splits.units)
        self._needs_own_residuals = any(rule.source == "own" for rule in rules)
        self._teams = form_teams(entrants, rules, self._data)
        self._law_counts = [len(rule.laws) for rule in rules]
        self._scores: dict[Team, dict[int, Scores]] = {team: {} for team in self._teams}  # by each batch's first split
        self._batches: dict[int, BatchFacts] = {}
        self.seconds = [0.0] * len(entrants)
        self.refits: dict[int, Trained | str] = {}
        self.count = 0

    def extend(self, count: int, workers: Workers) -> Evidence:
        """Score every candidate on the splits up to `count`. The first call also fits each on all rows."""
        refits = [] if self.refits else [RefitJob(team) for team in self._teams]
        workers.expect((count - self.count + bool(refits)) * len(self.seconds))
        for job, results in workers.run(refits, self._plan(self.count, count, workers)):
            if isinstance(job, ScoreJob):
                for (team, scored), scores in zip(job.parts, results, strict=True):
                    self._file(team, scored, scores)
                    workers.advance(len(scored.batch) * len(team.places))
            elif isinstance(job, RefitJob):
                for place, (refit, seconds) in zip(job.team.places, results, strict=True):
                    self.refits[place] = refit
                    self.seconds[place] += seconds
                workers.advance(len(results))
        self.count = count
        scores = Scores.of_candidates([Scores.of_batches(_in_order(each)) for each in self._scores.values()])
        scores = scores.in_order([place for team in self._teams for place in team.places], self._law_counts)
        self.evidence = Evidence.of(self._data, scores, self._law_counts, _in_order(self._batches))
        return self.evidence

    def describe_failures(self) -> list[str | None]:
        """Return what went wrong with each candidate, as the rest of a sentence about it."""
        evidence, described = self.evidence, []
        for place, reason in enumerate(evidence.failures):
            if reason:
                count = np.isnan(evidence.square_error[:, place]).sum()
                reason = f"failed on {count} of {evidence.splits} splits, and gets no weight there ({reason})."
            if isinstance(refit := self.refits[place], str):
                reason = on_all_rows(refit)
            described.append(reason)
        return described

    def _plan(self, start: int, stop: int, workers: Workers) -> Iterator[Job]:
        """Teams that want batches of one size share them. A cluster gets them in one job, so the data crosses once."""
        teams_of: dict[int, list[Team]] = defaultdict(list)
        for team in self._teams:
            teams_of[self._batch_size(team, stop - start, workers)].append(team)
        for size, teams in sorted(teams_of.items()):
            rounds = (self._round(slice(first, min(first + size, stop))) for first in range(start, stop, size))
            if workers.executor is None:
                yield from (ScoreJob([team], [each]) for each in rounds for team in teams)
                continue
            per_job = math.ceil(min(_SPLITS_PER_CROSSING, (stop - start) / _LEAST_JOBS) / size)
            while some := list(islice(rounds, per_job)):
                yield ScoreJob(teams, some)

    def _round(self, splits: slice) -> Round:
        return Round(self.splits.batch(splits, self._needs_own_residuals), self._data, self._judge)

    def _batch_size(self, team: Team, splits: int, workers: Workers) -> int:
        """Shared work is batched alike whoever runs it, so that it rounds alike. The plain loop need not be."""
        family = team.family
        if type(family) is Family:
            is_watched = workers.executor or workers.threads > 1 or workers.shows_progress
            return min(
                family.batch_size, math.ceil(splits / max(_LEAST_JOBS, 2 * workers.threads)) if is_watched else splits
            )
        return min(splits, family.summing_batch_size if team.needs_only_squares else family.batch_size)

    def _file(self, team: Team, scored: Round, scores: Scores) -> None:
        first = scored.batch.first
        self._scores[team][first] = scores
        for place in team.places:
            self.seconds[place] += scores.seconds / len(team.places)
        if team is self._teams[0]:
            rows, splits = scored.cells
            self._batches[first] = rows, first + splits, scored.test_counts


def _in_order(by_first_split: dict[int, T]) -> list[T]:
    return [by_first_split[first] for first in sorted(by_first_split)]
