"""One column of the user's data, from whatever holds it, as numbers or as labels."""

import datetime
from collections.abc import Sequence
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
_MANY_ROWS = 5_000


@dataclass
class Vector:
    """Floats, with dates as Unix seconds and NaN where missing. Or, for a category, places among its `labels`."""

    kind: str
    values: np.ndarray
    labels: Sequence[Any] = ()  # perhaps not all in use; None stands for a missing one
    declared_levels: list[Any] | None = None  # of a categorical dtype, in its order; empty if it has no order

    def as_category(self) -> "Vector":
        """Take each distinct number as a label."""
        if self.kind == CATEGORY:
            return self
        numbers, places = np.unique(self.values, return_inverse=True)
        return Vector(CATEGORY, places, [each if each == each else None for each in numbers.tolist()])

    def labels_in_use(self) -> list[Any]:
        return [self.labels[place] for place in np.bincount(self.values).nonzero()[0].tolist()]

    def refuse_missing(self, label: str, rows: Indices | None) -> None:
        """Of a category. `rows` is as for `check_finite`."""
        is_missing = np.array([each is None for each in self.labels])
        if is_missing.any() and (is_missing := is_missing[self.values]).any():
            first = is_missing.argmax() if rows is None else rows[is_missing.argmax()]
            raise ValueError(f"{label} has a missing value (NaN), first in row {first}.")


def read_vector(source: Any, label: str) -> Vector:
    if not (isinstance(source, _PLAIN) or holds_plain_numbers(getattr(source, "dtype", None))):
        import narwhals.stable.v2 as nw

        series = nw.from_native(source, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return from_series(series, label)
    return from_array(as_array(source, label), label)


def holds_plain_numbers(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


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
        floats = series if dtype == nw.Float64 else series.cast(nw.Float64)
        return Vector(NUMBER, np.asarray(floats.to_numpy(), dtype=np.float64))
    if dtype == nw.Date:
        series = series.cast(nw.Datetime)
    if dtype.is_temporal():
        return from_array(series.to_numpy(), label)
    native = series.to_native()
    is_pandas = series.implementation.is_pandas_like()
    if is_pandas and hasattr(native, "cat"):
        categories = native.cat.categories.tolist()
        return Vector(CATEGORY, native.cat.codes.to_numpy(np.int64) + 1, [None, *categories], categories)
    if dtype in (nw.Categorical, nw.Enum):
        return Vector(CATEGORY, *_factorise(series, is_pandas), list(dtype.categories) if dtype == nw.Enum else [])
    if dtype == nw.String and not (is_pandas and native.dtype == object):  # which could hold anything
        return Vector(CATEGORY, *_factorise(series, is_pandas))
    values = np.fromiter(series.to_list(), dtype=object, count=len(series))
    values[series.is_null().to_numpy()] = None
    return _from_objects(values, label)


def _factorise(series: Any, is_pandas: bool) -> tuple[Indices, list[Any]]:
    """Return places and labels. On many rows the library's own hashing gains, as it makes no object for each."""
    import narwhals.stable.v2 as nw

    if is_pandas:
        places, labels = series.to_native().factorize()
        return places + 1, [None, *labels.tolist()]
    if len(series) < _MANY_ROWS or not (series.dtype == nw.String or series.implementation.is_polars()):
        return _places_among_distinct(series.to_list())
    series = series.cast(nw.String)
    labels = series.unique().to_list()
    return series.replace_strict(labels, range(len(labels)), return_dtype=nw.Int64).to_numpy(), labels


def _places_among_distinct(labels: list[Any]) -> tuple[Indices, list[Any]]:
    place_of = {each: place for place, each in enumerate(dict.fromkeys(labels))}
    places = np.fromiter(map(place_of.__getitem__, labels), np.int64, len(labels))
    return places, [None if isinstance(each, float) and each != each else each for each in place_of]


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
        places, labels = _places_among_distinct(values.ravel().tolist())
        return Vector(CATEGORY, places.reshape(values.shape), [x if isinstance(x, str) else None for x in labels])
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
