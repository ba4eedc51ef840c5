"""The candidates of a mixer, from the user's list to prepared entrants."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from functools import lru_cache
from itertools import islice
from typing import Any

from armfast.inputs.arguments import number_between
from armfast.inputs.training import Training, read_training
from armfast.mixing.foreign import ForeignLearner
from armfast.mixing.laws import Law, read_laws
from armfast.model.base import Estimator, Model
from armfast.model.learner import Learner
from armfast.model.parameters import Parameters, settings
from armfast.support import limits
from armfast.support.records import frozen


@settings
class Candidate(Parameters):
    """An estimator, with what should differ for it from the mixer's settings.

    Args:
        estimator: Any object with `fit` and `predict`.
        name: What reports call it.
        errors: Its error law, or a tuple of them.
        variance: The source of its calibration residuals.
        prior: Its prior weight, which its laws share equally. Only the ratios between candidates matter.
    """

    estimator: Any
    _: KW_ONLY
    name: str | None = None
    errors: Any = None
    variance: str | None = None
    prior: float = 1


@frozen
class Entrant:
    """A candidate, checked and prepared."""

    candidate: Candidate
    name: str
    learner: Learner
    laws: tuple[Law, ...]
    prior: float


def read_candidates(candidates: Any) -> list[Candidate]:
    if isinstance(candidates, str | dict) or not isinstance(candidates, Iterable) or hasattr(candidates, "fit"):
        raise ValueError(f"candidates must be a list of estimators, not {candidates!r}.")
    listed = [each if isinstance(each, Candidate) else Candidate(each) for each in islice(candidates, 10**6)]
    limits.refuse_above(len(listed), limits.CANDIDATES, "candidates", "Screen them first, or use AIR's search.")
    if not listed:
        raise ValueError("candidates is empty.")
    for position, each in enumerate(listed):
        estimator = each.estimator
        if isinstance(estimator, type):
            raise ValueError(f"Candidate {position} is the class {estimator.__name__}. Call it, to make an estimator.")
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            raise ValueError(f"Candidate {position}, {estimator!r}, lacks fit or predict.")
    return listed


def is_own(estimator: Any) -> bool:
    """Whether it is armfast's, and no subclass has changed what it does."""
    return _is_own_type(estimator.__class__)


@lru_cache
def _is_own_type(cls: Any) -> bool:
    return issubclass(cls, Model) and all(getattr(cls, m).__module__.startswith("armfast.") for m in ("fit", "predict"))


def is_built_in(estimator: Any) -> bool:
    return _is_own_type(estimator.__class__) and isinstance(estimator, Estimator)


def read_training_for(candidates: list[Candidate] | None, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
    """Check the columns that built-in candidates use. What a foreign one can take is its own affair."""
    has_foreign = any(not is_built_in(each.estimator) for each in candidates or ())
    return read_training(X, y, sample_weight, groups, selections_of(candidates), read_spare=has_foreign)


def selections_of(candidates: list[Candidate] | None) -> Iterator[Any]:
    """Yield the `columns=` of the built-in candidates, those of inner mixers too. None is the default library."""
    if candidates is None:
        yield None
    for each in candidates or ():
        if is_built_in(each.estimator):
            yield each.estimator.columns
        elif is_own(each.estimator):
            inner = each.estimator.candidates
            yield from selections_of(None if inner is None else read_candidates(inner))


def prepare(candidates: list[Candidate], errors: Any, training: Training) -> list[Entrant]:
    shared_laws, entrants = None if errors is None else read_laws(errors), []
    for candidate, name in zip(candidates, _distinct_names(candidates), strict=True):
        estimator = candidate.estimator
        if is_built_in(estimator):
            learner = estimator._prepare(training.predictors)
        else:
            learner = ForeignLearner(estimator, training.predictors.source, training.data.weight is not None, name)
        laws = (shared_laws or read_laws(learner.law)) if candidate.errors is None else read_laws(candidate.errors)
        entrants.append(Entrant(candidate, name, learner, laws, number_between(candidate.prior, "prior")))
    return entrants


def _distinct_names(candidates: list[Candidate]) -> list[str]:
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for candidate in candidates:
        name = plain = _name_of(candidate)
        while name in names:
            copies[plain] = copies.get(plain, 1) + 1
            name = f"{plain} #{copies[plain]}"
        names[name] = None
    return list(names)


def _name_of(candidate: Candidate) -> str:
    if candidate.name is not None:
        return str(candidate.name)
    if not isinstance(candidate.estimator, Model):
        # scikit-learn takes longer to print an estimator than to fit a small one.
        return type(candidate.estimator).__name__
    return repr(candidate.estimator)
