"""The order of a component's tensor products."""

from collections.abc import Iterator
from itertools import islice


def tensor_order(sizes: tuple[int, ...], count: int) -> tuple[tuple[int, ...], ...]:
    """Return the first `count` ways to pick one of each factor's functions 1 to `size`, or all if there are fewer.

    They rise by the sum of the picks. Within one sum, the earlier factor's pick falls: 11, 21, 12, 31, 22, 13, ...
    """
    totals = range(len(sizes), sum(sizes) + 1) if all(sizes) else ()
    return tuple(islice((picks for total in totals for picks in _summing_to(total, sizes)), count))


def _summing_to(total: int, sizes: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if not sizes:
        yield ()
        return
    rest = sizes[1:]
    for first in range(min(sizes[0], total - len(rest)), max(1, total - sum(rest)) - 1, -1):
        for picks in _summing_to(total - first, rest):
            yield (first, *picks)
