"""Records: the immutable values that fitted models are made of, and all that `save` writes."""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from functools import update_wrapper
from typing import Any, Generic, TypeVar, dataclass_transform

from armfast._native import attributes

T = TypeVar("T")

RECORD_TYPES: dict[str, type] = {}


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Make a frozen dataclass, without keyword-only fields, that is compared by identity and is quick to build."""
    made: Any = dataclass(frozen=True, eq=False)(cls)
    names = tuple(each.name for each in fields(made))
    required = max((place for place, each in enumerate(fields(made), 1) if each.default is MISSING), default=0)
    quick = attributes.positional_init(made.__init__, names, required, getattr(made, "__post_init__", None))
    made.__init__ = update_wrapper(quick, made.__init__)
    return cls


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that `load` may rebuild. Its name and its fields' names are part of the file format."""
    if RECORD_TYPES.setdefault(cls.__name__, cls).__module__ != cls.__module__:
        raise TypeError(f"Two records are named {cls.__name__}.")
    cls.__getstate__ = field_values  # type: ignore[assignment]
    return frozen(cls)


def field_values(instance: Any) -> dict[str, Any]:
    """Return a dataclass's fields, without what it has cached: handles to compiled code cannot be copied."""
    return {each.name: getattr(instance, each.name) for each in fields(instance)}


class Deferred(Generic[T]):
    """A result that few users ask for, computed on first use.

    Pickling or saving computes it too, so the training rows that `compute` holds never reach a file.
    """

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute: Callable[[], T] | None = compute

    @staticmethod
    def known(value: T) -> "Deferred[T]":
        return Deferred(lambda: value)

    def get(self) -> T:
        compute = self._compute  # read once: another thread may finish first
        if compute is not None:
            self._value = compute()
            self._compute = None
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred.known, (self.get(),)
