"""Model selection: the winner-takes-all baseline for mixing."""

import math
from dataclasses import KW_ONLY
from typing import Any, Self, cast

import numpy as np

from armfast.inputs.arguments import one_of, require_rows, seed_from
from armfast.inputs.data import Data
from armfast.mixing.candidate import Entrant, prepare, read_candidates, read_training_for
from armfast.mixing.cells import Cells, Sums
from armfast.mixing.failures import report_failures
from armfast.mixing.judge import Judge
from armfast.mixing.laws import Normal
from armfast.mixing.mixture import Mixer, Mixture, as_member, schema_for
from armfast.mixing.report import tabulate
from armfast.mixing.rules import Rule
from armfast.mixing.splits import GivenSplits
from armfast.mixing.teams import form_teams
from armfast.mixing.trial import RefitJob, Trial
from armfast.mixing.watch import Watch
from armfast.mixing.workers import Workers
from armfast.model.base import State
from armfast.model.learner import Fit, Trained
from armfast.model.parameters import settings
from armfast.reports.summary import Summary
from armfast.support.arrays import Floats
from armfast.support.records import record

FOLDS = 10
_TIE = 1e-10  # per row; criteria this close differ by rounding alone
_SQUARE_ERROR = Rule((Normal(),), "own", False)  # the cheapest rule that makes a trial find the residuals

# A candidate's fit on all rows, its criterion, and what went wrong with it.
Verdict = tuple[Fit | None, float, str | None]


@record
class Selection(Mixture):
    criterion: str
    values: Floats
    failures: tuple[str | None, ...]


@settings
class Select(Mixer):
    """Picks the one candidate of least criterion, and predicts with its fit on all rows.

    Each criterion is −2 log-likelihood, at the scale that suits the residuals best, so candidates with different laws
    compare fairly. A candidate with several laws takes its best. A prior adds −2 log(prior). Ties go to the first.

    Args:
        candidates: Any objects with `fit` and `predict`, or `Candidate`s. They are copied, never changed.
        criterion: "cv" takes the residuals of ten-fold cross-validation, so it ranks by squared error under the normal
            law, and by absolute error under Laplace's. "aic" and "bic" take the training residuals, and add 2 or log n
            for each degree of freedom.
        errors: The error law or laws, as for `ARM`.
        random_state: Seeds the folds, and foreign candidates that have no seed.

    Attributes:
        best_index_: The place of the winner.
        criterion_values_: One for each candidate. It is infinite for one that failed, or has as many terms as rows.
        weights_: 1 for the winner, and 0 for the others.
        candidates_: Fitted on all rows. None for one whose final fit failed.
        names_: What reports call them.
    """

    candidates: Any
    _: KW_ONLY
    criterion: str = "cv"
    errors: Any = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit every candidate and choose. Weights are precisions, and a fold holds whole groups."""
        criterion, seed = one_of(self.criterion, "criterion", ("cv", "aic", "bic")), seed_from(self.random_state)
        candidates = read_candidates(self.candidates)
        training = read_training_for(candidates, X, y, sample_weight, groups)
        data, schema, entrants = training.data, training.predictors.schema, prepare(candidates, self.errors, training)
        require_rows(len(data), 2, "Select")
        if criterion == "cv":
            outcomes = _cross_validate(entrants, data, seed)
        else:
            outcomes = _penalise(entrants, data, 2.0 if criterion == "aic" else math.log(len(data)))

        fits, scores, failures = zip(*outcomes, strict=True)
        values = np.array(scores) - 2 * np.log([entrant.prior for entrant in entrants])
        least = values.min() + _TIE * len(data)
        report_failures([entrant.name for entrant in entrants], failures, not all(failures))
        best = next(j for j, failure in enumerate(failures) if not failure and values[j] <= least)

        members = [fit and as_member(entrant, fit, training) for entrant, fit in zip(entrants, fits, strict=True)]
        fields = Mixture.fields_of(entrants, members, np.eye(1, len(entrants), best)[0], schema.width)
        selection = Selection(**fields, criterion=criterion, values=values, failures=failures)
        return self._keep(State(schema_for(members, schema), selection, training.has_text_names))

    @property
    def _mixture(self) -> Selection:
        return cast(Selection, self._fitted.fit)

    @property
    def best_index_(self) -> int:
        return int(self._mixture.weights.argmax())

    @property
    def criterion_values_(self) -> Floats:
        return self._mixture.values.copy()

    def summary(self) -> Summary:
        """Return a table of each candidate's criterion, best first."""
        fit, best = self._mixture, self.best_index_
        with np.errstate(invalid="ignore"):
            columns = {fit.criterion.upper(): (fit.values, ".2f"), "over best": (fit.values - fit.values[best], "+.2f")}
        title = f"Select chose {fit.names[best]} from {len(fit.names)} candidates"
        note = "The criterion is in units of −2 log-likelihood."
        return tabulate(title, fit, columns, fit.values, note, fit.failures)


