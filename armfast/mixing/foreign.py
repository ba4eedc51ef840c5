"""Candidates that armfast knows only by `fit` and `predict`."""

import copy
import inspect
from typing import Any

import numpy as np

from armfast.inputs.data import Data
from armfast.inputs.tables import take_rows
from armfast.model.learner import Fit, Learner, Trained
from armfast.model.parameters import IMMUTABLE, clone
from armfast.support.arrays import Floats
from armfast.support.records import frozen


@frozen
class ForeignFit(Fit):
    """Has a fitted estimator in place of a function."""

    function: Any
    estimator: Any
    source: Any

    def predict(self, data: Data) -> Floats:
        return predict_foreign(self.estimator, take_rows(self.source, data.rows), len(data))


class ForeignLearner(Learner):
    """Fits a fresh copy of the estimator on rows of the user's own X."""

    has_own_residuals = False

    def __init__(self, estimator: Any, source: Any, needs_weights: bool, name: str) -> None:
        self._template, self._source = clone(estimator), source
        self._weight_keyword = _find_weight_keyword(estimator) if needs_weights else None
        if needs_weights and self._weight_keyword is None:
            raise ValueError(f"The candidate {name} cannot take sample_weight. Leave out either it or the weights.")
        self._takes_groups = _takes_groups(estimator)
        params = estimator.get_params() if hasattr(estimator, "get_params") else getattr(estimator, "__dict__", {})
        self._unseeded = [key for key in params if key.split("__")[-1] == "random_state" and params[key] is None]
        # Building such a one anew takes a twentieth of the time of a deep copy.
        is_flat = hasattr(estimator, "get_params") and all(isinstance(each, IMMUTABLE) for each in params.values())
        self._settings = params if is_flat and getattr(self._template, "__dict__", {}).keys() == params.keys() else None

    def fit(self, data: Data) -> Trained:
        estimator = copy.deepcopy(self._template) if self._settings is None else type(self._template)(**self._settings)
        for key in self._unseeded:
            if "__" in key:
                estimator.set_params(**{key: data.seed})
            else:
                setattr(estimator, key, data.seed)
        keywords: dict[str, Any] = {}
        if self._weight_keyword is not None:
            keywords[self._weight_keyword] = data.weight_or_ones.copy()
        if self._takes_groups and data.groups is not None:
            keywords["groups"] = data.groups.copy()
        estimator.fit(take_rows(self._source, data.rows), data.y.copy(), **keywords)
        return Trained(ForeignFit(None, None, estimator, self._source))


def predict_foreign(estimator: Any, X: Any, rows: int) -> Floats:
    predicted = np.asarray(estimator.predict(X), dtype=np.float64)
    if predicted.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"predict returned the shape {predicted.shape} for {rows} rows")
    return predicted.reshape(rows)


def _fit_arguments(estimator: Any) -> tuple[set[str], bool]:
    """Return the names that `fit` takes, and whether it takes any other."""
    arguments = inspect.signature(estimator.fit).parameters
    return set(arguments), any(each.kind == each.VAR_KEYWORD for each in arguments.values())


def _find_weight_keyword(estimator: Any) -> str | None:
    """scikit-learn's pipelines and wrappers take any keyword, and hand it to the estimator inside."""
    names, takes_any = _fit_arguments(estimator)
    if "sample_weight" in names or not takes_any:
        return "sample_weight" if "sample_weight" in names else None
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        keyword = _find_weight_keyword(last)
        return keyword and f"{step}__{keyword}"
    inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    return _find_weight_keyword(inner) if hasattr(inner, "fit") else "sample_weight"


def _takes_groups(estimator: Any) -> bool:
    names, takes_any = _fit_arguments(estimator)
    return "groups" in names or (takes_any and "Group" in type(getattr(estimator, "cv", None)).__name__)
