"""SequentialARM, and the mixture that it ends with."""

from dataclasses import KW_ONLY, replace
from itertools import zip_longest
from typing import Any, Self, cast

import numpy as np

from armfast.inputs.arguments import flag, is_whole, number_between, require_rows, seed_from, whole_number
from armfast.inputs.per_row import read_groups, read_numbers, require_two_groups
from armfast.inputs.tables import Table
from armfast.inputs.training import Training
from armfast.mixing.candidate import Entrant, is_built_in, prepare, read_candidates, read_training_for
from armfast.mixing.failures import report_failures
from armfast.mixing.mixture import Mixer, Mixture, as_member, schema_for
from armfast.mixing.report import tabulate
from armfast.mixing.rules import read_rules
from armfast.mixing.sequential.history import History
from armfast.mixing.sequential.outcome import Outcome
from armfast.mixing.sequential.passes import Passes
from armfast.mixing.sequential.run import Progress
from armfast.model.base import State
from armfast.model.parameters import settings
from armfast.reports.summary import Summary
from armfast.support import limits
from armfast.support.arrays import Floats
from armfast.support.records import record


@record
class Bookmark:
    """What `partial_fit` goes on from."""

    history: History
    burn_in: int
    seed: int
    plan: tuple[str, ...] = ()  # the settings that `progress` depends on
    progress: Progress | None = None  # None if the next batch must start again from the first row


@record
class SequentialFit(Mixture):
    """`function` and `foreign_fits` are what it predicts with. The members are only the latest fits."""

    foreign_fits: tuple[tuple[float, Any], ...]
    path: tuple[Floats, ...]  # pieces of `weight_path_`
    failures: tuple[str | None, ...]
    bookmark: Bookmark

    def weighted_foreign(self) -> tuple[tuple[float, Any], ...]:
        return self.foreign_fits


