"""AIR once prepared, and how it shares its basis across splits."""

from collections.abc import Iterator, Sequence

import numpy as np

from armfast.candidates.air.catalogue import Catalogue
from armfast.candidates.air.criteria import Criterion
from armfast.candidates.air.design import AxisTable, Design
from armfast.candidates.air.exhaustive import search_exhaustively
from armfast.candidates.air.fit import keep_fit
from armfast.candidates.air.greedy import search_greedily
from armfast.candidates.air.path import Path
from armfast.candidates.air.selection import Selection
from armfast.inputs.batch import TEST, TRAIN, Batch
from armfast.inputs.data import Data
from armfast.model.learner import Family, Learner, Trained
from armfast.support.arrays import Floats, Indices
from armfast.support.records import frozen

SEARCHES = {"greedy": search_greedily, "exhaustive": search_exhaustively}


class AIRFamily(Family):
    """Evaluates the axis functions once for all splits. Each split still searches on its own training rows."""

    def __init__(self, learners: Sequence["AIRLearner"], data: Data) -> None:
        super().__init__(learners, data)
        self._table = AxisTable.of(learners[0].catalogue, data.x)

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        if self._table is None:
            return
        data, residuals = self.data, np.zeros((len(self.data), len(batch)))
        for split in range(len(batch)):
            train, test = batch.rows_in(split, TRAIN), batch.rows_in(split, TEST)
            trained = self.learners[0].fit_on(data.take(train), self._table.take(train))
            assert trained.own_residuals is not None
            residuals[train, split] = trained.own_residuals()
            residuals[test, split] = data.y[test] - trained.fit.function.values(data.x.take(test, axis=0))
        yield residuals

    def refit(self, learner: "AIRLearner") -> Trained:
        return learner.fit_on(self.data, self._table)


@frozen
class AIRLearner(Learner):
    family = AIRFamily
    has_complexity = True

    catalogue: Catalogue
    criterion: str
    search: str
    most_terms: int
    noise: float | Floats | None = None  # for C_L, if known: see `Criterion`

    def fit(self, data: Data) -> Trained:
        return self.fit_on(data, AxisTable.of(self.catalogue, data.x))

    def fit_on(self, data: Data, table: AxisTable | None) -> Trained:
        design, noise = Design(data, table), self.noise
        order: Indices | slice = slice(None)
        if data.groups is not None:
            order = np.argsort(data.groups, kind="stable")
            design = Design(data.take(order), table and table.take(order))
        if noise is None:
            noise = self._estimate_noise(design) if self.criterion == "cl" else 0.0
        criterion = Criterion(self.criterion, noise[order] if isinstance(noise, np.ndarray) else noise)
        fit = keep_fit(*self._search(design, criterion), order)
        left_out = fit.left_out_residuals
        return Trained(fit, lambda: _fill_unknown(left_out, data), lambda: left_out)

    def _search(self, design: Design, criterion: Criterion) -> tuple[Selection, Path]:
        selection = Selection(self.catalogue, design, criterion, self.most_terms)
        if len(self.catalogue.searched) and selection.size < selection.capacity:
            return selection, SEARCHES[self.search](selection)
        return selection, Path.of([(selection.size, selection.value)], 0)

    def _estimate_noise(self, design: Design) -> float:
        """The residual variance of the model that GCV picks."""
        pilot, _ = self._search(design, Criterion("gcv"))
        return pilot.square_sum / max(pilot.spare_rows, 1)


def _fill_unknown(left_out: Floats, data: Data) -> Floats:
    """A row of leverage 1 says nothing of the noise, so it takes the others' root mean square, if they are most."""
    is_known = ~np.isnan(left_out)
    if 2 * np.count_nonzero(is_known) <= len(data):
        return np.full(len(data), np.inf)
    weighted = (left_out * data.root_weight)[is_known]
    return np.where(is_known, left_out, np.sqrt(weighted @ weighted / len(weighted)) / data.root_weight)
