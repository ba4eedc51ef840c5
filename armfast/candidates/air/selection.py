"""The model that a search holds at any moment: its terms, their fit, and the criterion."""

import numpy as np

from armfast.candidates.air.catalogue import Catalogue
from armfast.candidates.air.criteria import Criterion
from armfast.candidates.air.design import Design
from armfast.candidates.air.factor import CROWDED_ROWS, SQUARES, Factor, Mark
from armfast.candidates.air.lone import FAR_SLACK, far_rows, lone_rows
from armfast.candidates.least_squares.basis import SeriesBasis
from armfast.support.arrays import Floats, Indices

LARGEST_SHARE_OF_ROWS = 2 / 3  # of terms, by assumption A.7
LEAST_SLACK = 1e-3  # of 1 − leverage, by assumption A.9


class Selection:
    """It starts with the constant and the fixed components, which are never removed."""

    def __init__(self, catalogue: Catalogue, design: Design, criterion: Criterion, most_terms: int) -> None:
        data = design.data
        self.catalogue, self.design, self.criterion = catalogue, design, criterion
        self.rows, self.least_variance = len(data), data.smallest_scale**2
        self.capacity = max(catalogue.fixed_terms, min(most_terms, int(LARGEST_SHARE_OF_ROWS * self.rows)))
        self.factor = factor = Factor(data, self.capacity)
        self.components, self.positions = np.zeros((2, self.capacity), dtype=np.int64)  # of each term but the constant
        self.values = np.empty(self.capacity)  # the criterion of the fit that ends with each term
        self.values[0] = criterion.values(factor, 0, 0.0)[0]
        far = far_rows(catalogue.layout, data.x)
        factor.least_scored[far] = FAR_SLACK
        fixed = np.flatnonzero(catalogue.fixed > 0)
        if len(fixed):
            self.append(*catalogue.between(fixed, 0 * fixed, catalogue.fixed[fixed])[:2])
        self.lone = lone_rows(catalogue.layout, data.x)
        factor.least_slack[factor.slack > LEAST_SLACK] = LEAST_SLACK
        factor.least_slack[self.lone[0]] = factor.least_slack[far] = -np.inf
        self.base = factor.mark()

    @property
    def size(self) -> int:
        return self.factor.size

    @property
    def value(self) -> float:
        return float(self.values[self.size - 1])

    @property
    def square_sum(self) -> float:
        return float(self.factor.tallies[self.size - 1, SQUARES])

    @property
    def spare_rows(self) -> int:
        return self.rows - int(self.factor.ranks()[-1])

    def truncation(self) -> Indices:
        return np.bincount(self.components[1 : self.size], minlength=len(self.catalogue.most)) // self.catalogue.widths

    def append(self, components: Indices, positions: Indices) -> None:
        factor, terms = self.factor, self.catalogue.terms(components, positions)
        new = slice(self.size, self.size + len(components))
        self.components[new], self.positions[new] = components, positions
        self.design.fill(terms, factor.q[new])
        if self.catalogue.has_large_offset:
            factor.noise[new] = SeriesBasis(terms).rounding() * factor.lower[0, 0]
        factor.absorb(len(components))
        self.values[new] = self.criterion.values(factor, new.start, self.values[new.start - 1])

    def scores(self, start: int) -> Floats:
        """Return the criterion from the term `start` on, as a search should see it.

        All exact fits are equally good, and one that comes too close to passing through a row is infinitely bad.
        """
        scores = np.maximum(self.values[start : self.size], self.least_variance)
        scores[self.factor.tallies[start : self.size, CROWDED_ROWS] > 0] = np.inf
        return scores

    def replace_from(self, mark: Mark, size: int, components: Indices, positions: Indices) -> None:
        """Keep the first `size` terms, and append others."""
        self.factor.rewind(mark, size)
        if len(components):
            self.append(components, positions)
