"""Grows and prunes the truncation vector.

The search lowers rows × log(criterion) plus a toll for each component in use.
"""

from itertools import pairwise

import numpy as np

from armfast.candidates.air import proposals
from armfast.candidates.air.catalogue import Catalogue
from armfast.candidates.air.path import Path
from armfast.candidates.air.selection import Selection
from armfast.candidates.air.tolls import Tolls
from armfast.support import limits
from armfast.support.arrays import Floats, Indices

_CYCLES = 8  # of growing and pruning
_SECOND_CHANCE = 0.8  # a component that failed is tried again once the criterion is this share of what it was
_LEAST_GAIN = 1e-6
_SWEEP_LIMIT = 10_000_000_000  # rows × terms in one look at all components


def check_sweep(catalogue: Catalogue, rows: int) -> None:
    """Refuse a search that could not be finished."""
    searched = catalogue.searched
    terms = int(proposals.look_ahead(catalogue, searched, 0 * searched) @ catalogue.widths[searched])
    way_out = "Lower order, pick columns, list the components, or fit on fewer rows."
    limits.refuse_above(terms, _SWEEP_LIMIT // rows, f"candidate terms for {rows:,} rows", way_out)


def search_greedily(selection: Selection) -> Path:
    """Leave the best model found in `selection`."""
    search = _Greedy(selection)
    for _ in range(_CYCLES):
        if not search.grow():
            break
        search.prune()
    return Path.of(search.steps, len(search.steps) - 1)


class _Greedy:
    def __init__(self, selection: Selection) -> None:
        self.selection, self.catalogue = selection, selection.catalogue
        self.counts = selection.truncation()
        self.failed_at = np.empty(len(self.counts))  # the criterion when each component last had nothing to offer
        self.steps = [(selection.size, selection.value)]
        self.tolls = Tolls(self.catalogue)

    def grow(self) -> bool:
        """Add terms while that helps, and return whether it did."""
        selection, start = self.selection, self.selection.size
        self.failed_at[:] = np.inf
        while selection.size < selection.capacity and selection.least_variance < selection.value and self._round():
            pass
        return selection.size > start

    def prune(self) -> None:
        """Put the weakest steps last, and cut the model where it is best."""
        selection, searched = self.selection, self.catalogue.searched
        used, tolls = searched[self.counts[searched] > 0], self.tolls.at(self.counts)
        components, counts = proposals.removals(selection, used, self.counts[used], tolls[used])
        if not len(components):
            return
        ends = self._reorder(components, counts)
        paid = np.append(0, (tolls[components] * (counts == 0))[::-1].cumsum()) * self._toll_factor()
        objective = self._fitness(ends[0] - 1)[ends - ends[0]] + paid
        kept = int(np.argmax(objective <= objective.min() + _LEAST_GAIN))
        self.steps += [(end, selection.values[end - 1]) for end in ends[kept:-1][::-1]]
        selection.factor.rewind(selection.base, int(ends[kept]))
        self.counts = selection.truncation()

    def _round(self) -> bool:
        """Try shortlists of the most promising components, until one of them has a move that helps."""
        selection, size, value = self.selection, self.selection.size, self.selection.value
        tolls = self.tolls.at(self.counts)
        for windows in proposals.shortlists(selection, self._waiting(), self.counts, tolls):
            self._try(*proposals.additions(selection, windows), tolls * self._toll_factor())
            self.failed_at[windows.components[self.counts[windows.components] == windows.starts]] = value
            if selection.size > size:
                return True
        return False

    def _waiting(self) -> Indices:
        selection, catalogue, searched = self.selection, self.catalogue, self.catalogue.searched
        can_grow = (self.counts < catalogue.most) & (catalogue.widths <= selection.capacity - selection.size)
        return searched[(can_grow & (selection.value < _SECOND_CHANCE * self.failed_at))[searched]]

    def _try(self, components: Indices, counts: Indices, tolls: Floats) -> None:
        """Make those of the moves that help. They go in together, as far as they have been succeeding."""
        batch = len(components)
        while len(components):
            made = self._try_together(components[:batch], counts[:batch], tolls)
            if made == min(batch, len(components)):
                components, counts, batch = components[made:], counts[made:], 2 * batch
                continue
            self.failed_at[components[made]] = self.selection.value
            rest = made + np.flatnonzero(components[made:] != components[made])
            components, counts, batch = components[rest], counts[rest], max(made, 1)

    def _try_together(self, components: Indices, counts: Indices, tolls: Floats) -> int:
        """Stop at the first move that the criterion rejects or cuts short, and return how many came before it."""
        selection, catalogue, mark = self.selection, self.catalogue, self.selection.factor.mark()
        owners, positions, edges = catalogue.between(components, _preceding(components, counts, self.counts), counts)
        selection.append(owners, positions)
        fitness = self._fitness(mark.size - 1).tolist()
        for move, (first, last) in enumerate(pairwise(edges.tolist())):
            component = components[move]
            width, toll = int(catalogue.widths[component]), 0 if self.counts[component] else tolls[component]
            end = min(range(first + width, last + 1, width), key=fitness.__getitem__)
            if fitness[end] + toll < fitness[first] - _LEAST_GAIN:
                self.counts[component] += (end - first) // width
                self.steps.append((mark.size + end, selection.values[mark.size + end - 1]))
            else:
                end = first
            if end < last:
                selection.factor.rewind(mark, mark.size + end)
                return move
        return len(components)

    def _reorder(self, components: Indices, counts: Indices) -> Indices:
        """Refit, so that these removals can be made from the end. Return the sizes between them, rising."""
        selection, catalogue, core = self.selection, self.catalogue, self.counts.copy()
        np.minimum.at(core, components, counts)
        owners, positions = selection.components[: selection.size], selection.positions[: selection.size]
        is_core = positions < (core * catalogue.widths)[owners]
        is_core[0] = True
        unmoved = int(is_core.argmin())
        rest = unmoved + np.flatnonzero(is_core[unmoved:])
        before = _preceding(components, counts, self.counts)
        last_owners, last_positions, edges = catalogue.between(components[::-1], counts[::-1], before[::-1])
        selection.replace_from(
            selection.base, unmoved, np.append(owners[rest], last_owners), np.append(positions[rest], last_positions)
        )
        return unmoved + len(rest) + edges

    def _toll_factor(self) -> float:
        """Chance gains in the objective grow as the terms use up the rows."""
        return self.selection.rows / self.selection.spare_rows

    def _fitness(self, start: int) -> Floats:
        return self.selection.rows * np.log(self.selection.scores(start))


def _preceding(components: Indices, counts: Indices, initial: Indices) -> Indices:
    """Return each component's count before each of a sequence of moves."""
    latest: dict[int, int] = {}
    before = initial[components]
    for move, (component, count) in enumerate(zip(components.tolist(), counts.tolist(), strict=True)):
        before[move] = latest.get(component, before[move])
        latest[component] = count
    return before
