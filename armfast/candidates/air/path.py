"""The record of the models that a search went through."""

from collections.abc import Sequence

import numpy as np

from armfast.support.arrays import Floats, Indices
from armfast.support.records import record


@record
class Path:
    """A greedy search lists each model that it moved to. An exhaustive one lists its best model of each size."""

    terms: Indices  # of each model, with the constant
    criterion: Floats
    best: int  # the place of the chosen model

    @staticmethod
    def of(steps: Sequence[tuple[int, float]], best: int) -> "Path":
        terms, values = zip(*steps, strict=True)
        return Path(np.array(terms, dtype=np.int64), np.array(values, dtype=np.float64), best)

    def __len__(self) -> int:
        return len(self.terms)
