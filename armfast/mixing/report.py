"""What ARM's summary shows of each candidate."""

from collections.abc import Sequence

import numpy as np

from armfast.mixing.evidence import Evidence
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
        rows, data = np.unique(evidence.cell_rows), evidence.data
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
    title: str,
    names: Sequence[str],
    weights: Floats,
    mc_error: Floats,
    losses: Losses,
    seconds: Floats,
    failures: Sequence[str | None],
) -> Summary:
    header = ("candidate", "weight", "MC error", "held-out loss", "over best", "its se", "seconds")
    order = np.lexsort((losses.mean, -weights))
    rows = []
    for j in order[:_MOST_SHOWN]:
        loss = _shown(losses.mean[j], ".4g"), _shown(losses.excess[j], "+.2g"), _shown(losses.excess_error[j], ".2g")
        rows.append((names[j], f"{weights[j]:.3f}", _shown(mc_error[j], ".3f"), *loss, f"{seconds[j]:.3g}"))
    notes = [
        "The loss is the mean squared error. A weight is not the probability that a model is true: a loss within two "
        "standard errors of the best could be the best."
    ]
    if len(order) > _MOST_SHOWN:
        rest = order[_MOST_SHOWN:]
        notes.append(f"{len(rest)} more candidates share a weight of {weights[rest].sum():.3f}.")
    notes += [f"{name} {failure}" for name, failure in zip(names, failures, strict=True) if failure]
    return Summary(title, header, rows, notes)


def _shown(value: float, style: str) -> str:
    return format(value, style) if np.isfinite(value) else "-"