@settings
class SequentialARM(Mixer):
    """ARM that refits after each row, and weights each candidate by the likelihood of its one-step predictions.

    Linear and Polynomial are updated instead of refitted, if their law is normal and their variance "own" or "holdout".

    Args:
        candidates: Any objects with `fit` and `predict`, or `Candidate`s. They are copied, never changed.
        burn_in: How many rows the first fits take: a count, or a share of the rows of the first batch.
        average: Whether to predict with the mean of the mixtures after each row, or else with the latest.
        permutations: How many random orders of the rows to average over. 0 takes the given order.
        errors: The error law or laws, as for `ARM`.
        variance: As for `ARM`, but "holdout" takes a candidate's one-step errors since the middle of the burn-in.
        random_state: Seeds the permutations, and foreign candidates that have no seed.

    Attributes:
        weight_path_: steps × candidates: the weights at the end of the burn-in, and after each later row or group.
        weights_: The last of those.
        candidates_: Fitted on all rows. None for one whose final fit failed.
        names_: What reports call them.
    """

    candidates: Any
    _: KW_ONLY
    burn_in: float | int = 0.5
    average: bool = True
    permutations: int = 0
    errors: Any = None
    variance: str = "auto"
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Go through the rows from the start. Weights are precisions, and a step takes a whole group."""
        bookmark = self._read_first(X, y, sample_weight, groups)
        require_two_groups(bookmark.history.groups)
        require_rows(bookmark.history.rows, bookmark.burn_in, f"SequentialARM with burn_in={self.burn_in}")
        return self._learn(bookmark, bookmark.history, ())

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Go on with further rows. Until the burn-in is over, the weights are the priors. A group lies in one batch."""
        if not self.__sklearn_is_fitted__():
            bookmark = self._read_first(X, y, sample_weight, groups)
            return self._learn(bookmark, bookmark.history, ())
        if sample_weight is not None and not read_numbers(sample_weight, "sample_weight", Table(X).rows).any():
            return self
        bookmark = self._mixture.bookmark
        return self._learn(bookmark, bookmark.history.with_batch(X, y, sample_weight, groups), self._mixture.failures)

    def _read_first(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Bookmark:
        candidates = read_candidates(self.candidates)
        training = read_training_for(candidates, X, y, sample_weight, None)
        history = History.of(training, needs_source=not all(is_built_in(each.estimator) for each in candidates))
        if groups is not None:  # read apart, as a stream may start with a single group
            history = replace(history, groups=read_groups(groups, training.given_rows, training.data.rows))
        if is_whole(self.burn_in):
            burn_in = whole_number(self.burn_in, "burn_in", 1)
        else:
            burn_in = max(1, int(history.rows * number_between(self.burn_in, "burn_in", 0, 1)))
        return Bookmark(history, burn_in, seed_from(self.random_state))

    def _learn(self, bookmark: Bookmark, history: History, known_failures: tuple[str | None, ...]) -> Self:
        """Take the rows of the history that come after the bookmark."""
        permutations, training = whole_number(self.permutations, "permutations"), history.as_training(bookmark.seed)
        limits.refuse_above(permutations, limits.SPLITS, "permutations", "A few dozen are enough.")
        entrants = prepare(read_candidates(self.candidates), self.errors, training)
        passes = Passes(entrants, read_rules(entrants, self.variance), training, history, flag(self.average, "average"))
        plan = _describe_plan(passes, permutations)
        if bookmark.plan not in ((), plan):
            raise ValueError("The candidates or settings have changed since the last batch. Call fit to start again.")

        if bookmark.progress and not history.has_outgrown(bookmark.history):
            outcome = Outcome.of([passes.onward(bookmark.progress, bookmark.history.rows)])
        else:
            outcome = Outcome.of(passes.from_start(bookmark.burn_in, permutations, bookmark.seed))
        has_survivor, pairs = any(outcome.fits), zip_longest(outcome.failures, known_failures)
        news = [None if has_survivor and failure == known else failure for failure, known in pairs]
        report_failures([entrant.name for entrant in entrants], news, has_survivor)

        progress = None if permutations or history.rows < bookmark.burn_in else outcome.progress
        if progress and progress.has_absorbed(history.rows) and not history.may_be_outgrown:
            history = history.forgetting()
        bookmark = replace(bookmark, history=history, plan=plan, progress=progress)
        return self._keep(_mix(entrants, outcome, training, bookmark))

    @property
    def _mixture(self) -> SequentialFit:
        return cast(SequentialFit, self._fitted.fit)

    @property
    def weight_path_(self) -> Floats:
        return np.concatenate(self._mixture.path)

    def summary(self) -> Summary:
        """Return a table of each candidate's latest weight, and its mean over the steps."""
        fit, path = self._mixture, self.weight_path_
        means, rows = path.mean(axis=0), fit.bookmark.history.rows
        columns = {"latest weight": (fit.weights, ".3f"), "mean weight": (means, ".3f")}
        title = f"SequentialARM of {len(means)} candidates on {rows:,} rows, in {len(path):,} steps"
        note = "A weight is not the probability that a model is true."
        return tabulate(title, fit, columns, -means, note, fit.failures)


def _mix(entrants: list[Entrant], outcome: Outcome, training: Training, bookmark: Bookmark) -> State:
    schema = training.predictors.schema
    members = [fit and as_member(entrant, fit, training) for entrant, fit in zip(entrants, outcome.fits, strict=True)]
    fields = Mixture.fields_of(entrants, members, outcome.path[-1][0], schema.width)
    fields["function"], fields["foreign_fits"] = outcome.total.normalised(schema.width)
    fit = SequentialFit(**fields, path=outcome.path, failures=outcome.failures, bookmark=bookmark)
    return State(schema_for(members, schema), fit, training.has_text_names)


def _describe_plan(passes: Passes, permutations: int) -> tuple[str, ...]:
    pairs = zip(passes.entrants, passes.rules, strict=True)
    each = (
        repr((entrant.name, rule.source, rule.is_local, [law.name for law in rule.laws])) for entrant, rule in pairs
    )
    return repr((passes.is_averaging, permutations)), *each
