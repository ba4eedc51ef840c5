"""What a sequential mixer remembers of the rows, and how it reads a further batch."""

from dataclasses import replace
from typing import Any

import numpy as np

from armfast.inputs.data import Data, Predictors
from armfast.inputs.levels import level_name
from armfast.inputs.per_row import read_groups, read_weights, unchecked_target
from armfast.inputs.schema import Schema
from armfast.inputs.tables import Table, join_rows, take_rows
from armfast.inputs.training import Training
from armfast.inputs.vectors import check_finite
from armfast.support import limits
from armfast.support.arrays import Floats, Indices
from armfast.support.records import record

_ROWS_TO_TRUST_A_CONSTANT = 10_000


@record
class History:
    """The arrays hold the last rows so far: all of them, or fewer once `forgetting` has been called."""

    schema: Schema
    has_text_names: bool
    weight_unit: float
    rows: int
    y_range: Floats
    x: Floats
    y: Floats
    weight: Floats | None
    groups: Indices | None
    source: Any  # the same rows of the user's X, if a foreign candidate needs them

    @staticmethod
    def of(training: Training, needs_source: bool) -> "History":
        data, predictors = training.data, training.predictors
        source = take_rows(predictors.source, data.rows) if needs_source else None
        y_range = np.array([data.y.min(), data.y.max()])
        about = predictors.schema, training.has_text_names, training.weight_unit, len(data), y_range
        return History(*about, data.x, data.y, data.weight, data.groups, source)

    def as_training(self, seed: int) -> Training:
        data = Data(self.x, self.y, self.weight, self.groups, np.arange(len(self.y)), seed % 2**31)
        predictors = Predictors(self.x, self.schema, self.source)
        return Training(predictors, data, len(data), self.weight_unit, self.has_text_names)

    @property
    def smallest_scale(self) -> float:
        return Data(self.x, self.y_range, None, None, np.arange(2)).smallest_scale

    def has_outgrown(self, earlier: "History") -> bool:
        """A new level brings terms that the earlier fits lack, and a column that starts to vary brings its units."""
        can_restart = len(self.y) == self.rows
        return self.schema.levels != earlier.schema.levels or (can_restart and self._constants < earlier._constants)

    @property
    def may_be_outgrown(self) -> bool:
        return any(self.schema.levels) or (self._constants > 0 and self.rows < _ROWS_TO_TRUST_A_CONSTANT)

    @property
    def _constants(self) -> int:
        return int((self.schema.low == self.schema.high)[self.schema.used].sum())

    def forgetting(self) -> "History":
        groups = None if self.groups is None else self.groups[:0].copy()
        return replace(self, x=self.x[:0].copy(), y=self.y[:0].copy(), weight=None, groups=groups, source=None)

    def with_batch(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> "History":
        """The batch's groups are new ones, whatever their labels. Its weights are in the first batch's units."""
        table = Table(X)
        if (groups is None) != (self.groups is None):
            raise ValueError("groups must come with every batch, or with none.")
        weight = np.ones(table.rows) if sample_weight is None else read_weights(sample_weight, table.rows)
        kept = None if weight.all() else np.flatnonzero(weight)
        target = unchecked_target(y, table.rows, kept)
        check_finite(target, "y", kept)
        codes = None if groups is None else read_groups(groups, table.rows, kept)
        if kept is not None:
            table, weight = Table(take_rows(table.source, kept)), weight[kept]
        schema = _with_new_levels(self.schema, table)
        x = schema.read(table.source, "SequentialARM")
        x = x if len(schema.used) == schema.width else np.where(np.isin(np.arange(schema.width), schema.used), x, 0)
        weight = np.append(np.ones(len(self.y)) if self.weight is None else self.weight, weight / self.weight_unit)
        return replace(
            self,
            schema=replace(schema, low=np.minimum(schema.low, x.min(0)), high=np.maximum(schema.high, x.max(0))),
            rows=self.rows + len(x),
            y_range=np.array([min(self.y_range[0], target.min()), max(self.y_range[1], target.max())]),
            x=np.concatenate([self.x, x]),
            y=np.append(self.y, target),
            weight=None if (weight == 1).all() else weight,
            groups=None if self.groups is None else np.append(self.groups, self.groups.max(initial=-1) + 1 + codes),
            source=None if self.source is None else self._joined_source(table),
        )

    def _joined_source(self, table: Table) -> Any:
        source = table.arranged_as(self.schema.names)
        if type(source) is not type(self.source):
            raise ValueError(f"For a foreign candidate, X must be a {type(self.source).__name__} in every batch.")
        return join_rows(self.source, source)


def _with_new_levels(schema: Schema, table: Table) -> Schema:
    """New levels come last, so the codes of the earlier rows stay right."""
    if not any(schema.levels):
        return schema
    by_name = schema.names is not None and table.names is not None
    positions = table.positions_of(schema.names or ()) if by_name else range(table.width)
    levels = list(schema.levels)
    for column, position in zip(range(schema.width), positions, strict=False):
        if levels[column] and position is not None:
            labels = set(table.column(position).as_category().labels_in_use()) - {None}
            levels[column] += tuple(sorted(set(map(level_name, labels)) - set(levels[column])))
            what = f"levels in {schema.label(column)}"
            limits.refuse_above(len(levels[column]), limits.LEVELS, what, "Merge rare levels, or leave it out.")
    return replace(schema, levels=tuple(levels))
