"""How one candidate follows the rows: by updating a stream if it has one, and else by fitting again.

A *step* is a fit on all rows before a *stop*, which predicts the rows up to the next stop. `edges` are the stops of
some steps and then the end of the last one's rows, counted from the very first row.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from armfast.inputs.batch import SCORE, TRAIN, Batch
from armfast.inputs.data import Data
from armfast.mixing.cells import Sums
from armfast.mixing.failures import NOT_FINITE, describe
from armfast.mixing.judge import Judge
from armfast.mixing.rules import Rule
from armfast.mixing.scoring import Round
from armfast.mixing.sequential.average import FitSum
from armfast.model.learner import CELLS_PER_BATCH, Fit, Learner, Stream, Updates
from armfast.support.arrays import Floats, Indices, Mask, chunks
from armfast.support.interruption import checkpoint
from armfast.support.records import frozen, record

_WORK_PER_CALL = 200_000_000


@frozen
class Window:
    """The rows at hand. They are all the rows so far, unless every candidate has a stream."""

    data: Data
    first: int  # how many rows came before
    judge: Judge
    floor: float  # the least scale of a law

    def between(self, start: int, stop: int) -> Data:
        return self.data.take(slice(start - self.first, stop - self.first), (self.data.seed + stop) % 2**31)


@frozen
class Steps:
    """What one candidate did on some steps."""

    after: "Track"
    log_likelihood: Floats  # laws × steps; not finite where it failed, or has no residuals to set its scale by
    has_fit: Mask
    weighted_sum: Callable[[Floats], FitSum]  # of the fits
    last_fit: Callable[[], Fit | None]
    failure: str | None = None


@record
class StreamTrack:
    """The normal law needs only sums of squares, so no step goes back over earlier rows."""

    stream: Stream
    error_count: float = 0.0  # of the one-step errors so far
    error_square_sum: float = 0.0

    def most_steps(self, window: Window) -> int:
        size = self.stream.size + 1
        return min(8192, CELLS_PER_BATCH // (8 * size), _WORK_PER_CALL // size**2)

    def follow(self, learner: Learner, rule: Rule, window: Window, edges: Indices) -> Steps:
        start, counts = edges[0], np.diff(edges)
        updates = self._caught_up(window, start).update(window.between(start, edges[-1]), edges[:-1] - start)
        squares = np.add.reduceat(np.append(updates.residuals**2, 0), edges[:-1] - start)
        error_counts = self.error_count + (edges - start)
        error_sums = np.cumsum(np.append(self.error_square_sum, squares))
        own, held_out = Sums(np.ones(1), updates.own_variances), Sums(error_counts[:-1], error_sums[:-1])
        calibration: Any = own if rule.source == "own" else held_out
        scored: Any = Sums(counts, squares)
        values = np.array([law.log_likelihood(scored, law.scale(calibration, window.floor)) for law in rule.laws])
        after = StreamTrack(updates.after, float(error_counts[-1]), float(error_sums[-1]))
        return Steps(after, values, np.ones(len(counts), bool), lambda w: _sum_of(updates, w), updates.last_fit)

    def _caught_up(self, window: Window, stop: int) -> Stream:
        stream, start = self.stream, self.stream.rows
        for part in chunks(stop - start, self.most_steps(window)):
            stream = stream.update(window.between(start + part.start, start + part.stop), np.zeros(0, np.int64)).after
        return stream


def _sum_of(updates: Updates, weights: Floats) -> FitSum:
    mass = float(weights.sum())
    return FitSum(mass, updates.average(weights / mass)) if mass > 0 else FitSum()


@record
class RefitTrack:
    """Each step is a split of the rows, scored as ARM scores one."""

    errors: Floats  # y − ŷ by the fit just before, for each row so far; NaN where there was none

    def most_steps(self, window: Window) -> int:
        return min(32, CELLS_PER_BATCH // (8 * len(window.data)))

    def follow(self, learner: Learner, rule: Rule, window: Window, edges: Indices) -> Steps:
        rows, count = len(window.data), len(edges) - 1
        errors, residuals = np.full(rows, np.nan), np.zeros((rows, count))
        errors[: len(self.errors)] = self.errors
        fits: list[Fit | None] = [None] * count
        failure = None
        for step, (stop, end) in enumerate(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True)):
            checkpoint()
            try:
                fits[step] = _fit_step(learner, rule, window, stop, end, residuals[:, step])
                errors[stop:end] = residuals[stop:end, step]
            except Exception as error:
                failure = failure or describe(error)

        values, has_fit = _score(rule, window, edges, residuals, errors), np.array([fit is not None for fit in fits])
        values[:, ~has_fit] = -np.inf
        after = replace(self, errors=errors[: edges[-1]])
        return Steps(after, values, has_fit, lambda weights: FitSum.of_fits(weights, fits), lambda: fits[-1], failure)


def _fit_step(learner: Learner, rule: Rule, window: Window, stop: int, end: int, residuals: Floats) -> Fit:
    """Fit, and fill in the residuals. The last fit has no next row to show that it works, so it takes its own."""
    trained = learner.fit(window.between(0, stop))
    tested = window.between(stop, end) if end > stop else window.between(max(0, stop - 100), stop)
    errors = tested.y - trained.fit.predict(tested)
    if not np.isfinite(errors).all():
        raise ValueError(NOT_FINITE)
    residuals[stop:end] = errors[: end - stop]
    if rule.source == "own" and trained.own_residuals is not None:
        residuals[:stop] = trained.own_residuals()
    return trained.fit


def _score(rule: Rule, window: Window, edges: Indices, residuals: Floats, errors: Floats) -> Floats:
    row, calibrating = np.arange(len(errors))[:, None], None
    roles = np.where(row < edges[:-1], np.uint8(TRAIN), np.uint8(SCORE) * (row < edges[1:]))
    if rule.source == "holdout":
        calibrating = (roles == TRAIN) & np.isfinite(errors)[:, None]
        residuals = np.where(calibrating, errors[:, None], residuals)
    batch = Batch(0, None, roles, edges[:-1], calibrating)
    values = Round(batch, window.data, window.judge).log_likelihood_of(rule, residuals)
    # Streams leave out the weights' share of the density, which is the same for all candidates.
    return values if window.data.weight is None else values - batch.totals(np.log(window.data.root_weight))[2]


Track = StreamTrack | RefitTrack


def start_track(learner: Learner, rule: Rule, data: Data) -> Track:
    is_by_squares = rule.source != "rice" and not rule.is_local and all(law.needs_only_squares for law in rule.laws)
    stream = learner.stream(data) if is_by_squares else None
    return RefitTrack(np.zeros(0)) if stream is None else StreamTrack(stream)
