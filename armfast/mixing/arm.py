"""Yang's adaptive regression by mixing."""

from dataclasses import KW_ONLY, replace
from typing import Any, Self, cast

import numpy as np

from armfast.inputs.arguments import number_between, one_of, seed_from
from armfast.inputs.per_row import read_numbers, read_target
from armfast.inputs.training import Training
from armfast.mixing import stopping
from armfast.mixing.calibration import calibrate
from armfast.mixing.candidate import Entrant, prepare, read_candidates, read_training_for
from armfast.mixing.evidence import Evidence
from armfast.mixing.failures import report_failures
from armfast.mixing.given_splits import read_splits
from armfast.mixing.judge import Judge
from armfast.mixing.laws import StudentT
from armfast.mixing.library import default_library
from armfast.mixing.mixture import Mixer, Mixture, as_member, schema_for
from armfast.mixing.predictive import PredictiveLaw
from armfast.mixing.report import Losses, summarise
from armfast.mixing.rules import needs_holdout, read_rules
from armfast.mixing.splits import Splits
from armfast.mixing.trial import Trial
from armfast.mixing.watch import Watch
from armfast.mixing.weighting import Weights, arm_weights, is_misled, stacking_weights
from armfast.mixing.workers import Workers
from armfast.model.base import State
from armfast.model.learner import Trained
from armfast.model.parameters import settings
from armfast.reports.slices import Band
from armfast.reports.summary import Summary
from armfast.support.arrays import Floats
from armfast.support.records import Deferred, record

_WEIGHTINGS = {"arm": arm_weights, "stacking": stacking_weights}
# Nearly normal. Under the normal law itself, one wild test row hands its split to the widest, and so worst, fit.
_LIBRARY_LAW = StudentT(50)


@record
class ARMFit(Mixture):
    splits: Splits
    log_likelihood: Floats
    by_error_alone: bool  # whether the weights set those likelihoods aside, as their scales were misleading
    mc_error: Deferred[Floats]
    seconds: Floats
    failures: tuple[str | None, ...]
    losses: Deferred[Losses]
    law: Deferred[PredictiveLaw]


