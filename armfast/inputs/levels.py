"""The levels of a category, and their codes."""

import re
from typing import Any

import numpy as np

from armfast.inputs.vectors import CATEGORY, Vector
from armfast.support import limits
from armfast.support.arrays import Floats, Indices
from armfast.support.errors import warn

UNKNOWN_CODE = -1.0
_MOST_CODES = 12  # so few whole numbers, kept as text and repeated, are the codes of a category
_LOOKS_LIKE = {
    "dates": r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d.*)?\s*",
    "numbers": r"\s*[-+−]?[$€£]?\s*[-+−]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?\s*[%$€£]?\s*",
}


def level_name(label: Any) -> str:
    """Levels are matched as text, in which 1 and 1.0 must agree."""
    return str(int(label)) if isinstance(label, float | np.floating) and label.is_integer() else str(label)


def find_levels(vector: Vector, label: str) -> tuple[str, ...]:
    """Return the levels that occur: in the order that the dtype declares, or else sorted."""
    present = set(vector.labels_in_use()) - {None}
    if vector.declared_levels is None:
        _refuse_text_that_is_no_category(vector, present, label)
    limits.refuse_above(len(present), limits.LEVELS, f"levels in {label}", "Merge rare levels, or leave it out.")
    ordered = [level for level in vector.declared_levels or sorted(present) if level in present]
    return tuple(dict.fromkeys(map(level_name, ordered)))


def _refuse_text_that_is_no_category(vector: Vector, present: set[str], label: str) -> None:
    values = vector.values
    way_out = "If it really is a category, give it a categorical dtype."
    if len(present) <= min(_MOST_CODES, len(values) // 2) and all(map(str.isdecimal, present)):
        return
    sample = {vector.labels[place] for place in set(values[:: len(values) // 1000 + 1].tolist())} - {None}
    for meaning, pattern in _LOOKS_LIKE.items():
        alike = {value for value in sample if re.fullmatch(pattern, value)}
        if 2 * len(alike) > len(sample):
            raise ValueError(f"{label} holds {meaning} kept as text, such as {min(alike)!r}. Convert it. {way_out}")
    if len(present) >= 10 and len(present) > 0.8 * len(values):
        raise ValueError(
            f"{label} looks like identifiers: it has {len(present):,} different texts in {len(values):,} rows. "
            f"Leave it out, or pass it as groups. {way_out}"
        )


def encode(vector: Vector, levels: tuple[str, ...], label: str, rows: Indices | None = None) -> Floats:
    """Return each row's code, which is the position of its level. A level that is not there gets a warning."""
    category, code_of = vector.as_category(), {name: float(code) for code, name in enumerate(levels)}
    category.refuse_missing(label, rows)
    used = np.bincount(category.values).nonzero()[0]
    names, codes = [level_name(category.labels[place]) for place in used.tolist()], np.empty(len(category.labels))
    codes[used] = [code_of.get(name, UNKNOWN_CODE) for name in names]
    unknown = sorted(name for name in names if name not in code_of)
    if vector.kind != CATEGORY and len(unknown) == len(names):
        raise ValueError(f"{label} held levels such as {levels[0]!r} at fit, but now holds {vector.kind}.")
    if unknown:
        shown = ", ".join(map(repr, unknown[:10])) + (", ..." if len(unknown) > 10 else "")
        warn(f"{label} has levels that fit did not see, which get the average effect: {shown}.")
    return codes[category.values]
