"""The scores of some candidates on some splits. They are all that comes back from a worker."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armfast.support.arrays import Floats, Mask


@dataclass
class Scores:
    log_likelihood: Floats  # laws of all candidates × splits; −inf where one gets no weight
    square_error: Floats  # candidates × splits: the weighted mean over the test rows; NaN where one failed
    watched: Floats  # candidates × cells
    failures: list[str | None]  # the first reason of each candidate
    seconds: float = 0.0

    @staticmethod
    def of_candidates(parts: Sequence["Scores"]) -> "Scores":
        """Join the scores of several candidates on the same splits."""
        if len(parts) == 1:
            return parts[0]
        return Scores(*_matrices(parts, 0), [failure for part in parts for failure in part.failures])

    @staticmethod
    def of_batches(parts: Sequence["Scores"]) -> "Scores":
        """Join the scores of the same candidates on several batches."""
        if len(parts) == 1:
            return parts[0]
        reasons = zip(*(part.failures for part in parts), strict=True)
        return Scores(*_matrices(parts, 1), [next(filter(None, each), None) for each in reasons])

    def in_order(self, places: list[int], law_counts: list[int]) -> "Scores":
        """Return them sorted by each candidate's place, at which `law_counts` has its number of laws."""
        if places == sorted(places):
            return self
        order, laws = np.argsort(places), np.repeat(places, np.take(law_counts, places)).argsort(kind="stable")
        failures = [self.failures[j] for j in order]
        return Scores(self.log_likelihood[laws], self.square_error[order], self.watched[order], failures)

    def replace_split(self, j: int, split: int, is_its_cell: Mask, alone: "Scores") -> None:
        """Take the jth candidate's score on one split from a fit of it alone. Each here has as many laws as it."""
        laws = len(alone.log_likelihood)
        self.log_likelihood[j * laws : (j + 1) * laws, split] = alone.log_likelihood[:, 0]
        self.square_error[j, split], self.watched[j, is_its_cell] = alone.square_error[0, 0], alone.watched[0]
        self.failures[j] = self.failures[j] or alone.failures[0]


def _matrices(parts: Sequence[Scores], axis: int) -> tuple[Floats, Floats, Floats]:
    logs, errors, watched = zip(
        *((part.log_likelihood, part.square_error, part.watched) for part in parts), strict=True
    )
    return np.concatenate(logs, axis), np.concatenate(errors, axis), np.concatenate(watched, axis)
