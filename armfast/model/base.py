"""The methods that every built-in model has."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from armfast.forms.exported import Compiled, exported_bytes
from armfast.forms.function import Function
from armfast.inputs.arguments import require_rows
from armfast.inputs.data import Predictors
from armfast.inputs.per_row import read_numbers, read_target
from armfast.inputs.schema import Schema
from armfast.inputs.training import read_training
from armfast.model import storage
from armfast.model.learner import Fit, Learner
from armfast.model.parameters import Parameters
from armfast.model.routing import Routing
from armfast.reports.figure import draw_figure
from armfast.reports.panels import Panel
from armfast.reports.slices import Band, Slices
from armfast.support.arrays import Floats
from armfast.support.errors import NotFittedError, as_in_sklearn
from armfast.support.files import PathLike, writing_atomically
from armfast.support.records import record


@record
class State:
    """All that `fit` leaves behind. It is set in one step, so a fit that fails leaves the earlier one whole."""

    schema: Schema
    fit: Fit
    has_text_names: bool


@dataclass(eq=False, repr=False)
class Model(Parameters, Routing):
    @property
    def _fitted(self) -> State:
        try:
            return self.__dict__["_state"]
        except KeyError:
            message = f"This {type(self).__name__} is not fitted yet. Call fit first."
            raise as_in_sklearn(NotFittedError)(message) from None

    def _keep(self, state: State) -> Self:
        self.__dict__["_state"] = state
        return self

    def _read(self, X: Any) -> Floats:
        return self._fitted.schema.read(X, type(self).__name__)

    def _function(self, purpose: str) -> Function:
        """Return the whole fitted function. A model that has none says why it cannot serve the `purpose`."""
        return self._fitted.fit.function

    @property
    def n_features_in_(self) -> int:
        return self._fitted.schema.width

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._fitted.has_text_names:
            raise AttributeError("feature_names_in_ exists only after a fit on a frame whose columns have text names.")
        return np.array(self._fitted.schema.names, dtype=object)

    def predict(self, X: Any) -> Floats:
        """Return the fitted function at each row of X. A frame's columns are matched by name."""
        state = self._fitted
        return state.fit.function.values(state.schema.read(X, type(self).__name__))

    def gradient(self, X: Any) -> Floats:
        """Return exact derivatives, rows × the columns given to `fit`: 0 for categories and unused columns."""
        return self._function("be differentiated").gradients(self._read(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², the share of y's variance that the predictions explain."""
        predicted = self.predict(X)
        observed = read_numbers(np.ravel(y), "y", len(predicted))
        weight = None if sample_weight is None else read_numbers(sample_weight, "sample_weight", len(predicted))
        error = np.average((observed - predicted) ** 2, weights=weight)
        variance = np.average((observed - np.average(observed, weights=weight)) ** 2, weights=weight)
        return float(1 - error / variance) if variance else float(error == 0)

    def plot(self, X: Any = None, y: Any = None) -> Any:
        """Return a matplotlib Figure of the fit. Rows X and their y, if given, are drawn as partial residuals."""
        slices = Slices(self._fitted.schema)
        if X is not None or y is not None:
            predicted = self.predict(X)
            slices = Slices(slices.schema, self._read(X), read_target(y, len(predicted)) - predicted)
        return draw_figure(repr(self), *self._panels(slices))

    def _panels(self, slices: Slices) -> tuple[Sequence[Panel], str]:
        """Return what `plot` shows, and its caption."""
        return slices.profiles(self._fitted.fit.function.values, slices.schema.used, self._band())

    def _band(self) -> Band | None:
        return None

    def save(self, path: PathLike) -> None:
        """Write the whole model to exactly this path, atomically, as an `.npz` with no pickle. `load` reads it."""
        self._function("be saved")
        storage.save(self, path)

    def export(self, path: PathLike) -> None:
        """Write what prediction needs, atomically, for the C evaluator in `get_include()`."""
        buffer = exported_bytes(self._fitted.schema, self._function("be exported"))
        with writing_atomically(path) as file:
            file.write(buffer)

    def compiled(self) -> Compiled:
        """Return the fitted function for calls on one point, from Python or compiled code. A later `fit` leaves it."""
        return Compiled(exported_bytes(self._fitted.schema, self._function("be compiled")))

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags(estimator_type="regressor", target_tags=TargetTags(required=True), regressor_tags=RegressorTags())


@dataclass(eq=False, repr=False)
class Estimator(Model):
    """A model that works alone or as a candidate. A subclass has its settings, `_prepare`, and its attributes."""

    _: KW_ONLY
    columns: Any = None

    _least_rows: ClassVar[int] = 1

    def _prepare(self, predictors: Predictors) -> Learner:
        """Check the settings, and work out all that needs no y."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model. Weights are precisions, and whatever cross-validates leaves out whole groups."""
        training = read_training(X, y, sample_weight, groups, [self.columns])
        require_rows(len(training.data), self._least_rows, type(self).__name__)
        trained = self._prepare(training.predictors).fit(training.data)
        return self._keep(State(training.predictors.schema, trained.fit, training.has_text_names))
