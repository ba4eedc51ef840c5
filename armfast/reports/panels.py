"""The kinds of panel in a figure. Each holds plain data, and draws itself on matplotlib's axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from armfast.support.arrays import Floats

_INK, _POINTS, _MARK = "#1f5fa8", "#555555", "#c8501e"
_MOST_BARS, _MOST_LEVEL_TICKS, _LONGEST_NAME = 15, 20, 40
# A dollar sign or an underscore in a user's name is not markup.
LITERAL = {"parse_math": False, "usetex": False}


def shortened(name: str, longest: int = _LONGEST_NAME) -> str:
    """Cut from the middle, as names often differ only at the end."""
    name = "".join(character if character.isprintable() else " " for character in name)
    return name if len(name) <= longest else f"{name[: longest // 2]}…{name[1 - longest // 2 :]}"


@dataclass(frozen=True)
class Scale:
    """What the numbers along one side of a panel stand for."""

    name: str
    levels: Sequence[str] = ()
    is_date: bool = False

    def place(self, values: Floats) -> np.ndarray:
        return (values * 1e3).astype("datetime64[ms]") if self.is_date else values

    def label(self, axis: Any) -> None:
        axis.set_label_text(shortened(self.name), **LITERAL)
        if self.is_date:
            from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

            axis.set_major_locator(AutoDateLocator(minticks=2, maxticks=6))
            axis.set_major_formatter(ConciseDateFormatter(axis.get_major_locator()))
        if self.levels:
            codes = range(0, len(self.levels), -(-len(self.levels) // _MOST_LEVEL_TICKS))
            names = [shortened(self.levels[code], 16) for code in codes]
            is_crowded = axis.axis_name == "x" and len(names) * max(map(len, names)) > 32
            axis.set_ticks(codes, names, rotation=90 if is_crowded else 0, **LITERAL)


@dataclass(frozen=True)
class Profile:
    """A function of one column."""

    scale: Scale
    x: Floats
    values: Floats
    y_name: str
    band: Floats | None = None  # rows × 2
    points: tuple[Floats, Floats] | None = None

    def draw(self, axes: Any) -> None:
        x = self.scale.place(self.x)
        if self.points is not None:
            opacity = min(0.6, 8 / np.sqrt(len(self.points[0])))
            axes.scatter(self.scale.place(self.points[0]), self.points[1], 8, _POINTS, alpha=opacity, linewidths=0)
        if self.band is not None and self.scale.levels:
            axes.vlines(x, *self.band.T, color=_INK, alpha=0.25, linewidth=min(10, 100 / len(x)))
        elif self.band is not None:
            axes.fill_between(x, *self.band.T, color=_INK, alpha=0.2, linewidth=0)
        axes.plot(x, self.values, "o" if self.scale.levels else "-", color=_INK)
        if self.scale.levels:
            axes.set_xlim(-0.5, len(x) - 0.5)
        self.scale.label(axes.xaxis)
        axes.set_ylabel(self.y_name)


@dataclass(frozen=True)
class Surface:
    """A centred function of two columns."""

    scales: tuple[Scale, Scale]
    grids: tuple[Floats, Floats]
    values: Floats  # first grid × second grid

    def draw(self, axes: Any) -> None:
        reach = float(np.abs(self.values).max()) or 1.0
        places = [scale.place(grid) for scale, grid in zip(self.scales, self.grids, strict=True)]
        mesh = axes.pcolormesh(*places, self.values.T, cmap="RdBu_r", vmin=-reach, vmax=reach, rasterized=True)
        axes.figure.colorbar(mesh, ax=axes, aspect=30, pad=0.02)
        axes.set_title("interaction", fontsize="small", loc="right", pad=2)
        self.scales[0].label(axes.xaxis)
        self.scales[1].label(axes.yaxis)


@dataclass(frozen=True)
class Bars:
    """Named values, in the given order. Of a long list, only the first are shown."""

    value_name: str
    names: Sequence[str]
    values: Floats
    errors: Floats | None = None

    @property
    def shown(self) -> int:
        return min(len(self.names), _MOST_BARS)

    def draw(self, axes: Any) -> None:
        shown = self.shown
        errors = None if self.errors is None else self.errors[:shown]
        axes.barh(range(shown), self.values[:shown], 0.7, xerr=errors, color=_INK, alpha=0.75, capsize=2)
        axes.set_yticks(range(shown), [shortened(name) for name in self.names[:shown]], **LITERAL)
        axes.invert_yaxis()
        hidden = f" (the first {shown} of {len(self.names):,})" * (shown < len(self.names))
        axes.set_xlabel(self.value_name + hidden)


@dataclass(frozen=True)
class SearchPath:
    """A criterion at each step of a search."""

    criterion_name: str
    terms: np.ndarray
    criterion: Floats
    chosen: int

    def draw(self, axes: Any) -> None:
        axes.plot(self.terms, self.criterion, ".-", color=_INK)
        axes.plot(self.terms[self.chosen], self.criterion[self.chosen], "o", color=_MARK, label="chosen")
        if 0 < 10 * self.criterion.min() < self.criterion.max():
            axes.set_yscale("log")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set(xlabel="terms", ylabel=self.criterion_name)
        axes.legend(frameon=False)


Panel = Profile | Surface | Bars | SearchPath
