"""Array types, and cutting rows into pieces."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from armfast.support.interruption import checkpoint

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

EPSILON = float(np.finfo(np.float64).eps)
CELLS_IN_CACHE = 100_000  # floats that a processor's second-level cache holds


def as_c_floats(array: np.ndarray) -> Floats:
    """Return what compiled loops take: C-ordered, aligned float64 in the machine's byte order. It may be no copy."""
    floats = np.ascontiguousarray(array, dtype=np.float64)
    return floats if floats.flags.aligned else floats.copy()


def typical(values: Floats, count: int = 16) -> Floats:
    """Return the median of up to `count` values along the first axis: one that an outlier does not move, at no cost."""
    few = values[:: len(values) // count + 1].copy()
    few.sort(axis=0)
    return few[len(few) // 2]


def distinct(places: Indices, count: int) -> tuple[Indices, Indices]:
    """As `np.unique` with the inverse, for places below `count`, and with no sorting."""
    is_present = np.zeros(count, dtype=bool)
    is_present[places] = True
    present, ranks = is_present.nonzero()[0], np.empty(count, dtype=np.int64)
    ranks[present] = np.arange(len(present))
    return present, ranks[places]


def chunks(count: int, size: int) -> Iterator[slice]:
    """Cut `count` items into slices of `size`, which bounds memory and lets Ctrl-C in between compiled calls."""
    size = max(size, 1)
    for start in range(0, count, size):
        checkpoint()
        yield slice(start, min(start + size, count))
