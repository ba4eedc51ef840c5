"""Grows and prunes the truncation vector.

The search lowers rows × log(criterion) plus a toll for each component in use. Without the toll, about one idle
component in six would lower the criterion by chance.
"""

import numpy as np

from armfast.candidates.air import proposals
from armfast.candidates.air.catalogue import Catalogue
from armfast.candidates.air.path import Path
from armfast.candidates.air.selection import Selection
from armfast.support import limits
from armfast.support.arrays import Floats, Indices

_CYCLES = 8  # of growing and pruning
_PATIENCE = 2  # shortlists without a move, after which the remaining components count as idle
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
    search.grow()
    for _ in range(_CYCLES):
        search.prune()
        if not search.grow():
            break
    return Path.of(search.steps, len(search.steps) - 1)


class _Greedy:
    def __init__(self, selection: Selection) -> None:
        self.selection, self.catalogue = selection, selection.catalogue
        self.counts = selection.truncation()
        self.steps = [(selection.size, selection.value)]
        # The best of m idle components gains about 2 log m by chance. Each order competes within itself.
        orders = self.catalogue.orders
        rivals = np.bincount(orders[self.catalogue.searched], minlength=orders.max() + 1)
        self.tolls = 2 * np.log(np.maximum(rivals, 1))[orders]

    def grow(self) -> bool:
        """Add terms while that helps, and return whether it did."""
        selection, start = self.selection, self.selection.size
        self.failed_at = np.full(len(self.counts), np.inf)
        while selection.size < selection.capacity and selection.least_variance < selection.value and self._round():
            pass
        return selection.size > start

    def prune(self) -> bool:
        """Put the weakest steps last, and cut the model where it is best. Return whether any were cut."""
        selection, catalogue = self.selection, self.catalogue
        used = catalogue.searched[self.counts[catalogue.searched] > 0]
        if not len(used):
            return False
        components, counts = proposals.removals(selection, used, self.counts[used], self.tolls[used])
        if not len(components):
            return False
        core, before = self.counts.copy(), _preceding(components, counts, self.counts)
        np.minimum.at(core, components, counts)
        ends = self._reorder(core, components[::-1], counts[::-1], before[::-1])
        tolls = np.append(0, (self.tolls[components] * (counts == 0))[::-1].cumsum())
        objective = self._fitness(ends[0] - 1)[ends - ends[0]] + tolls
        kept = int(np.argmax(objective <= objective.min() + _LEAST_GAIN))
        self.steps += [(end, selection.values[end - 1]) for end in ends[kept:-1][::-1]]
        selection.factor.rewind(selection.base, int(ends[kept]))
        self.counts = selection.truncation()
        return kept < len(components)

    def _round(self) -> bool:
        """Try shortlists of the most promising components, until one of them has a move that helps."""
        selection, catalogue = self.selection, self.catalogue
        waiting = catalogue.searched
        waiting = waiting[
            (self.counts[waiting] < catalogue.most[waiting])
            & (catalogue.widths[waiting] <= selection.capacity - selection.size)
            & (selection.value < _SECOND_CHANCE * self.failed_at[waiting])
        ]
        starts = self.counts[waiting]
        stops, tolls = proposals.look_ahead(catalogue, waiting, starts), self.tolls[waiting] * (starts == 0)
        lengths, queue = (stops - starts) * catalogue.widths[waiting], np.arange(len(waiting))
        if lengths.sum() > proposals.SHORTLIST_TERMS:
            queue = np.argsort(-proposals.screen(selection, waiting, starts, stops, tolls), kind="stable")
        tries = 0
        while len(queue):
            count = 1 + lengths[queue].cumsum().searchsorted(proposals.SHORTLIST_TERMS)
            listed, queue, size = queue[:count], queue[count:], selection.size
            value = selection.value
            self._try(*proposals.additions(selection, waiting[listed], starts[listed], stops[listed], tolls[listed]))
            idle = waiting[listed][self.counts[waiting[listed]] == starts[listed]]
            self.failed_at[idle] = value
            if selection.size > size:
                return True
            if (tries := tries + 1) >= _PATIENCE:
                queue = queue[starts[queue] > 0]
        return False

    def _try(self, components: Indices, counts: Indices) -> None:
        """Make those of the moves that help. They go in together, until one fails."""
        batch = len(components)
        while len(components):
            judged = self._try_together(components[:batch], counts[:batch])
            last, components, counts = judged - 1, components[judged:], counts[judged:]
            if self.has_failed >= 0:
                others = components != self.has_failed
                components, counts = components[others], counts[others]
            batch = max(1, last) if self.has_failed >= 0 else 2 * batch

    def _try_together(self, components: Indices, counts: Indices) -> int:
        selection, catalogue = self.selection, self.catalogue
        mark = selection.factor.mark()
        owners, positions, edges = catalogue.between(components, _preceding(components, counts, self.counts), counts)
        selection.append(owners, positions)
        fitness = self._fitness(mark.size - 1).tolist()
        self.has_failed = -1
        moves = zip(components.tolist(), edges[:-1].tolist(), edges[1:].tolist(), strict=True)
        for move, (component, first, last) in enumerate(moves):
            width, toll = int(catalogue.widths[component]), 0 if self.counts[component] else self.tolls[component]
            end = min(range(first + width, last + 1, width), key=fitness.__getitem__)
            if fitness[end] + toll < fitness[first] - _LEAST_GAIN:
                self.counts[component] += (end - first) // width
                self.steps.append((mark.size + end, selection.values[mark.size + end - 1]))
            else:
                end = first
            if end < last:
                selection.factor.rewind(mark, mark.size + end)
                self.failed_at[component], self.has_failed = selection.value, component
                return move + 1
        return len(components)

    def _reorder(self, core: Indices, components: Indices, starts: Indices, stops: Indices) -> Indices:
        """Refit with the terms of `core` first and then the given moves. Return the size before and after each."""
        selection, catalogue = self.selection, self.catalogue
        owners, positions = selection.components[: selection.size], selection.positions[: selection.size]
        is_core = positions < (core * catalogue.widths)[owners]
        is_core[0] = True
        unmoved = int(is_core.argmin())
        rest = unmoved + np.flatnonzero(is_core[unmoved:])
        last_owners, last_positions, edges = catalogue.between(components, starts, stops)
        selection.replace_from(
            selection.base, unmoved, np.append(owners[rest], last_owners), np.append(positions[rest], last_positions)
        )
        return unmoved + len(rest) + edges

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
