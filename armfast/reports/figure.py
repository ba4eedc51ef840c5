"""Lays out panels as one matplotlib figure."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from armfast.reports.panels import LITERAL, Bars, Panel, Profile, shortened

_PANEL_WIDTH, _PANEL_HEIGHT, _LEAST_WIDTH = 3.4, 2.7, 6.8  # inches


def draw_figure(title: str, panels: Sequence[Panel], caption: str) -> Any:
    """Bars get a row each, as their names are long. The other panels fill a grid, and profiles share a scale."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plot needs matplotlib. Install it, or armfast with its `plot` extra.") from error

    wide = [panel for panel in panels if isinstance(panel, Bars)]
    small = [panel for panel in panels if not isinstance(panel, Bars)]
    rows = math.ceil(len(small) / 4)
    columns = math.ceil(len(small) / rows) if small else 1
    heights = [0.7 + 0.25 * panel.shown for panel in wide] + [_PANEL_HEIGHT * max(rows, 1.3)] * bool(small)
    width = max(_LEAST_WIDTH, _PANEL_WIDTH * columns)

    figure = pyplot.figure(figsize=(width, sum(heights) + 0.9), layout="constrained")
    figure.suptitle(shortened(title, int(9 * width)), **LITERAL)
    figure.supxlabel(textwrap.fill(caption, int(15 * width)), fontsize="small", **LITERAL)
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for part, bars in zip(parts, wide, strict=False):
        _draw(bars, part.add_subplot())
    shared = None
    for place, panel in enumerate(small, start=1):
        axes = parts[-1].add_subplot(rows, columns, place, sharey=shared if isinstance(panel, Profile) else None)
        shared = shared or (axes if isinstance(panel, Profile) else None)
        _draw(panel, axes)
    return figure


def _draw(panel: Panel, axes: Any) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    panel.draw(axes)
