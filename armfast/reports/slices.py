"""Views of a fitted function along one or two columns, with the others held at typical values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from armfast.inputs.schema import Schema
from armfast.inputs.vectors import DATE
from armfast.reports.panels import Profile, Scale, Surface
from armfast.support.arrays import Floats

MOST_PANELS = 12
_MOST_POINTS = 2000

OfPoints = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Band:
    name: str
    bounds: Callable[[Floats, Floats], Floats]  # rows × 2, from the points and the fitted values

    @staticmethod
    def of_standard_errors(errors: OfPoints) -> "Band":
        return Band("95% confidence interval", lambda x, y: y[:, None] + errors(x)[:, None] * [-1.96, 1.96])


@dataclass(frozen=True)
class Slices:
    """Rows `x` with their `residuals`, if given, are drawn as partial residuals about each profile."""

    schema: Schema
    x: Floats | None = None
    residuals: Floats | None = None

    def profiles(self, values: OfPoints, columns: Iterable[int], band: Band | None) -> tuple[list[Profile], str]:
        """Return panels of the columns along which the function moves most, and a caption."""
        varying = [column for column in columns if self.schema.low[column] < self.schema.high[column]] or [0]
        shown = varying
        if len(varying) > MOST_PANELS:
            shown = sorted(sorted(varying, key=lambda j: -np.ptp(values(self._along(j, 7))))[:MOST_PANELS])
        which = f"the {len(shown)} steepest of {len(varying)} columns" if shown != varying else "each column"
        caption = f"The fit along {which}, with the others at their medians." if len(varying) > 1 else ""
        return [self.profile(values, column, "y", band) for column in shown], self.captioned(caption, band)

    def captioned(self, caption: str, band: Band | None) -> str:
        if band is not None:
            caption += f" Band: {band.name}."
        if self.x is not None:
            caption += " Points: partial residuals."
        return caption.lstrip()

    def profile(self, values: OfPoints, column: int, y_name: str, band: Band | None) -> Profile:
        x = self._along(column, 200)
        y, points = values(x), None
        if self.x is not None and self.residuals is not None:
            sample = slice(None, None, len(self.x) // _MOST_POINTS + 1)
            places = self.x[sample, column]
            points = places, values(self._at({column: places})) + self.residuals[sample]
        bounds = None if band is None else band.bounds(x, y)
        return Profile(self._scale(column), x[:, column], y, y_name, bounds, points)

    def surface(self, values: OfPoints, first: int, second: int) -> Surface:
        grids = self._grid(first, 60), self._grid(second, 60)
        across, up = np.meshgrid(*grids, indexing="ij")
        heights = values(self._at({first: across.ravel(), second: up.ravel()})).reshape(across.shape)
        return Surface((self._scale(first), self._scale(second)), grids, heights)

    def _scale(self, column: int) -> Scale:
        return Scale(self.schema.name(column), self.schema.levels[column], self.schema.kinds[column] == DATE)

    def _grid(self, column: int, count: int) -> Floats:
        return np.linspace(self.schema.low[column], self.schema.high[column], len(self.schema.levels[column]) or count)

    def _along(self, column: int, count: int) -> Floats:
        return self._at({column: self._grid(column, count)})

    def _at(self, moved: dict[int, Floats]) -> Floats:
        places = np.column_stack(list(moved.values()))
        x = np.tile(self.schema.middle, (len(places), 1))
        x[:, list(moved)] = places
        return x
