"""What a mixer's summary shows of each candidate."""

from collections.abc import Sequence

import numpy as np

from armfast.mixing.evidence import Evidence
from armfast.mixing.mixture import Mixture
from armfast.reports.summary import Summary
from armfast.support.arrays import Floats
from armfast.support.records import record

_MOST_SHOWN = 40


@record
class Losses:
    """Held-out mean squared errors. They are NaN for a candidate that failed on every split."""

    mean: Floats
    excess: Floats  # over the best candidate's, on the splits where neither failed
    excess_error: Floats  # the sampling error of that, from the rows

    @staticmethod
    def of(evidence: Evidence) -> "Losses":
        mean = _mean_where_finite(evidence.square_error)
        best = int(np.argmin(np.nan_to_num(mean, nan=np.inf)))
        excess = _mean_where_finite(evidence.square_error - evidence.square_error[:, [best]])
        rows, data = evidence.watched_rows, evidence.data
        clusters = np.arange(len(rows)) if data.groups is None else np.unique(data.groups[rows], return_inverse=True)[1]
        with np.errstate(all="ignore"):
            squares = np.square(evidence.watched_errors())
            errors = [_error_of_mean(evidence.mean_by_row(each - squares[best]), clusters) for each in squares]
            return Losses(mean, excess, np.array(errors) * data.smallest_scale**2)


def _mean_where_finite(values: Floats) -> Floats:
    is_finite = np.isfinite(values)
    counts = is_finite.sum(axis=0)
    return np.where(is_finite, values, 0).sum(axis=0) / np.where(counts > 0, counts, np.nan)


def _error_of_mean(values: Floats, clusters: np.ndarray) -> float:
    is_known = np.isfinite(values)
    if is_known.sum() < 2:
        return np.nan
    sums = np.bincount(clusters[is_known], values[is_known] - values[is_known].mean())
    return float(np.sqrt(sums @ sums * len(sums) / np.float64(len(sums) - 1)) / is_known.sum())


def summarise(
    title: str, mixture: Mixture, mc_error: Floats, losses: Losses, seconds: Floats, failures: Sequence[str | None]
) -> Summary:
    columns = {
        "weight": (mixture.weights, ".3f"),
        "MC error": (mc_error, ".3f"),
        "held-out loss": (losses.mean, ".4g"),
        "over best": (losses.excess, "+.2g"),
        "its se": (losses.excess_error, ".2g"),
        "seconds": (seconds, ".3g"),
    }
    note = (
        "The loss is the mean squared error. A weight is not the probability that a model is true: a loss within two "
        "standard errors of the best could be the best."
    )
    return tabulate(title, mixture, columns, losses.mean, note, failures)


def tabulate(
    title: str,
    mixture: Mixture,
    columns: dict[str, tuple[Floats, str]],
    losses: Floats,
    note: str,
    failures: Sequence[str | None],
) -> Summary:
    """List the heaviest candidates, and among equals those of least loss. A column is its values and their format."""
    order, names, notes = np.lexsort((losses, -mixture.weights)), mixture.names, [note]
    rows = [(names[j], *(_shown(values[j], style) for values, style in columns.values())) for j in order[:_MOST_SHOWN]]
    if len(rest := order[_MOST_SHOWN:]):
        notes.append(f"{len(rest)} more candidates share a weight of {mixture.weights[rest].sum():.3f}.")
    notes += [f"{name} {failure}" for name, failure in zip(names, failures, strict=True) if failure]
    return Summary(title, ("candidate", *columns), rows, notes)


def _shown(value: float, style: str) -> str:
    return format(value, style) if np.isfinite(value) else "-"
