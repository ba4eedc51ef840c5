"""Writes the 8-byte little-endian words that `src/evaluator/reader.c` reads."""

from collections.abc import Callable
from functools import cache
from struct import Struct

import numpy as np
from numpy.typing import ArrayLike

_INTEGER, _REAL = np.dtype("<i8"), np.dtype("<f8")


@cache
def _packer(count: int, code: str) -> Callable[..., bytes]:
    return Struct(f"<{count}{code}").pack


class Words:
    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def __bytes__(self) -> bytes:
        return b"".join(self._parts)

    def integer(self, *values: int) -> None:
        self._parts.append(_packer(len(values), "q")(*values))

    def real(self, *values: float) -> None:
        self._parts.append(_packer(len(values), "d")(*values))

    def integers(self, values: ArrayLike) -> None:
        self._array(np.asarray(values, _INTEGER))

    def reals(self, values: ArrayLike) -> None:
        self._array(np.asarray(values, _REAL))

    def text(self, value: str) -> None:
        encoded = value.encode(errors="replace")
        self.integer(len(encoded))
        self._parts.append(encoded + bytes(-len(encoded) % 8))

    def copy(self, written: bytes) -> None:
        self._parts.append(written)

    def _array(self, values: np.ndarray) -> None:
        self._parts += values.size.to_bytes(8, "little"), values.tobytes()
