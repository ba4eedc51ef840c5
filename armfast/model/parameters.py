"""scikit-learn's conventions for settings, without importing it."""

import copy
import inspect
import reprlib
from collections.abc import Iterator
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any, Self, TypeVar, dataclass_transform

from armfast.support.records import record

T = TypeVar("T")

ESTIMATOR_TYPES: dict[str, type] = {}

IMMUTABLE = (type(None), str, int, float, range, type)
_brief = reprlib.Repr()
_brief.maxother, _brief.maxstring, _brief.maxlist, _brief.maxtuple = 200, 60, 12, 12


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def settings(cls: type[T]) -> type[T]:
    """Make a class's annotated attributes the arguments of its constructor, and let `load` rebuild it by name."""
    ESTIMATOR_TYPES[cls.__name__] = cls
    return dataclass(eq=False, repr=False)(cls)


@record
class NotKept:
    """Stands for a setting that a file cannot hold, such as a splitter. A new `fit` refuses it, and names it."""

    description: str

    @staticmethod
    def of(value: Any) -> "NotKept":
        return NotKept(type(value).__name__)

    def __repr__(self) -> str:
        return f"<a {self.description} that was not saved>"


@dataclass(eq=False, repr=False)
class Parameters:
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in self._setting_names()}
        for name, value in list(params.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        valid = self._setting_names()
        for key in params:
            if key.partition("__")[0] not in valid:
                raise ValueError(f"Invalid parameter {key!r} for {type(self).__name__}. Valid parameters are: {valid}.")
        for key in sorted(params, key=lambda key: "__" in key):
            name, _, inner = key.partition("__")
            if inner:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def __repr__(self) -> str:
        shown = []
        for name, default in self._defaults():
            value = getattr(self, name)
            if value is not default and (type(value) is not type(default) or value != default):
                text = f"{value:.6g}" if isinstance(value, float) else _brief.repr(value)
                shown.append(text if default is MISSING else f"{name}={text}")
        return f"{type(self).__name__}({', '.join(shown)})"

    @classmethod
    @cache
    def _defaults(cls) -> list[tuple[str, Any]]:
        return [(each.name, each.default) for each in sorted(fields(cls), key=lambda each: bool(each.kw_only))]

    @classmethod
    @cache
    def _setting_names(cls) -> list[str]:
        """The constructor's arguments, so that a user's subclass may have its own."""
        arguments = inspect.signature(cls).parameters.values()
        if any(each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL) for each in arguments):
            return [each.name for each in fields(cls)]
        return [each.name for each in arguments]

    def __sklearn_clone__(self) -> Self:
        given = self.get_params(deep=False)
        for name, value in given.items():
            if not _is_shared(name, value):
                given[name] = clone(value)
        twin = type(self)(**given)
        if hasattr(self, "_requests"):
            vars(twin)["_requests"] = self._requests
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = {name: NotKept.of(each) if isinstance(each, Iterator) else each for name, each in vars(self).items()}
        return state | {"executor": None} if "executor" in state else state

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy({k: v for k, v in vars(self).items() if not _is_shared(k, v)}, memo))
        return twin


def _is_shared(name: str, value: Any) -> bool:
    """An executor is no part of the model, and a generator cannot be copied."""
    return isinstance(value, IMMUTABLE) or name == "executor" or isinstance(value, Iterator)


def clone(estimator: Any) -> Any:
    """Return an independent copy of any estimator, unfitted if it follows scikit-learn's conventions."""
    if isinstance(estimator, IMMUTABLE):
        return estimator
    if hasattr(estimator, "__sklearn_clone__"):
        return estimator.__sklearn_clone__()
    if type(estimator) in (list, tuple):
        return type(estimator)(map(clone, estimator))
    if hasattr(estimator, "get_params"):
        return type(estimator)(**{name: clone(value) for name, value in estimator.get_params(deep=False).items()})
    return copy.deepcopy(estimator)
