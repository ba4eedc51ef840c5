"""Error laws. Each takes a scale from calibration residuals, and gives the log-likelihood of held-out ones."""

import math
from typing import Any, ClassVar

import numpy as np

from armfast._native import density
from armfast.inputs.arguments import number_between
from armfast.mixing.cells import Cells
from armfast.support.arrays import Floats
from armfast.support.records import record


class Law:
    """Every method answers for all the splits of its cells at once. Densities keep their normalising constants."""

    needs_only_squares: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def scale(self, cells: Cells, floor: float) -> Floats:
        """Return scales of at least `floor`."""
        return np.maximum(np.sqrt(cells.square_sum / cells.count), floor)

    def log_likelihood(self, cells: Cells, scale: Floats) -> Floats:
        """Of the weighted residuals."""
        return self._standard_log_likelihood(cells, 1 / scale) - cells.count * np.log(scale)

    def _standard_log_likelihood(self, cells: Cells, inverse_scale: Floats) -> Floats:
        raise NotImplementedError


class Normal(Law):
    needs_only_squares = True

    def log_likelihood(self, cells: Cells, scale: Floats) -> Floats:
        variance = scale * scale
        return -0.5 * (cells.square_sum / variance + cells.count * np.log(2 * math.pi * variance))


class Laplace(Law):
    def scale(self, cells: Cells, floor: float) -> Floats:
        return np.maximum(cells.total(density.Summand.ABSOLUTE, 1 / cells.count), floor)

    def _standard_log_likelihood(self, cells: Cells, inverse_scale: Floats) -> Floats:
        return -cells.total(density.Summand.ABSOLUTE, inverse_scale) - cells.count * math.log(2)


@record
class StudentT(Law):
    """Student's t law with `df` degrees of freedom, for errors with heavy tails."""

    df: float

    def __post_init__(self) -> None:
        number_between(self.df, "df")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StudentT) and self.df == other.df

    def __hash__(self) -> int:
        return hash(self.df)

    @property
    def name(self) -> str:
        return f"t({self.df:g})"

    def scale(self, cells: Cells, floor: float) -> Floats:
        """Solve mean(u) = 1/(df + 1) for the log scale, by Newton's steps within a bracket.

        Here u = z²/(df + z²). The root mean square is never below the root.
        """
        high = np.log(super().scale(cells, floor))
        low, log_scale = np.full_like(high, math.log(floor)), high.copy()
        is_open = np.isfinite(high)
        for _ in range(100):
            inverse = np.exp(-log_scale) / math.sqrt(self.df)
            excess = cells.total(density.Summand.SQUARE_SHARE, inverse) - cells.count / (self.df + 1)
            step = excess / (2 * cells.total(density.Summand.SQUARE_SHARE_SLOPE, inverse))
            low, high = np.where(excess > 0, log_scale, low), np.where(excess > 0, high, log_scale)
            is_inside = (low <= log_scale + step) & (log_scale + step <= high)
            step = np.where(is_inside, step, (low + high) / 2 - log_scale)
            log_scale[is_open] += step[is_open]
            is_open &= np.abs(step) > np.where(is_inside, 1e-7, 1e-13)
            if not is_open.any():
                break
        return np.exp(log_scale)

    def _standard_log_likelihood(self, cells: Cells, inverse_scale: Floats) -> Floats:
        df = self.df
        logs = cells.total(density.Summand.LOG_ONE_PLUS_SQUARE, inverse_scale / math.sqrt(df))
        return cells.count * log_peak_of_t(df) - (df + 1) / 2 * logs


def log_peak_of_t(df: float) -> float:
    """Return the log density of Student's t at 0."""
    return math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - math.log(df * math.pi) / 2


class GivenLaw(Law):
    """Any object with `logpdf` and `std`, stretched until its standard deviation is the residuals' root mean square."""

    def __init__(self, law: Any) -> None:
        self._law, self._std = law, float(law.std() if callable(law.std) else law.std)
        if not 0 < self._std < math.inf:
            raise ValueError(f"errors has a law whose std is {self._std}. Use StudentT for a law without a variance.")

    @property
    def name(self) -> str:
        return str(getattr(getattr(self._law, "dist", None), "name", type(self._law).__name__))

    def scale(self, cells: Cells, floor: float) -> Floats:
        return super().scale(cells, floor) / self._std

    def _standard_log_likelihood(self, cells: Cells, inverse_scale: Floats) -> Floats:
        residuals, splits = cells.flattened()
        densities = self._law.logpdf(residuals * inverse_scale[splits])
        return np.bincount(splits, densities, minlength=len(cells.count)).astype(float)


_NAMED = {"normal": Normal(), "laplace": Laplace()}


def read_laws(errors: Any) -> tuple[Law, ...]:
    """Read the `errors` argument: one law, or several."""
    if isinstance(errors, tuple | list) and errors:
        return tuple(map(_read_law, errors))
    return (_read_law(errors),)


def _read_law(law: Any) -> Law:
    if isinstance(law, Law):
        return law
    if isinstance(law, str) and law in _NAMED:
        return _NAMED[law]
    if hasattr(law, "logpdf") and hasattr(law, "std") and not getattr(law, "shapes", None):
        return GivenLaw(law)
    raise ValueError(
        f'errors must be "normal", "laplace", StudentT(df), a frozen scipy.stats law, or a tuple of them, not {law!r}.'
    )
