"""Steps 2 and 3 of ARM: fit a family's candidates on a batch of splits, and score them on the test rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from time import perf_counter
from typing import Any

import numpy as np

from armfast.inputs.batch import CALIBRATE, SCORE, TEST, TRAIN, Batch
from armfast.inputs.data import Data
from armfast.mixing.cells import Cells, Sums, square_sums_by_role
from armfast.mixing.failures import NOT_FINITE, describe
from armfast.mixing.judge import Judge
from armfast.mixing.rules import Rule
from armfast.mixing.scores import Scores
from armfast.mixing.teams import Team
from armfast.model.learner import CELLS_PER_BATCH, Learner
from armfast.support.arrays import Floats, Indices
from armfast.support.caching import cached
from armfast.support.interruption import checkpoint
from armfast.support.records import frozen


@frozen
class Round:
    """One batch of splits, with what all candidates' scores on it share."""

    batch: Batch
    data: Data
    judge: Judge

    def score(self, team: Team) -> Scores:
        parts, start = [], perf_counter()
        with np.errstate(all="ignore"):
            with suppress(ArithmeticError, np.linalg.LinAlgError):
                for part in self._shared_scores(team):
                    parts.append(part)
                    checkpoint()
            # The plain loop takes what a family does not share or breaks down on, and isolates each failure.
            for j in range(sum(len(part.failures) for part in parts), len(team.rules)):
                parts.append(self._from_residuals(team.family.learners[j], team.rules[j]))
        scores = Scores.of_candidates(parts)
        scores.seconds = perf_counter() - start
        return scores

    def log_likelihood_of(self, rule: Rule, residuals: Floats) -> Floats:
        """Return laws × splits, for rows × splits residuals that the caller has found."""
        sums = square_sums_by_role(residuals, self.batch.roles, self.data.weight_or_ones)
        return self._judge_residuals(rule, residuals, sums)

    @cached
    def cells(self) -> tuple[Indices, Indices]:
        return self.judge.watch.cells(self.batch)

    def _shared_scores(self, team: Team) -> Iterator[Scores]:
        family, rules = team.family, team.rules
        shortcut = family.square_sums(self.batch, *self.cells) if team.needs_only_squares else None
        if shortcut is None:
            for learner, rule, residuals in zip(family.learners, rules, family.residuals(self.batch), strict=False):
                yield self._from_residuals(learner, rule, residuals)
            return
        first = 0
        for rule, alike in groupby(rules):
            part = slice(first, first + len(list(alike)))
            yield self._from_sums(rule, family.learners[part], *[each[part] for each in shortcut])
            first = part.stop

    def _from_sums(self, rule: Rule, learners: Sequence[Learner], own: Floats, test: Floats, watched: Floats) -> Scores:
        """Score learners under one rule together, from their rows of `SquareSums`."""
        logs = self._log_likelihood(rule, Sums(self.batch.counts[0], own), Sums(self.batch.counts[2], test))
        by_law = logs.swapaxes(0, 1).reshape(-1, len(self.batch))
        scores = Scores(by_law, test / self._test_weight, watched, [None] * len(learners))
        for cell in np.isnan(test).ravel().nonzero()[0].tolist():
            j, split = divmod(cell, len(self.batch))
            alone = Round(self.batch.select(slice(split, split + 1)), self.data, self.judge)
            scores.replace_split(j, split, self.cells[1] == split, alone._from_residuals(learners[j], rule))
        return scores

    def _from_residuals(self, learner: Learner, rule: Rule, residuals: Floats | None = None) -> Scores:
        roles, weight, failure = self.batch.roles, self.data.weight_or_ones, None
        if residuals is None:
            residuals, unsolved = np.zeros(roles.shape), list(range(len(self.batch)))
        else:
            sums = square_sums_by_role(residuals, roles, weight)
            unsolved = np.isnan(sums[1] + sums[2]).nonzero()[0].tolist()
        if unsolved:
            failure = self._plain_loop(learner, rule, unsolved, residuals)
            sums = square_sums_by_role(residuals, roles, weight)

        square_error = (sums[1] + sums[2]) / self._test_weight
        logs, has_failed = self._judge_residuals(rule, residuals, sums), ~np.isfinite(square_error)
        if has_failed.any():
            logs[:, has_failed], square_error[has_failed], failure = -np.inf, np.nan, failure or NOT_FINITE
        return Scores(logs, square_error[None], residuals[self.cells][None], [failure])

    def _plain_loop(self, learner: Learner, rule: Rule, splits: list[int], residuals: Floats) -> str | None:
        failure = None
        for split in splits:
            checkpoint()
            (train, training), (test, testing) = self._sides(split)
            try:
                trained = learner.fit(training)
                residuals[test, split] = testing.y - trained.fit.predict(testing)
                if rule.source == "own" and trained.own_residuals is not None:
                    residuals[train, split] = trained.own_residuals()
            except Exception as error:
                residuals[:, split], failure = np.nan, failure or describe(error)
        return failure

    def _sides(self, split: int) -> list[tuple[Indices, Data]]:
        """Return the training and the test rows. The candidates of a small batch share them."""
        if (sides := self._kept_sides.get(split)) is None:
            seed, both = int(self.batch.seeds[split]), (self.batch.rows_in(split, role) for role in (TRAIN, TEST))
            sides = [(rows, self.data.take(rows, seed)) for rows in both]
            if self.data.x.size * len(self.batch) <= CELLS_PER_BATCH:
                self._kept_sides[split] = sides
        return sides

    @cached
    def _kept_sides(self) -> dict[int, list[tuple[Indices, Data]]]:
        return {}

    def _judge_residuals(self, rule: Rule, residuals: Floats, sums: Floats) -> Floats:
        roles, role = self.batch.roles, TRAIN if rule.source == "own" else CALIBRATE
        log_scale_sum: Floats | float = 0.0
        if rule.is_local:
            log_scale, log_scale_sum = self.judge.local_log_scale(self.batch, self.data, residuals, role)
            residuals = residuals * np.exp(-log_scale)
            sums = square_sums_by_role(residuals, roles, self.data.weight_or_ones)

        def cells(role: int) -> Cells:
            return Cells(self.batch.counts[role // 2], sums[role // 2], residuals, roles, role, self.data.root_weight)

        return self._log_likelihood(rule, cells(role), cells(SCORE)) - log_scale_sum

    def _log_likelihood(self, rule: Rule, calibration: Any, scored: Any) -> Floats:
        if rule.source == "rice":
            calibration = self._rice_sums if rule.needs_only_squares else self._rice_cells
        floor = self.data.smallest_scale
        values = np.array([law.log_likelihood(scored, law.scale(calibration, floor)) for law in rule.laws])
        return np.fmax(values if self.data.weight is None else values + self._log_root_weight, -np.inf)

    @cached
    def test_counts(self) -> Floats:
        return self.batch.counts[1] + self.batch.counts[2]

    @cached
    def _test_weight(self) -> Floats:
        return self.test_counts if self.data.weight is None else self.batch.totals(self.data.weight)[1:].sum(axis=0)

    @cached
    def _log_root_weight(self) -> Floats:
        """A row's density is that of its weighted residual times the root of its weight."""
        return self.batch.totals(np.log(self.data.root_weight))[2]

    @cached
    def _rice_sums(self) -> Sums:
        return self.judge.rice_sums(self.batch, self.data)

    @cached
    def _rice_cells(self) -> Cells:
        return self.judge.rice_cells(self.batch, self.data)