def _deviance(entrant: Entrant, errors: Any, data: Data) -> float:
    """Return −2 log-likelihood under the candidate's best law."""
    with np.errstate(all="ignore"):
        values = [law.log_likelihood(errors, law.scale(errors, data.smallest_scale))[0] for law in entrant.laws]
    jacobian = 0.0 if data.weight is None else np.log(data.root_weight).sum()
    return -2 * float(np.fmax.reduce([*values, -np.inf]) + jacobian)


def _penalise(entrants: list[Entrant], data: Data, penalty: float) -> list[Verdict]:
    for entrant in entrants:
        if not entrant.learner.has_complexity:
            raise ValueError(f'AIC and BIC need a rank or degrees of freedom, which {entrant.name} lacks. Use "cv".')
    outcomes: dict[int, Verdict] = {}
    for team in form_teams(entrants, [_SQUARE_ERROR] * len(entrants), data):
        for place, (trained, _) in zip(team.places, RefitJob(team)(), strict=True):
            if isinstance(trained, str):
                outcomes[place] = None, math.inf, f"failed, and cannot be chosen ({trained})."
                continue
            fit, complexity = trained.fit, cast(float, trained.fit.complexity)
            errors = Cells.of(((data.y - fit.predict(data)) * data.root_weight)[:, None])
            deviance = _deviance(entrants[place], errors, data)
            outcomes[place] = fit, deviance + penalty * complexity if complexity < len(data) else math.inf, None
    return [outcomes[place] for place in range(len(entrants))]


def _cross_validate(entrants: list[Entrant], data: Data, seed: int) -> list[Verdict]:
    folds, fold_weights = _folds(data, seed)
    needs_residuals = not all(law.needs_only_squares for entrant in entrants for law in entrant.laws)
    judge = Judge(Watch(np.arange(len(data)), folds.count if needs_residuals else 0))
    trial = Trial(entrants, [_SQUARE_ERROR] * len(entrants), data, folds, judge)
    with Workers(None, None, "auto") as workers:
        evidence = trial.extend(folds.count, workers)

    outcomes: list[Verdict] = []
    for place, entrant in enumerate(entrants):
        trained = trial.refits[place]
        fit, reason = (trained.fit, evidence.failures[place]) if isinstance(trained, Trained) else (None, trained)
        if reason:
            outcomes.append((fit, math.inf, f"failed, and cannot be chosen ({reason})."))
            continue
        errors: Sums
        if needs_residuals:
            errors = Cells.of((evidence.watched[place] * data.root_weight[evidence.cell_rows])[:, None])
        else:
            errors = Sums(np.array([len(data)]), np.array([fold_weights @ evidence.square_error[:, place]]))
        outcomes.append((fit, _deviance(entrant, errors, data), None))
    return outcomes


def _folds(data: Data, seed: int) -> tuple[GivenSplits, Floats]:
    """Deal the rows, or the groups, into folds at random. Return them with the weight of each."""
    units = np.arange(len(data)) if data.groups is None else data.groups
    fold_of = (np.random.default_rng(seed).permutation(units.max() + 1) % FOLDS)[units]
    is_test = fold_of == np.arange(fold_of.max() + 1)[:, None]
    bits = np.packbits(np.stack([~is_test, is_test], axis=1), axis=2)
    return GivenSplits(len(bits), len(data), None, data.groups, seed, False, bits), is_test @ data.weight_or_ones
