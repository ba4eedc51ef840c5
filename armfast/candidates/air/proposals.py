"""Cheap guesses, from sums of squares alone, at the moves that the criterion will accept."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from armfast._native import stepwise
from armfast.candidates.air.catalogue import Catalogue
from armfast.candidates.air.selection import Selection
from armfast.support.arrays import Floats, Indices, chunks
from armfast.support.products import dot, gram, product

_SHORTLIST_TERMS = 128
_PATIENCE = 2  # shortlists in a row, after which the components not yet in the model count as idle
_TERMS_PER_PASS = 1_000
_RIDGE_ROWS = 10  # the ridge on a proposal weighs as much as this many rows, while y is all noise
_LEAST_NEW_SHARE = 1e-12  # of a term's square sum; a Gram matrix cannot tell less from rounding error
# The guesses are lenient, as shares of a term's price, so that the criterion decides the close cases.
_PRICE_TO_ADD, _PRICE_TO_REMOVE = 0.9, 1.5


class Windows(NamedTuple):
    """For some components, the steps that they might take next."""

    components: Indices
    starts: Indices
    stops: Indices
    tolls: Floats

    def take(self, places: Indices) -> "Windows":
        return Windows(self.components[places], self.starts[places], self.stops[places], self.tolls[places])


def look_ahead(catalogue: Catalogue, components: Indices, counts: Indices) -> Indices:
    """Return how far to look from each count. It spans about three total degrees, so useless terms do not end it."""
    least = np.where(catalogue.layout.orders[components] > 2, 10, 6)
    terms = np.maximum(least, min(64, _SHORTLIST_TERMS // len(catalogue.searched))) + counts // 2
    steps = np.maximum(terms // catalogue.widths[components], np.where(catalogue.widths[components] > 16, 1, 3))
    return np.minimum(counts + steps, catalogue.most[components])


def shortlists(selection: Selection, components: Indices, counts: Indices, tolls: Floats) -> Iterator[Windows]:
    """Yield the components' next terms, a few at a time and the most promising first."""
    starts = counts[components]
    stops = look_ahead(selection.catalogue, components, starts)
    windows = Windows(components, starts, stops, tolls[components] * (starts == 0))
    lengths, queue = (stops - starts) * selection.catalogue.widths[components], np.arange(len(components))
    if lengths.sum() > _SHORTLIST_TERMS:
        queue = np.argsort(-_screen(selection, windows), kind="stable")
    yielded = 0
    while len(queue):
        count = 1 + lengths[queue].cumsum().searchsorted(_SHORTLIST_TERMS)
        yield windows.take(queue[:count])
        queue, yielded = queue[count:], yielded + 1
        if yielded == _PATIENCE:
            queue = queue[starts[queue] > 0]


def _screen(selection: Selection, windows: Windows) -> Floats:
    """Rate each component by how its next terms go with the residuals, as if all terms were orthogonal."""
    factor, (components, starts, stops, tolls) = selection.factor, windows
    owners, positions, edges = selection.catalogue.between(components, starts, stops)
    products, squares = np.zeros((2, len(owners))), np.zeros(len(owners))
    against = np.array([factor.residual, factor.q[0]])
    for part in chunks(len(owners), _TERMS_PER_PASS):
        for rows, design in selection.design.chunks(selection.catalogue.terms(owners[part], positions[part])):
            products[:, part] += product(against[:, rows], design.T)
            squares[part] += np.vecdot(design, design)
    spreads = squares - products[1] ** 2
    gains = products[0] ** 2 / np.where(spreads > _LEAST_NEW_SHARE * squares, spreads, np.inf) / _variance(selection)
    lengths, totals = np.diff(edges), gains.cumsum()
    net = totals - (totals[edges[:-1]] - gains[edges[:-1]] + tolls).repeat(lengths)
    return np.maximum.reduceat(net / (np.arange(1, len(owners) + 1) - edges[:-1].repeat(lengths)), edges[:-1])


def additions(selection: Selection, windows: Windows) -> tuple[Indices, Indices]:
    """Return the component and the new count of each move, best first."""
    catalogue, factor, (components, starts, stops, tolls) = selection.catalogue, selection.factor, windows
    owners, positions, edges = catalogue.between(components, starts, stops)
    squares, shared = np.zeros((len(owners), len(owners))), np.zeros((factor.size, len(owners)))
    targets = np.zeros(len(owners))
    for rows, design in selection.design.chunks(catalogue.terms(owners, positions)):
        squares += gram(design)
        shared += product(factor.q[: factor.size, rows], design.T)
        targets += dot(design, factor.residual[rows])
    least_pivots, widths = _LEAST_NEW_SHARE * squares.diagonal(), catalogue.widths[components]
    squares += _cancellation_penalty(selection, squares.diagonal(), shared) - gram(shared.T)
    search = stepwise.Stepwise(squares, targets, least_pivots, edges, widths, tolls, True)
    # As the terms use up the rows, the best of many moves gains ever more by chance.
    leniency = _PRICE_TO_ADD * (selection.rows / selection.spare_rows) ** 2
    places, moved = _run(search, selection, leniency, min(len(owners), selection.capacity - selection.size))
    return components[places], starts[places] + moved // widths[places]


def removals(selection: Selection, components: Indices, counts: Indices, tolls: Floats) -> tuple[Indices, Indices]:
    """Return the component and the new count of each move, cheapest first. `components` are all that may shrink."""
    free = slice(selection.base.size, selection.size)
    order = free.start + np.lexsort((-selection.positions[free], selection.components[free]))
    whitener, widths = selection.factor.whitener()[:, order], selection.catalogue.widths[components]
    squares, coefficients = gram(whitener.T), selection.factor.effects[: selection.size] @ whitener
    edges = np.append(0, (counts * widths).cumsum())
    search = stepwise.Stepwise(
        squares, coefficients, _LEAST_NEW_SHARE * squares.diagonal(), edges, widths, tolls, False
    )
    places, moved = _run(search, selection, _PRICE_TO_REMOVE, len(order))
    return components[places], counts[places] - moved // widths[places]


def _cancellation_penalty(selection: Selection, squares: Floats, shared: Floats) -> Floats:
    """Return a ridge on all the standardised coefficients that the candidates would move.

    It discounts gains that take large terms which cancel on the rows, as those would not cancel between the rows.
    It fades with the noise, and only ranks the moves: the fit itself is plain least squares.
    """
    factor = selection.factor
    spreads = np.linalg.norm(factor.lower[: factor.size, 1 : factor.size], axis=1)
    moved = factor.solve(shared) * spreads[:, None]
    strength = min(_RIDGE_ROWS / selection.rows, 0.1) * _variance(selection) / selection.design.data.y_spread**2
    return strength * (gram(moved.T) + np.diag(squares - shared[0] ** 2))


def _variance(selection: Selection) -> float:
    return max(selection.square_sum / max(selection.spare_rows, 1), selection.least_variance)


def _run(search: stepwise.Stepwise, selection: Selection, leniency: float, room: int) -> Indices:
    price = leniency * selection.criterion.price(_variance(selection))
    moves = np.empty((room, 2), dtype=np.int64)
    count = search.run(selection.square_sum, selection.spare_rows, selection.least_variance, price, room, moves)
    return moves[:count].T
