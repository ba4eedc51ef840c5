"""What the passes through the rows add up to."""

from collections.abc import Iterable

import numpy as np

from armfast.mixing.failures import on_all_rows
from armfast.mixing.sequential.average import FitSum
from armfast.mixing.sequential.run import Ending, Progress
from armfast.model.learner import Fit
from armfast.support.arrays import Floats
from armfast.support.records import frozen


@frozen
class Outcome:
    progress: Progress  # of the first order of the rows
    fits: list[Fit | None]  # on all rows; None for a candidate that failed there
    path: tuple[Floats, ...]  # in pieces, of which the last is the step on all rows
    total: FitSum  # equation 2, or the last step alone if the steps were not averaged
    failures: tuple[str | None, ...]

    @staticmethod
    def of(orders: Iterable[tuple[Progress, Ending]]) -> "Outcome":
        """Take the orders one at a time, as each holds a whole path."""
        remaining = iter(orders)
        first, ending = next(remaining)
        path, sums, reasons, count = (*first.path, ending.weights[None]), [first.sums], first.failures, 1
        for count, (progress, other) in enumerate(remaining, 2):
            path = _running_mean(path, (*progress.path, other.weights[None]), count)
            sums.append(progress.sums)
            reasons = tuple(old or new for old, new in zip(reasons, progress.failures, strict=True))
        kept = [j for j, fit in enumerate(ending.fits) if fit]
        total = FitSum.total([FitSum.of_fits(count * path[-1][0], ending.fits), *(s[j] for s in sums for j in kept)])
        return Outcome(first, ending.fits, path, total, tuple(map(_describe, reasons, ending.failures)))


def _running_mean(mean: tuple[Floats, ...], path: tuple[Floats, ...], count: int) -> tuple[Floats, ...]:
    """Groups of unequal size give the orders unequal numbers of steps. Their last steps are matched."""
    old, new = np.concatenate(mean), np.concatenate(path)
    steps = min(len(old), len(new))
    joined = old[-steps:] + (new[-steps:] - old[-steps:]) / count
    return joined[:-1], joined[-1:]


def _describe(on_the_way: str | None, at_the_end: str | None) -> str | None:
    if at_the_end:
        return on_all_rows(at_the_end)
    return on_the_way and f"failed at some steps, and gets no weight there ({on_the_way})."
