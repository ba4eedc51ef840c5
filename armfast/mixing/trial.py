"""Puts the candidates to the test: plans the jobs of one fit, and files their results."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from armfast.inputs.data import Data
from armfast.mixing.candidate import Entrant
from armfast.mixing.evidence import Evidence
from armfast.mixing.foreign import ForeignFit
from armfast.mixing.mixture import describe
from armfast.mixing.scoring import Judge, Round, Rule, Score
from armfast.mixing.splits import Splits
from armfast.mixing.workers import Job, Workers
from armfast.model.learner import Family, Trained
from armfast.support.arrays import chunks


@dataclass(frozen=True, eq=False)
class Team:
    """A family, with its learners' places among the candidates and their rules."""

    family: Family
    places: list[int]
    rules: list[Rule]


class ScoreJob:
    """Prepared candidates and a batch of splits go in, and scores come out. It is picklable."""

    def __init__(self, teams: list[Team], round_: Round) -> None:
        self.teams, self.round = teams, round_

    def __call__(self) -> list[list[Score]]:
        return [self.round.score(team.family, team.rules) for team in self.teams]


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
                outcome = "it predicted a value that is not finite"
        except Exception as error:
            outcome = describe(error)
        return outcome, perf_counter() - start


class Trial:
    def __init__(
        self, entrants: Sequence[Entrant], rules: Sequence[Rule], data: Data, splits: Splits, judge: Judge
    ) -> None:
        self.splits, self._judge = splits, judge
        self._data = replace(data, units=splits.units, seed=splits.seed % 2**31)
        self._needs_own_residuals = any(rule.source == "own" for rule in rules)
        self._teams = _form_teams(entrants, rules, self._data)
        self.evidence = Evidence.none_yet(self._data, [len(rule.laws) for rule in rules])
        self.refits: dict[int, Trained | str] = {}

    def extend(self, count: int, workers: Workers) -> None:
        """Score every candidate on the splits up to `count`. The first call also fits each on all rows."""
        evidence, start = self.evidence, self.evidence.splits
        self._watch_cells(start, count)
        refits = [] if self.refits else [RefitJob(team) for team in self._teams]
        workers.expect((count - start + bool(refits)) * len(evidence.seconds))
        failures: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for job, result in workers.run(refits, self._plan(start, count, workers)):
            if isinstance(job, RefitJob):
                for place, (self.refits[place], seconds) in zip(job.team.places, result, strict=True):
                    evidence.seconds[place] += seconds
                workers.advance(len(result))
            elif isinstance(job, ScoreJob):
                self._file(job, result, failures)
                workers.advance(len(job.round.batch) * sum(map(len, result)))
        for place, reasons in failures.items():
            evidence.failures[place] = evidence.failures[place] or min(reasons)[1]

    def describe_failures(self) -> list[str | None]:
        """Return what went wrong with each candidate, as the rest of a sentence about it."""
        evidence, described = self.evidence, []
        for place, reason in enumerate(evidence.failures):
            if reason:
                count = np.isnan(evidence.square_error[:, place]).sum()
                reason = f"failed on {count} of {evidence.splits} splits, and gets no weight there ({reason})."
            if isinstance(refit := self.refits[place], str):
                reason = f"failed on all rows, and gets no weight ({refit})."
            described.append(reason)
        return described

    def _watch_cells(self, start: int, stop: int) -> None:
        rows, splits = [self.evidence.cell_rows[:0]], [self.evidence.cell_splits[:0]]
        plain_splits = replace(self.splits, has_holdout=False) if self.splits.has_holdout else self.splits
        for part in chunks(min(stop, self._judge.watch.splits) - start, 64):
            batch = plain_splits.batch(slice(start + part.start, start + part.stop))
            cell_rows, cell_splits = self._judge.watch.cells(batch)
            rows.append(cell_rows)
            splits.append(batch.first + cell_splits)
        self.evidence.make_room(stop, np.concatenate(rows), np.concatenate(splits))

    def _plan(self, start: int, stop: int, workers: Workers) -> Iterator[Job]:
        """Teams that want batches of one size share them. A cluster gets them in one job, so the data crosses once."""
        teams_of: dict[int, list[Team]] = defaultdict(list)
        for team in self._teams:
            teams_of[self._batch_size(team, stop - start, workers)].append(team)
        for size, teams in sorted(teams_of.items()):
            for first in range(start, stop, size):
                batch = self.splits.batch(slice(first, min(first + size, stop)), self._needs_own_residuals)
                round_ = Round(batch, self._data, self._judge)
                yield from (ScoreJob(some, round_) for some in ([teams] if workers.executor else [[t] for t in teams]))

    def _batch_size(self, team: Team, splits: int, workers: Workers) -> int:
        """Shared work is batched alike whoever runs it, so that its rounding is the same. The plain loop need not be."""
        family = team.family
        if type(family) is Family:
            is_watched = workers.executor or workers.threads > 1 or workers.shows_progress
            return min(family.batch_size, math.ceil(splits / max(8, 2 * workers.threads)) if is_watched else splits)
        can_sum = not self.splits.has_holdout and all(rule.needs_only_squares for rule in team.rules)
        return min(splits, family.summing_batch_size if can_sum else family.batch_size)

    def _file(self, job: ScoreJob, result: list[list[Score]], failures: dict[int, list[tuple[int, str]]]) -> None:
        evidence, batch = self.evidence, job.round.batch
        splits = slice(batch.first, batch.first + len(batch))
        cells = slice(*evidence.cell_splits.searchsorted([splits.start, splits.stop]).tolist())
        law_starts = evidence.law_starts.tolist()
        for team, scores in zip(job.teams, result, strict=True):
            for place, score in zip(team.places, scores, strict=True):
                evidence.log_likelihood[splits, law_starts[place] : law_starts[place + 1]] = score.log_likelihood.T
                evidence.square_error[splits, place] = score.square_error
                evidence.watched[place, cells] = score.watched
                evidence.seconds[place] += score.seconds
                if score.failure:
                    failures[place].append((batch.first, score.failure))


def _form_teams(entrants: Sequence[Entrant], rules: Sequence[Rule], data: Data) -> list[Team]:
    place_of = {id(entrant.learner): place for place, entrant in enumerate(entrants)}
    kin = defaultdict(list)
    for entrant in entrants:
        kin[entrant.learner.family].append(entrant.learner)
    teams = []
    for family_type, learners in kin.items():
        for family in family_type.gather(learners, data):
            places = [place_of[id(learner)] for learner in family.learners]
            teams.append(Team(family, places, [rules[place] for place in places]))
    return teams
