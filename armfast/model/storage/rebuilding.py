"""Turns the entries of a file back into a model, and checks what compiled code will read."""

import math
from typing import Any

import numpy as np

from armfast._native import evaluator
from armfast.forms.function import Function
from armfast.forms.words import Words
from armfast.model.parameters import ESTIMATOR_TYPES
from armfast.model.storage.archive import Entry, NewerFormat, Pools
from armfast.support.records import RECORD_TYPES, Deferred

_DEEPEST_NESTING = 100  # hashing or freeing a far deeper tuple would overflow the C stack


def rebuild(entries: list[Entry], pools: Pools) -> Any:
    rebuilder = _Rebuilder(pools)
    for entry in entries:
        rebuilder.add(entry)
    model = rebuilder.objects[-1]
    model.compiled()  # fails unless this is a fitted model whose function and columns agree
    return model


class _Rebuilder:
    def __init__(self, pools: Pools) -> None:
        self.objects: list[Any] = []
        self._depths: list[int] = []
        self._pools = {name: pool.astype(name, "C", "equiv", copy=False) for name, pool in pools.items()}

    def add(self, entry: Entry) -> None:
        self._depths.append(0)
        made = self._make(entry)
        if self._depths[-1] > _DEEPEST_NESTING:
            raise ValueError("Its entries are nested too deeply.")
        if isinstance(made, Function) and any(form.has_own_loop for form in made.forms):
            _check_function(made)
        self.objects.append(made)

    def _make(self, entry: Entry) -> Any:
        match entry:
            case ["tuple", *items]:
                return tuple(map(self._follow, items))
            case ["list", *items]:
                return list(map(self._follow, items))
            case ["dict", *parts]:
                return dict(zip(map(self._follow, parts[::2]), map(self._follow, parts[1::2]), strict=True))
            case ["range", start, stop, step]:
                return range(start, stop, step)
            case ["float", "nan" | "inf" | "-inf" as text]:
                return float(text)
            case ["array", pool, start, shape, "C" | "F" as order]:
                return self._array(pool, start, shape, order)
            case ["scalar", pool, start]:
                return self._array(pool, start, [], "C")[()]
            case ["deferred", value]:
                return Deferred.known(self._follow(value))
            case ["record", name, dict() as values]:
                return self._construct(RECORD_TYPES, name, values)
            case ["estimator", name, dict() as settings, state]:
                estimator = self._construct(ESTIMATOR_TYPES, name, settings)
                return estimator if state is None else estimator._keep(self._follow(state))
            case ["law", name, arguments, keywords]:
                return _scipy_law(name)(*self._follow(arguments), **self._follow(keywords))
        raise ValueError(f"Entry {len(self.objects)} is malformed.")

    def _follow(self, value: Any) -> Any:
        if not isinstance(value, list | dict):
            return value
        [place] = value
        if not 0 <= place < len(self.objects):
            raise ValueError(f"Entry {len(self.objects)} refers to no earlier entry.")
        self._depths[-1] = max(self._depths[-1], self._depths[place] + 1)
        return self.objects[place]

    def _array(self, pool: str, start: int, shape: list[int], order: Any) -> np.ndarray:
        if not all(type(count) is int and count >= 0 for count in (start, *shape)):
            raise ValueError(f"Entry {len(self.objects)} has an impossible shape.")
        return self._pools[pool][start : start + math.prod(shape)].reshape(shape, order=order)

    def _construct(self, types: dict[str, Any], name: str, values: dict[str, Any]) -> Any:
        if name not in types:
            raise NewerFormat(f"it holds a {name!r}, which this release does not know.")
        if unknown := values.keys() - types[name].__dataclass_fields__.keys():
            raise NewerFormat(f"its {name} has a field {min(unknown)!r}, which this release does not know.")
        return types[name](**{key: self._follow(value) for key, value in values.items()})


def _check_function(function: Function) -> None:
    """The evaluator checks every size and index before it reads a form, but a form's own loop trusts them."""
    words = Words()
    function.write(words)
    evaluator.Sum(bytes(words), function.width)


def _scipy_law(name: str) -> Any:
    from scipy import stats

    law = getattr(stats, name, None)
    if not isinstance(law, stats.rv_continuous):
        raise ValueError(f"scipy.stats has no law named {name!r}.")
    return law
