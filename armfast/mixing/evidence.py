"""The scores of all candidates on all splits so far."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from armfast.inputs.data import Data
from armfast.mixing.scores import Scores
from armfast.support.arrays import Floats, Indices
from armfast.support.caching import cached
from armfast.support.records import frozen

BatchFacts = tuple[Indices, Indices, Floats]  # the row and split of each watched cell, and the test counts


@frozen
class Evidence:
    data: Data
    law_starts: Indices  # where each candidate's laws start in `log_likelihood`, and then where they end
    failures: list[str | None]  # the first reason of each candidate
    log_likelihood: Floats  # splits × laws of all candidates
    square_error: Floats  # splits × candidates; NaN where one failed
    watched: Floats  # candidates × cells
    cell_rows: Indices
    cell_splits: Indices
    test_counts: Floats  # of each split

    @staticmethod
    def of(data: Data, scores: Scores, law_counts: list[int], batches: Sequence[BatchFacts]) -> "Evidence":
        """`batches` are in the order of their splits."""
        facts = batches[0] if len(batches) == 1 else map(np.concatenate, zip(*batches, strict=True))
        matrices = scores.log_likelihood.T, scores.square_error.T, scores.watched
        return Evidence(data, np.array([0, *accumulate(law_counts)]), scores.failures, *matrices, *facts)

    @property
    def splits(self) -> int:
        return len(self.square_error)

    @property
    def law_counts(self) -> Indices:
        return self.law_starts[1:] - self.law_starts[:-1]

    def by_error_alone(self) -> "Evidence":
        """Return the evidence of a normal law at each candidate's held-out scale, up to a constant for each split."""
        variances = np.maximum(self.square_error, self.data.smallest_scale**2)
        logs = np.fmax(-0.5 * self.test_counts[:, None] * np.log(variances), -np.inf)
        return replace(self, log_likelihood=logs.repeat(self.law_counts, axis=1))

    def watched_errors(self) -> Floats:
        """Return the watched residuals, weighted, in units of the smallest scale."""
        return self.watched * (self.data.root_weight[self.cell_rows] / self.data.smallest_scale)

    @cached
    def watched_rows(self) -> Indices:
        return np.flatnonzero(np.bincount(self.cell_rows))

    def mean_by_row(self, values: Floats) -> Floats:
        """Average one value for each cell over the splits, for each of the `watched_rows`. NaN is skipped."""
        is_known = np.isfinite(values)
        counts = np.bincount(self.cell_rows, is_known)[self.watched_rows]
        totals = np.bincount(self.cell_rows, np.where(is_known, values, 0))[self.watched_rows]
        return totals / np.where(counts > 0, counts, np.nan)