@settings
class ARM(Mixer):
    """Adaptive regression by mixing: weights each candidate by its likelihood on held-out rows, over many splits.

    Args:
        candidates: Any objects with `fit` and `predict`, or `Candidate`s. They are copied, never changed. None is a
            library sized from the shape of X.
        splits: "auto" stops when more would no longer move the predictions, at 200 at most. Or a count, a
            scikit-learn splitter, or (train, test) pairs of row positions.
        train_fraction: The share of the rows that a random split trains on.
        errors: "normal", "laplace", `StudentT(df)`, a frozen `scipy.stats` law, or a tuple of them to cross with every
            candidate. None is Laplace for absolute loss, and else normal; the default library takes `StudentT(50)`.
        variance: The residuals that set the law's scale: "own", "holdout", "rice", "local" or "auto".
        weighting: "arm", or "stacking" for the convex weights of least held-out squared error.
        random_state: Seeds the splits, and foreign candidates that have no seed.
        n_jobs: The number of threads. -1 is one for each core.
        executor: Any `concurrent.futures.Executor`, to run the splits on.
        progress: "auto" shows a bar after two seconds in a terminal or notebook. Or a bool.

    Attributes:
        weights_: One for each candidate, summed over its laws.
        weights_mc_error_: Their Monte Carlo standard errors. NaN if there is only one split and its complement.
        candidates_: Fitted on all rows. None for one whose final fit failed.
        names_: What reports call them.
        n_splits_: The number of splits used.
        splits_: Their (train, test) pairs.
        split_log_likelihood_: splits × candidates, with laws varying fastest where there are several.
    """

    candidates: Any = None
    _: KW_ONLY
    splits: Any = "auto"
    train_fraction: float = 0.5
    errors: Any = None
    variance: str = "auto"
    weighting: str = "arm"
    random_state: Any = 0
    n_jobs: int | None = None
    executor: Any = None
    progress: bool | str = "auto"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the mixture. Weights are precisions, and a split keeps each group on one side."""
        one_of(self.weighting, "weighting", _WEIGHTINGS)
        workers, seed = Workers(self.n_jobs, self.executor, self.progress), seed_from(self.random_state)
        training, entrants = self._enter(X, y, sample_weight, groups)
        rules = read_rules(entrants, self.variance)

        # Steps 0 and 1: shuffle the rows, and split them.
        splits = read_splits(self.splits, self.train_fraction, training, y, groups, seed, needs_holdout(rules))
        watch = Watch.of(splits, len(entrants), self.weighting == "stacking")
        trial = Trial(entrants, rules, training.data, splits, Judge.of(rules, training, watch))
        is_automatic = isinstance(self.splits, str)
        count = stopping.first_count(splits.rows) if is_automatic else splits.count
        with workers:
            while count > trial.count:
                # Steps 2 and 3: fit each candidate on one part, and take its likelihood on the other.
                trial.extend(count, workers)
                # Step 4: normalise the likelihoods within each split, and average them over the splits.
                evidence, weights = self._weigh(entrants, trial)
                if is_automatic:
                    count = min(stopping.next_count(evidence, weights), splits.count)
        # Step 5: apply the weights to the fits on all rows.
        return self._keep(_mix(entrants, trial, weights, training, by_error_alone=evidence is not trial.evidence))

    def _enter(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> tuple[Training, list[Entrant]]:
        """Read the rows, and prepare the candidates."""
        candidates = None if self.candidates is None else read_candidates(self.candidates)
        training = read_training_for(candidates, X, y, sample_weight, groups)
        errors = _LIBRARY_LAW if candidates is None and self.errors is None else self.errors
        return training, prepare(candidates or read_candidates(default_library(training.predictors)), errors, training)

    def _weigh(self, entrants: list[Entrant], trial: Trial) -> tuple[Evidence, Weights]:
        priors = np.array([each.prior * isinstance(trial.refits[j], Trained) for j, each in enumerate(entrants)])
        evidence, draws = trial.evidence, trial.splits.draws()[: trial.count]
        weights = _WEIGHTINGS[self.weighting](evidence, priors, draws)
        if (self.weighting, self.variance) == ("arm", "auto") and is_misled(evidence, weights, priors, draws):
            evidence = evidence.by_error_alone()
            weights = arm_weights(evidence, priors, draws)
        return evidence, weights

    @property
    def _mixture(self) -> ARMFit:
        return cast(ARMFit, self._fitted.fit)

    @property
    def weights_mc_error_(self) -> Floats:
        return self._mixture.mc_error.get().copy()

    @property
    def n_splits_(self) -> int:
        return self._mixture.splits.count

    @property
    def splits_(self) -> Splits:
        return self._mixture.splits

    @property
    def split_log_likelihood_(self) -> Floats:
        return self._mixture.log_likelihood.copy()

    def predict_interval(self, X: Any, level: float = 0.9, sample_weight: Any = None) -> Floats:
        """Return rows × 2: the bounds that hold a new y with probability `level`.

        `sample_weight` is that of the new rows. By default it is the mean training weight.
        """
        tail = (1 - number_between(level, "level", 0, 1)) / 2
        predicted, scale = self._predict_with_scale(X, sample_weight)
        quantiles = self._mixture.law.get().shape.quantiles(np.array([tail, 1 - tail]))
        return np.column_stack([predicted + quantile * scale for quantile in quantiles])

    def log_density(self, X: Any, y: Any, sample_weight: Any = None) -> Floats:
        """Return the log density of each y under the law that `predict_interval` takes its bounds from."""
        predicted, scale = self._predict_with_scale(X, sample_weight)
        errors = (read_target(y, len(predicted)) - predicted) / scale
        return self._mixture.law.get().shape.log_density(errors) - np.log(scale)

    def _predict_with_scale(self, X: Any, sample_weight: Any) -> tuple[Floats, Floats]:
        law = self._mixture.law.get()
        x = law.schema.read(X, type(self).__name__)
        weight = None if sample_weight is None else read_numbers(sample_weight, "sample_weight", len(x))
        if weight is not None and weight.min() <= 0:
            raise ValueError(
                f"sample_weight must be positive for new rows, but is not in row {np.argmax(weight <= 0)}."
            )
        predicted = self.predict(X) if self._mixture.foreign else self._mixture.function.values(x)
        return predicted, law.scale(x, predicted, weight)

    def _band(self) -> Band:
        law = self._mixture.law.get()
        quantiles = law.shape.quantiles(np.array([0.05, 0.95]))
        return Band("90% prediction interval", lambda x, y: y[:, None] + law.scale(x, y, None)[:, None] * quantiles)

    def summary(self) -> Summary:
        """Return a table of each candidate's weight, held-out loss and time."""
        fit = self._mixture
        title = f"ARM of {len(fit.names)} candidates on {fit.splits.rows:,} rows and {fit.splits.count} splits"
        title += ", weighted by held-out error alone" * fit.by_error_alone
        return summarise(title, fit, fit.mc_error.get(), fit.losses.get(), fit.seconds, fit.failures)


def _mix(entrants: list[Entrant], trial: Trial, weights: Weights, training: Training, by_error_alone: bool) -> State:
    evidence, schema, unit = trial.evidence, training.predictors.schema, training.weight_unit
    failures = trial.describe_failures()
    shares, splits = weights.values.tolist(), trial.splits
    report_failures([entrant.name for entrant in entrants], failures, any(shares))
    fits = [refit if isinstance(refit := trial.refits[j], Trained) else None for j in range(len(entrants))]
    members = [fit and as_member(entrant, fit.fit, training) for entrant, fit in zip(entrants, fits, strict=True)]
    left_out = [fit.left_out_residuals if fit and w else None for fit, w in zip(fits, shares, strict=True)]
    mixture = ARMFit(
        **Mixture.fields_of(entrants, members, weights.values, schema.width),
        splits=splits if splits.count == trial.count else replace(splits, count=trial.count),
        log_likelihood=evidence.log_likelihood,
        by_error_alone=by_error_alone,
        mc_error=Deferred(weights.mc_error),
        seconds=np.array(trial.seconds),
        failures=tuple(failures),
        losses=Deferred(lambda: Losses.of(evidence)),
        law=Deferred(lambda: calibrate(evidence, weights.values, left_out, schema, unit)),
    )
    return State(schema_for(members, schema), mixture, training.has_text_names)
