"""scikit-learn's conventions for settings, without importing it."""

import copy
import reprlib
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, Self, TypeVar, dataclass_transform

T = TypeVar("T")

ESTIMATOR_TYPES: dict[str, type] = {}

_brief = reprlib.Repr()
_brief.maxother, _brief.maxstring, _brief.maxlist, _brief.maxtuple = 200, 60, 12, 12


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def settings(cls: type[T]) -> type[T]:
    """Make a class's annotated attributes the arguments of its constructor, and let `load` rebuild it by name."""
    ESTIMATOR_TYPES[cls.__name__] = cls
    return dataclass(eq=False, repr=False)(cls)


@dataclass(eq=False, repr=False)
class Parameters:
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {each.name: getattr(self, each.name) for each in fields(self)}
        for name, value in list(params.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        valid = [each.name for each in fields(self)]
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
        for each in sorted(fields(self), key=lambda each: bool(each.kw_only)):
            value = getattr(self, each.name)
            if each.default is MISSING:
                shown.append(_brief.repr(value))
            elif type(value) is not type(each.default) or repr(value) != repr(each.default):
                shown.append(f"{each.name}={_brief.repr(value)}")
        return f"{type(self).__name__}({', '.join(shown)})"


def clone(estimator: Any) -> Any:
    """Return an independent copy of any estimator, unfitted if it follows scikit-learn's conventions."""
    if hasattr(estimator, "__sklearn_clone__"):
        return estimator.__sklearn_clone__()
    if type(estimator) in (list, tuple):
        return type(estimator)(map(clone, estimator))
    if hasattr(estimator, "get_params") and not isinstance(estimator, type):
        return type(estimator)(**{name: clone(value) for name, value in estimator.get_params(deep=False).items()})
    return estimator if isinstance(estimator, str | int | float | range | None) else copy.deepcopy(estimator)
