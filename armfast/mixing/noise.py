"""The noise scale σ(x): a shrunk additive model of log σ, fitted to the sizes of residuals."""

import numpy as np

from armfast._native import ranks
from armfast.inputs.schema import Schema
from armfast.support.arrays import Floats, Indices
from armfast.support.records import frozen, record

_KNOTS = 17
_DEGREE = 4
_MOST_INPUTS = 30
_MOST_LEVELS = 20
_MOST_FITTED_ROWS = 25_000
_LARGEST_PULL = 4.0  # of one residual, in units of the local scale, so that an outlier cannot bend σ(x)


@record
class NoiseInput:
    """Smooth functions of a number's rank, which stay level outside the data. Or indicators of common levels."""

    column: int
    knots: Floats  # quantiles, or the codes of the levels
    ranks: Floats | None  # of the knots, in [−1, 1]; None for a category

    @staticmethod
    def of(values: Floats, column: int, is_category: bool) -> "NoiseInput":
        if is_category:
            counts = np.bincount(values.astype(np.int64))
            return NoiseInput(column, np.argsort(-counts, kind="stable")[:_MOST_LEVELS].astype(float), None)
        quantiles = np.sort(values)[np.linspace(0, len(values) - 1, _KNOTS).round().astype(np.int64)]
        knots, knot_of = np.unique(quantiles, return_inverse=True)
        return NoiseInput(column, knots, np.bincount(knot_of, np.linspace(-1, 1, _KNOTS)) / np.bincount(knot_of))

    def __post_init__(self) -> None:
        if self.ranks is not None and not 0 < len(self.knots) == len(self.ranks):
            raise ValueError("The noise's scale has sizes that do not agree.")

    def features(self, values: Floats) -> Floats:
        """Return features × rows for the values of its column, each scaled by its prior standard deviation."""
        if self.ranks is None:
            return (values == self.knots[:, None]).astype(float)
        out = np.empty((min(_DEGREE, len(self.knots) - 1), len(values)))
        ranks.fill_legendre(values, self.knots, self.ranks, out)
        return out


def noise_inputs(x: Floats, schema: Schema) -> list[NoiseInput]:
    """One for each column that the schema uses and that varies."""
    sample = x[:: len(x) // _MOST_FITTED_ROWS + 1]
    varying = [column for column in schema.used.tolist() if schema.low[column] < schema.high[column]]
    return [NoiseInput.of(sample[:, column], column, bool(schema.levels[column])) for column in varying]


@frozen
class NoiseFeatures:
    matrix: Floats  # features × rows
    owners: Indices  # the input of each feature

    @staticmethod
    def of(inputs: list[NoiseInput], x: Floats) -> "NoiseFeatures":
        blocks = [each.features(x[:, each.column]) for each in inputs]
        owners = np.repeat(np.arange(len(blocks)), np.array([len(block) for block in blocks], dtype=np.int64))
        return NoiseFeatures(np.vstack([np.empty((0, len(x))), *blocks]), owners)

    def fit(self, rows: Indices | slice, errors: Floats, floor: float, crowding: float = 1.0) -> "LogScale":
        """Fit log σ to the errors at these rows. `crowding` of them tell as much as one independent error would."""
        step = len(errors) // _MOST_FITTED_ROWS + 1
        matrix, sizes = self.matrix[:, rows][:, ::step], np.maximum(np.abs(errors[::step]), floor)
        means = matrix.mean(axis=1)
        centred, coefficients = matrix - means[:, None], np.zeros(len(matrix))
        kept = _most_telling(centred, self.owners, sizes, 1 + int(len(sizes) / crowding) // 8)
        level, coefficients[kept], left_out = _fit_sizes(centred[kept], self.owners[kept], sizes, crowding)
        return LogScale(level - coefficients @ means, coefficients, left_out)


@frozen
class LogScale:
    level: float
    coefficients: Floats
    left_out: Floats  # its value at each fitted row, had that row been left out


def _most_telling(centred: Floats, owners: Indices, sizes: Floats, room: int) -> Indices:
    """Return the features of the inputs that go most with the ranks of the sizes, if there are too many inputs."""
    most = min(_MOST_INPUTS, room)
    if owners.max(initial=0) < most:
        return np.arange(len(owners))
    strength = np.bincount(owners, (centred @ sizes.argsort().argsort()) ** 2)
    return np.flatnonzero(np.isin(owners, np.argsort(-strength, kind="stable")[:most]))


def _fit_sizes(centred: Floats, owners: Indices, sizes: Floats, crowding: float) -> tuple[float, Floats, Floats]:
    """A gamma regression with a log link and a bounded pull, and a prior variance for each input by evidence.

    Its working weights are constant, so every step reuses one Gram matrix.
    """
    upper_quartile = np.sort(sizes)[3 * len(sizes) // 4]
    level = float(np.log(np.minimum(sizes, _LARGEST_PULL * upper_quartile).mean()))
    log_scale, coefficients = np.full(len(sizes), level), np.zeros(len(centred))
    if not len(centred) or len(sizes) < 20 * crowding:
        return level, coefficients, log_scale
    gram, variances = centred @ centred.T, np.full(owners.max() + 1, 0.05)
    for _ in range(12):
        pull = np.minimum(sizes * np.exp(-log_scale), _LARGEST_PULL) - 1
        target, dispersion = log_scale + pull, max(float(pull.var()), 0.4)
        penalties = crowding * dispersion / variances[owners]
        inverse = np.linalg.inv(gram + np.diag(penalties))
        level, coefficients = float(target.mean()), inverse @ (centred @ target)
        log_scale = level + coefficients @ centred
        # The added degree of freedom is a prior that switches off an input whose effect could be chance.
        freedom = np.bincount(owners, 1 - penalties * inverse.diagonal(), minlength=len(variances))
        variances = np.maximum(np.bincount(owners, coefficients**2, len(variances)) / (freedom + 0.5), 1e-8)
    leverage = np.minimum(crowding * (np.einsum("ij,ij->j", centred, inverse @ centred) + 1 / len(sizes)), 0.5)
    return level, coefficients, log_scale - leverage / (1 - leverage) * (target - log_scale)
