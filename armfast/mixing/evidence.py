"""The scores of all candidates on all splits so far."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armfast.inputs.data import Data
from armfast.support.arrays import Floats, Indices


@dataclass(eq=False)
class Evidence:
    data: Data
    law_starts: Indices  # where each candidate's laws start in `log_likelihood`, and then where they end
    log_likelihood: Floats  # splits × laws of all candidates
    square_error: Floats  # splits × candidates; NaN where one failed
    watched: Floats  # candidates × cells
    cell_rows: Indices
    cell_splits: Indices
    failures: list[str | None]  # the first reason of each candidate
    seconds: Floats

    @staticmethod
    def none_yet(data: Data, law_counts: Sequence[int]) -> "Evidence":
        count, no_cells = len(law_counts), np.zeros(0, dtype=np.int64)
        starts = np.cumsum([0, *law_counts])
        scores = np.zeros((0, starts[-1])), np.zeros((0, count)), np.zeros((count, 0))
        return Evidence(data, starts, *scores, no_cells, no_cells, [None] * count, np.zeros(count))

    @property
    def splits(self) -> int:
        return len(self.square_error)

    def make_room(self, splits: int, cell_rows: Indices, cell_splits: Indices) -> None:
        """Grow to this many splits, which bring these new cells."""
        more = splits - self.splits
        self.log_likelihood = np.concatenate([self.log_likelihood, np.empty((more, self.law_starts[-1]))])
        self.square_error = np.concatenate([self.square_error, np.empty((more, len(self.seconds)))])
        self.watched = np.concatenate([self.watched, np.empty((len(self.seconds), len(cell_rows)))], axis=1)
        self.cell_rows = np.concatenate([self.cell_rows, cell_rows])
        self.cell_splits = np.concatenate([self.cell_splits, cell_splits])

    def watched_errors(self) -> Floats:
        """Return the watched residuals, weighted, in units of the smallest scale."""
        return self.watched * (self.data.root_weight[self.cell_rows] / self.data.smallest_scale)

    def mean_by_row(self, values: Floats) -> Floats:
        """Average one value for each cell over the splits, for each row in `np.unique(cell_rows)`. NaN is skipped."""
        row_of, is_known = np.unique(self.cell_rows, return_inverse=True)[1], np.isfinite(values)
        counts = np.bincount(row_of, is_known)
        return np.bincount(row_of, np.where(is_known, values, 0)) / np.where(counts > 0, counts, np.nan)
