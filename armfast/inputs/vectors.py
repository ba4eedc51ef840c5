"""One column of the user's data, from whatever holds it, as numbers or as labels."""

import datetime
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from armfast.support import limits
from armfast.support.arrays import Floats, Indices

NUMBER, DATE, DURATION, CATEGORY, UNUSED = "numbers", "dates", "durations", "levels", "nothing used"
COMPLEX_REFUSAL = "Complex data not supported"
_PLAIN = (np.ndarray, list, tuple, range)


@dataclass
class Vector:
    """Floats, with dates as Unix seconds and NaN where missing. Or, for a category, labels with None where missing."""

    kind: str
    values: np.ndarray
    declared_levels: list[Any] | None = None  # of a categorical dtype, in its order; empty if it has no order


def read_vector(source: Any, label: str) -> Vector:
    if not isinstance(source, _PLAIN):
        import narwhals.stable.v2 as nw

        series = nw.from_native(source, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return from_series(series, label)
    return from_array(as_array(source, label), label)


def as_array(source: Any, label: str) -> np.ndarray:
    if type(source) is np.ndarray:
        return source
    if isinstance(source, np.ndarray) and np.ma.is_masked(source):
        return np.where(np.ma.getmask(source), np.array(None), np.asarray(source, dtype=object))
    try:
        array = np.asarray(source)
    except ValueError as error:
        raise ValueError(f"{label} is ragged: its rows differ in length.") from error
    # NumPy would turn the numbers of a mixed list into text.
    return np.array(source, dtype=object) if array.dtype.kind in "US" and isinstance(source, list | tuple) else array


def from_series(series: Any, label: str) -> Vector:
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        return Vector(NUMBER, np.asarray(series.cast(nw.Float64).to_numpy(), dtype=np.float64))
    if dtype == nw.Date:
        series = series.cast(nw.Datetime)
    if dtype.is_temporal():
        return from_array(series.to_numpy(), label)
    values = np.fromiter(series.to_list(), dtype=object, count=len(series))
    values[series.is_null().to_numpy()] = None
    if dtype in (nw.Categorical, nw.Enum):
        if series.implementation.is_pandas_like() and hasattr(series.to_native(), "cat"):
            return Vector(CATEGORY, values, series.to_native().cat.categories.tolist())
        return Vector(CATEGORY, values, list(dtype.categories) if dtype == nw.Enum else [])
    return _from_objects(values, label)


def from_array(values: np.ndarray, label: str) -> Vector:
    match values.dtype.kind:
        case "b" | "i" | "u" | "f":
            return Vector(NUMBER, values.astype(np.float64, copy=False))
        case "M":
            fine = values.astype(np.promote_types(values.dtype, "M8[s]"))
            return Vector(DATE, (fine - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        case "m":
            return Vector(DURATION, values / np.timedelta64(1, "s"))
        case "c":
            raise ValueError(f"{COMPLEX_REFUSAL}, and {label} is complex.")
        case "S":
            values = np.strings.decode(values, "utf-8")
    return _from_objects(values.astype(object), label)


def _from_objects(values: np.ndarray, label: str) -> Vector:
    kinds = {each: _kind_of(each, label) for each in set(map(type, values.flat))}
    present = set(kinds.values()) - {None}
    if present == {CATEGORY}:
        return Vector(CATEGORY, values)
    if present == {CATEGORY, NUMBER}:
        row = next(i for i, value in enumerate(values.flat) if kinds[type(value)] == NUMBER)
        if values.flat[row] != values.flat[row]:
            raise ValueError(f"{label} has a missing value (NaN), first in row {row}.")
    if len(present) > 1:
        mixture = " and ".join(sorted("text" if kind == CATEGORY else str(kind) for kind in present))
        raise ValueError(f"{label} mixes {mixture}. Convert it to one of them.")
    kind = present.pop() if present else NUMBER
    numbers = [np.nan if kinds[type(value)] is None else _as_float(value) for value in values.flat]
    return Vector(str(kind), np.array(numbers, dtype=np.float64).reshape(values.shape))


def _kind_of(cls: type, label: str) -> str | None:
    if cls.__name__ in ("NoneType", "NAType", "NaTType"):
        return None
    if issubclass(cls, str):
        return CATEGORY
    if issubclass(cls, datetime.date | np.datetime64):
        return DATE
    if issubclass(cls, datetime.timedelta | np.timedelta64):
        return DURATION
    if issubclass(cls, Real | Decimal | np.bool_):
        return NUMBER
    if issubclass(cls, complex | np.complexfloating):
        raise ValueError(f"{COMPLEX_REFUSAL}, and {label} is complex.")
    raise TypeError(f"{label} holds a {cls.__name__}, but each value of the argument must be a string, date or number.")


def _as_float(value: Any) -> float:
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return value.timestamp()
    if isinstance(value, datetime.date | np.datetime64):
        return float(from_array(np.array(np.datetime64(value)), "").values)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return float(np.timedelta64(value) / np.timedelta64(1, "s"))
    return float(value)


def check_finite(values: Floats, label: str, rows: Indices | None = None) -> None:
    """`rows` gives the place of each value in the user's data, if some rows were dropped."""
    is_fine = np.abs(values) <= limits.LARGEST_VALUE
    if is_fine.all():
        return
    first = int(np.argmin(is_fine))
    value = values[first]
    fault = "a missing value (NaN)" if np.isnan(value) else "infinity" if np.isinf(value) else f"the value {value:g}"
    advice = f" The limit is {limits.LARGEST_VALUE:g}: change its units." if np.isfinite(value) else ""
    raise ValueError(f"{label} has {fault}, first in row {first if rows is None else rows[first]}.{advice}")
