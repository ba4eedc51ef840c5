"""Checks of the settings that estimators take. Each returns the clean value, or names the argument in a ValueError."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def is_whole(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def whole_number(value: Any, argument: str, least: int = 0) -> int:
    if not is_whole(value) or value < least:
        raise ValueError(f"{argument} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def number_between(
    value: Any, argument: str, low: float = 0.0, high: float = math.inf, *, closed: bool = False
) -> float:
    """The bounds are excluded, except `low` if `closed`."""
    is_number = isinstance(value, (float, int, Real)) and not isinstance(value, bool)  # Real alone is slow
    if not (is_number and (low < value < high or (closed and value == low))):
        wanted = f"{'at least' if closed else 'above'} {low:g}" + (f" and below {high:g}" if high < math.inf else "")
        raise ValueError(f"{argument} must be a finite number {wanted}, not {value!r}.")
    return float(value)


def one_of(value: Any, argument: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{argument} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def flag(value: Any, argument: str) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise ValueError(f"{argument} must be True or False, not {value!r}.")
    return bool(value)


def seed_from(random_state: Any) -> int:
    """Return a seed below 2^63 from a whole number, a NumPy generator, or None for a fresh one."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    return whole_number(random_state, "random_state") % 2**63


def require_rows(rows: int, needed: int, who: str) -> None:
    if rows < needed:
        raise ValueError(f"{who} needs at least {needed} rows, but got {rows} sample{'s' * (rows != 1)}.")
