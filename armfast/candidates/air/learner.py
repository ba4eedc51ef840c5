"""AIR once prepared, what it keeps of a fit, and how it shares its basis across splits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from armfast.candidates.air.catalogue import Catalogue
from armfast.candidates.air.criteria import Criterion
from armfast.candidates.air.design import Design, Table
from armfast.candidates.air.exhaustive import search_exhaustively
from armfast.candidates.air.greedy import search_greedily
from armfast.candidates.air.path import Path
from armfast.candidates.air.selection import Selection
from armfast.candidates.explain.components import Decomposition
from armfast.candidates.explain.inference import Inference
from armfast.candidates.explain.sandwich import sandwich_root
from armfast.forms.function import Function
from armfast.forms.series import Series, Terms
from armfast.inputs.batch import TEST, TRAIN, Batch
from armfast.inputs.data import Data
from armfast.model.learner import Family, Fit, Learner, Trained
from armfast.support.arrays import Floats, Indices
from armfast.support.records import record

SEARCHES = {"greedy": search_greedily, "exhaustive": search_exhaustively}


@record
class AIRFit(Fit):
    inference: Inference
    decomposition: Decomposition
    truncation: Indices
    is_fixed: Any  # for each component
    criterion: str
    criterion_value: float
    path: Path
    leverage: Floats
    left_out_residuals: Floats


class AIRFamily(Family):
    """Evaluates the axis functions once for all splits. Each split still searches on its own training rows."""

    def __init__(self, learners: Sequence["AIRLearner"], data: Data) -> None:
        super().__init__(learners, data)
        self._table = Table.of(learners[0].catalogue, data.x)

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        if self._table is None:
            return
        data, residuals = self.data, np.zeros((len(self.data), len(batch)))
        for split in range(len(batch)):
            train, test = batch.rows_in(split, TRAIN), batch.rows_in(split, TEST)
            trained = self.learners[0].fit_on(data.take(train), self._table.take(train))
            residuals[train, split] = trained.own_residuals()
            residuals[test, split] = data.y[test] - trained.fit.function.values(data.x.take(test, axis=0))
        yield residuals

    def refit(self, learner: "AIRLearner") -> Trained:
        return learner.fit_on(self.data, self._table)


@dataclass(frozen=True, eq=False)
class AIRLearner(Learner):
    family = AIRFamily
    has_complexity = True

    catalogue: Catalogue
    criterion: str
    search: str
    most_terms: int
    noise: float | Floats | None = None  # for C_L, if known: see `Criterion`

    def fit(self, data: Data) -> Trained:
        return self.fit_on(data, Table.of(self.catalogue, data.x))

    def fit_on(self, data: Data, table: Table | None) -> Trained:
        order = slice(None) if data.groups is None else np.argsort(data.groups, kind="stable")
        design = (
            Design(data, table) if isinstance(order, slice) else Design(data.take(order), table and table.take(order))
        )
        noise = self.noise[order] if isinstance(self.noise, np.ndarray) else self.noise
        if self.criterion == "cl" and noise is None:
            noise = self._estimate_noise(design)
        selection, path = self._search(design, Criterion(self.criterion, 0.0 if noise is None else noise))
        return self._trained(selection, path, data, order)

    def _search(self, design: Design, criterion: Criterion) -> tuple[Selection, Path]:
        selection = Selection(self.catalogue, design, criterion, self.most_terms)
        if len(self.catalogue.searched) and selection.size < selection.capacity:
            return selection, SEARCHES[self.search](selection)
        return selection, Path.of([(selection.size, selection.value)], 0)

    def _estimate_noise(self, design: Design) -> float:
        """The residual variance of the model that GCV picks."""
        pilot, _ = self._search(design, Criterion("gcv"))
        return pilot.square_sum / max(pilot.spare_rows, 1)

    def _trained(self, selection: Selection, path: Path, data: Data, order: Indices | slice) -> Trained:
        factor, layout = selection.factor, self.catalogue.layout
        kept = np.flatnonzero(factor.lower.diagonal()[: factor.size])
        listed = self.catalogue.terms(selection.components[kept[1:]], selection.positions[kept[1:]])
        constant = np.zeros((1, layout.members.shape[1]), dtype=np.int64)
        terms = Terms(
            layout.axes, np.concatenate([constant, listed.axis_of]), np.concatenate([constant, listed.function_of])
        ).with_shares_of(data)
        series = Series(terms, factor.coefficients()[kept])
        function = Function.of(data.x.shape[1], data.y_mean, series)

        leverage, left_out, residuals = np.empty((3, len(data)))
        sorted_data = selection.design.data
        sorted_left_out = factor.left_out_residuals() / sorted_data.root_weight
        lone, stand_ins = selection.lone
        if len(lone):
            predicted = sorted_data.y[lone] - function.values(stand_ins)
            sorted_left_out[lone] = np.where(np.isnan(sorted_left_out[lone]), predicted, sorted_left_out[lone])
        leverage[order], left_out[order] = (1 - factor.slack).clip(0, 1), sorted_left_out
        residuals[order] = factor.residual / sorted_data.root_weight

        whitener = factor.whitener()[np.ix_(kept, kept)]
        fit = AIRFit(
            function,
            len(kept),
            Inference.of(series, data.x, lambda: sandwich_root(terms, whitener, residuals, data)),
            Decomposition.of(series, data.x, layout),
            selection.truncation(),
            self.catalogue.fixed >= 0,
            self.criterion,
            selection.value,
            path,
            leverage,
            left_out,
        )
        return Trained(fit, lambda: np.where(np.isnan(left_out), np.inf, left_out), lambda: left_out)
