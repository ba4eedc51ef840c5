"""Turns a model into a list of entries, each of which refers only to earlier ones. `docs/embedding.md` lists them."""

import math
import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from armfast.model.parameters import ESTIMATOR_TYPES, NotKept
from armfast.model.storage.archive import Entry, Pools
from armfast.support.records import RECORD_TYPES, Deferred, field_values


def flatten(model: Any) -> tuple[list[Entry], Pools]:
    """The model is the last entry."""
    flattener = _Flattener()
    flattener.refer_to(model, is_setting=False)
    return flattener.entries, {name: np.concatenate(parts) for name, parts in flattener.pool_parts.items()}


class _Flattener:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.pool_parts: dict[str, list[np.ndarray]] = {}
        self._pool_sizes: Counter[str] = Counter()
        self._seen: dict[int, tuple[int, Any]] = {}  # by id; holding the object keeps its id from being reused

    def refer_to(self, value: Any, is_setting: bool) -> Any:
        """Return a value that JSON can hold as it is, and any other as `[the place of its entry]`."""
        if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
            return value
        if id(value) in self._seen:
            return [self._seen[id(value)][0]]
        entry = self._entry(value, is_setting)
        if entry is None:
            return self.refer_to(_stand_in(value, is_setting), is_setting)
        self._seen[id(value)] = len(self.entries), value
        self.entries.append(entry)
        return [len(self.entries) - 1]

    def _entry(self, value: Any, is_setting: bool) -> Entry | None:
        cls, name = type(value), type(value).__name__
        if cls in (tuple, list):
            return [name, *(self.refer_to(item, is_setting) for item in value)]
        if cls is dict:
            return [name, *(self.refer_to(part, is_setting) for pair in value.items() for part in pair)]
        if cls is range:
            return [name, value.start, value.stop, value.step]
        if cls is float:
            return [name, str(value)]
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            return self._array(value) if isinstance(value, np.ndarray) else ["scalar", *self._array(value)[1:3]]
        if cls is Deferred:
            return ["deferred", self.refer_to(value.get(), is_setting)]
        if RECORD_TYPES.get(name) is cls:
            return ["record", name, self._by_name(field_values(value), is_setting)]
        if ESTIMATOR_TYPES.get(name) is cls:
            kept = value.__getstate__()
            settings = self._by_name({key: kept[key] for key in field_values(value)}, is_setting=True)
            return ["estimator", name, settings, self.refer_to(kept.get("_state"), is_setting=False)]
        if _is_scipy_law(value):
            return ["law", value.dist.name, *(self.refer_to(part, is_setting) for part in (value.args, value.kwds))]
        return None

    def _by_name(self, values: dict[str, Any], is_setting: bool) -> dict[str, Any]:
        return {name: self.refer_to(value, is_setting) for name, value in values.items()}

    def _array(self, array: Any) -> Entry:
        """Arrays of one dtype share a member of the archive, as thousands of members would be slow to open."""
        pool, order = array.dtype.name, "F" if array.flags.fnc else "C"
        start = self._pool_sizes[pool]
        self._pool_sizes[pool] += array.size
        self.pool_parts.setdefault(pool, []).append(np.asarray(array).ravel(order))  # type: ignore[arg-type]
        return ["array", pool, start, array.shape, order]


def _is_scipy_law(value: Any) -> bool:
    """Whether this is a frozen law that `scipy.stats` can make again from its name and arguments."""
    stats = sys.modules.get("scipy.stats")
    if stats is None or not isinstance(getattr(value, "dist", None), stats.rv_continuous):
        return False
    return type(getattr(stats, value.dist.name, None)) is type(value.dist)


def _stand_in(value: Any, is_setting: bool) -> Any:
    """Return plain data to save in place of an object. Only a setting may be lost, as predictions never read one."""
    if isinstance(value, str):
        return str(value)
    if not is_setting:
        raise ValueError(
            f"This model cannot be saved: it holds an object of type {type(value).__name__}, which is not armfast's "
            "own, and a saved file holds no code. Use pickle instead."
        )
    if isinstance(value, Mapping):
        return dict(value)
    if getattr(value, "ndim", None) == 1 and hasattr(value, "tolist"):  # such as a frame's column names
        return value.tolist()
    return NotKept.of(value)
