"""What ARM, SequentialARM and Select all end with: fitted candidates, and a weight for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from armfast.forms.function import Function
from armfast.inputs.schema import Schema
from armfast.inputs.tables import Table
from armfast.inputs.training import Training
from armfast.mixing.candidate import Entrant, is_own
from armfast.mixing.foreign import ForeignFit, predict_foreign
from armfast.model.base import Model, State
from armfast.model.learner import Fit
from armfast.model.parameters import clone
from armfast.reports.panels import Bars, Panel
from armfast.reports.slices import Slices
from armfast.support.arrays import Floats
from armfast.support.records import record

NEGLIGIBLE_WEIGHT = 1e-12


@record
class Mixture(Fit):
    """`function` is the weighted sum of the members that have one. The foreign ones are added to it."""

    names: tuple[str, ...]
    members: tuple[Any, ...]  # fitted estimators; None for one whose final fit failed
    weights: Floats
    foreign: tuple[int, ...]

    @staticmethod
    def fields_of(entrants: Sequence[Entrant], members: Sequence[Any], weights: Floats, width: int) -> dict[str, Any]:
        """Return the fields of this record, for the constructor of a subclass."""
        foreign = {j: None for j, member in enumerate(members) if member is not None and not has_function(member)}
        own = {j: share for j, share in _shares(weights).items() if j not in foreign}
        functions = [members[j]._fitted.fit.function for j in own]
        return {
            "function": Function.average(own.values(), functions) if own else Function.of(width, 0),
            "complexity": None,
            "names": tuple(entrant.name for entrant in entrants),
            "members": tuple(members),
            "weights": weights,
            "foreign": tuple(foreign),
        }

    def weighted_foreign(self) -> Sequence[tuple[float, Any]]:
        """Return the foreign estimators whose predictions count, each after its weight."""
        shares = _shares(self.weights) if self.foreign else {}
        return [(shares[j], self.members[j]) for j in self.foreign if j in shares]


@dataclass(eq=False, repr=False)
class Mixer(Model):
    @property
    def weights_(self) -> Floats:
        return self._mixture.weights.copy()

    @property
    def candidates_(self) -> list[Any]:
        return list(self._mixture.members)

    @property
    def names_(self) -> list[str]:
        return list(self._mixture.names)

    def predict(self, X: Any) -> Floats:
        """Return the weighted sum of the candidates' predictions. A frame's columns are matched by name."""
        predicted, mixture = super().predict(X), self._mixture
        if foreign := mixture.weighted_foreign():
            source = Table(X).arranged_as(self._fitted.schema.names)
            for weight, estimator in foreign:
                predicted += weight * predict_foreign(estimator, source, len(predicted))
        return predicted

    @property
    def _mixture(self) -> Mixture:
        return cast(Mixture, self._fitted.fit)

    def _panels(self, slices: Slices) -> tuple[Sequence[Panel], str]:
        mixture, schema = self._mixture, slices.schema
        order = np.argsort(-mixture.weights, kind="stable")
        errors = getattr(self, "weights_mc_error_", None)
        names = [mixture.names[j] for j in order]
        if errors is None:
            bars = Bars("weight", names, mixture.weights[order])
        else:
            bars = Bars("weight ± Monte Carlo error", names, mixture.weights[order], errors[order])
        if not mixture.foreign:
            profiles, caption = super()._panels(slices)
        elif schema.names is None and not any(schema.levels):
            profiles, caption = slices.profiles(self.predict, range(schema.width), self._band())
        else:
            profiles, caption = [], "The fit is not drawn, as a foreign candidate reads only your own frames."
        return [bars, *profiles], caption

    def _function(self, purpose: str) -> Function:
        if self._mixture.foreign:
            names = ", ".join(self._mixture.names[j] for j in self._mixture.foreign)
            raise ValueError(
                f"This mixture cannot {purpose}, because it has a foreign candidate, which armfast knows only by its "
                f"predict method: {names}. Mix built-in candidates only. Pickle can store any mixture."
            )
        return self._mixture.function


def as_member(entrant: Entrant, fit: Fit, training: Training) -> Any:
    """Return the estimator that the user would have got by fitting this candidate alone."""
    if isinstance(fit, ForeignFit):
        return fit.estimator
    estimator, schema = clone(entrant.candidate.estimator), training.predictors.schema
    schema = schema if estimator.columns is None else schema.restricted_to(schema.find(estimator.columns).tolist())
    return estimator._keep(State(schema, fit, training.has_text_names))


def schema_for(members: Sequence[Any], schema: Schema) -> Schema:
    """Return the schema that checks only what armfast's own members use."""
    schemas = {member._fitted.schema for member in members if is_own(member)}
    return schema.restricted_to({column for each in schemas for column in each.used.tolist()})


def has_function(member: Any) -> bool:
    return is_own(member) and not getattr(member._fitted.fit, "foreign", ())


def _shares(weights: Floats) -> dict[int, float]:
    """Return the weights that are not negligible, by their places and with a sum of 1."""
    kept = {j: weight for j, weight in enumerate(weights.tolist()) if weight > NEGLIGIBLE_WEIGHT}
    total = sum(kept.values())
    return {j: weight / total for j, weight in kept.items()}
