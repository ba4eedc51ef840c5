"""Passes over the design of some terms, a bounded number of rows at a time."""

from collections.abc import Iterator

import numpy as np

from armfast.forms.series import Terms
from armfast.support.arrays import CELLS_IN_CACHE, Floats, Indices, chunks


def design_chunks(terms: Terms, x: Floats, *, differentiated: int = -1) -> Iterator[tuple[slice, Floats]]:
    """Yield each chunk of rows with its design, terms × rows."""
    for rows in chunks(len(x), max(64, CELLS_IN_CACHE // max(1, len(terms)))):
        yield rows, terms.design(x[rows], differentiated=differentiated)


def term_means(terms: Terms, x: Floats, *, differentiated: int = -1) -> Floats:
    totals = np.zeros(len(terms))
    for _, design in design_chunks(terms, x, differentiated=differentiated):
        totals += design.sum(axis=1)
    return totals / len(x)


def subset(terms: Terms, chosen: Indices) -> Terms:
    """Return some terms with only their own axes, which is much cheaper to open when there are many axes."""
    axis_of = terms.axis_of[chosen]
    used, places = np.unique(axis_of, return_inverse=True)
    return Terms(tuple(terms.axes[axis] for axis in used), places.reshape(axis_of.shape), terms.function_of[chosen])
