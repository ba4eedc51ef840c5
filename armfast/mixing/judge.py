"""What the scoring of all candidates has in common: the watched cells, Rice's differences and local scales."""

from collections.abc import Sequence

import numpy as np

from armfast._native import density
from armfast.inputs.batch import SCORE, Batch
from armfast.inputs.data import Data
from armfast.inputs.training import Training
from armfast.mixing.cells import Cells, Sums
from armfast.mixing.noise import NoiseFeatures, noise_inputs
from armfast.mixing.rules import Rule
from armfast.mixing.watch import Watch
from armfast.support.arrays import Floats, Indices
from armfast.support.interruption import checkpoint
from armfast.support.records import frozen


@frozen
class Judge:
    watch: Watch
    rice_order: Indices | None = None  # the rows by rising x
    noise_features: NoiseFeatures | None = None  # for local variances

    @staticmethod
    def of(rules: Sequence[Rule], training: Training, watch: Watch) -> "Judge":
        x, schema = training.data.x, training.predictors.schema
        order = _order_for_rice(training) if any(rule.source == "rice" for rule in rules) else None
        features = NoiseFeatures.of(noise_inputs(x, schema), x) if any(rule.is_local for rule in rules) else None
        return Judge(watch, order, features)

    def rice_sums(self, batch: Batch, data: Data) -> Sums:
        return Sums(batch.counts[0] - 1, self._rice_squares(batch, data, np.empty((1, len(batch)))))

    def rice_cells(self, batch: Batch, data: Data) -> Cells:
        self._rice_squares(batch, data, squares := np.empty((len(data), len(batch))))
        return Cells.of(np.sqrt(np.abs(squares)), (squares >= 0).view(np.uint8))

    def local_log_scale(self, batch: Batch, data: Data, residuals: Floats, role: int) -> tuple[Floats, Floats]:
        """Return log σ(x), rows × splits, up to a constant that the law's scale takes up; and its scored sums."""
        features, log_scale, sums = self.noise_features, np.zeros(residuals.shape), np.zeros(len(batch))
        assert features is not None
        for split in range(len(batch)):
            checkpoint()
            rows = batch.rows_in(split, role)
            errors = residuals[rows, split] * data.root_weight[rows]
            if len(errors) and np.isfinite(errors).all():
                fitted = features.fit(rows, errors, data.smallest_scale).coefficients @ features.matrix
                log_scale[:, split] = fitted - fitted[rows].mean()
                sums[split] = log_scale[batch.rows_in(split, SCORE), split].sum()
        return log_scale, sums

    def _rice_squares(self, batch: Batch, data: Data, squares: Floats) -> Floats:
        order, sums = self.rice_order, np.zeros(len(batch))
        assert order is not None
        units = order if batch.units is None else batch.units[order]
        variance = None if data.weight is None else 1 / data.weight[order]
        density.rice_squares(data.y[order], variance, units, batch.unit_roles, sums, squares)
        return sums


def _order_for_rice(training: Training) -> Indices:
    schema = training.predictors.schema
    if len(schema.used) != 1 or schema.levels[schema.used[0]]:
        raise ValueError('variance="rice" orders the rows by x, so it needs the candidates to use one numeric column.')
    return training.data.x[:, schema.used[0]].argsort(kind="stable")
