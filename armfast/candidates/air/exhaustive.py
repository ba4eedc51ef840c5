"""Tries every truncation vector, depth first, so that each costs one update of the QR factors."""

import math

import numpy as np

from armfast.candidates.air.catalogue import Catalogue
from armfast.candidates.air.path import Path
from armfast.candidates.air.selection import Selection
from armfast.support import limits
from armfast.support.arrays import Indices

_GRID_LIMIT = 2_000_000
_WORK_LIMIT = 200_000_000_000  # vectors × rows × terms: a few minutes
_TIE = 1 - 1e-10  # a larger model must beat a smaller one by more than rounding error


def check_grid(catalogue: Catalogue, rows: int, terms: int) -> None:
    """Refuse a grid that could not be finished."""
    way_out = 'Lower max_truncation, fix or drop components, or use search="greedy".'
    vectors = math.prod((catalogue.most[catalogue.searched][:100] + 1).tolist())
    limits.refuse_above(vectors, _GRID_LIMIT, "truncation vectors for an exhaustive search", way_out)
    limit = _WORK_LIMIT // (rows * min(terms, rows))
    limits.refuse_above(vectors, max(limit, terms), f"truncation vectors for {rows:,} rows", way_out)


def search_exhaustively(selection: Selection) -> Path:
    """Leave the best model in `selection`."""
    return _Grid(selection).search()


class _Grid:
    def __init__(self, selection: Selection) -> None:
        self.selection, self.catalogue = selection, selection.catalogue
        # The longest component is innermost, where all its steps are appended at once.
        searched = self.catalogue.searched
        self.order = searched[np.argsort(self.catalogue.most[searched], kind="stable")]
        self.counts = np.zeros(len(self.order), dtype=np.int64)
        # The best model of each size.
        self.scores, self.values = np.full((2, selection.capacity + 1), np.inf)
        self.vectors = np.zeros((selection.capacity + 1, len(self.order)), dtype=np.int64)

    def search(self) -> Path:
        self._descend(0)
        sizes = np.flatnonzero(self.scores < np.inf)
        best = int(np.argmax(_TIE * self.scores[sizes] <= self.scores.min()))
        self._move_to(self.vectors[sizes[best]])
        return Path(sizes, self.values[sizes], best)

    def _descend(self, level: int) -> None:
        selection, component = self.selection, self.order[level]
        width = int(self.catalogue.widths[component])
        steps = min(int(self.catalogue.most[component]), (selection.capacity - selection.size) // width)
        if level == len(self.order) - 1:
            self._scan(component, steps, width)
            return
        for count in range(steps + 1):
            if count:
                selection.append(np.full(width, component), np.arange((count - 1) * width, count * width))
                if selection.scores(selection.size - 1)[0] == np.inf:
                    break  # more terms only raise the leverages
            self.counts[level], mark = count, selection.factor.mark()
            self._descend(level + 1)
            selection.factor.rewind(mark, mark.size)

    def _scan(self, component: int, steps: int, width: int) -> None:
        selection, start = self.selection, self.selection.size
        if steps:
            selection.append(np.full(steps * width, component), np.arange(steps * width))
        scores = selection.scores(start - 1)[::width]
        better = np.flatnonzero(scores < _TIE * self.scores[start : selection.size + 1 : width])
        if len(better):
            sizes = start + width * better
            self.scores[sizes], self.values[sizes] = scores[better], selection.values[sizes - 1]
            self.vectors[sizes] = self.counts
            self.vectors[sizes, -1] = better

    def _move_to(self, vector: Indices) -> None:
        selection, base = self.selection, self.selection.base
        components, positions, _ = self.catalogue.between(self.order, 0 * vector, vector)
        held = selection.components[base.size : selection.size][: len(components)]
        shared = int(np.append(held != components[: len(held)], True).argmax())
        selection.replace_from(base, base.size + shared, components[shared:], positions[shared:])
