"""A mixture's predictive law: its prediction, plus σ(x) times a standard error, both calibrated on held-out rows."""

import math

import numpy as np

from armfast.inputs.schema import Schema
from armfast.mixing.laws import log_peak_of_t
from armfast.mixing.noise import NoiseFeatures, NoiseInput, noise_inputs
from armfast.support.arrays import Floats, chunks
from armfast.support.records import record

_TAIL_SHARES = np.array([0.001, 0.005, 0.025, 0.05, 0.1, 0.25])
_LEAST_BEYOND = 2.5  # errors that must lie beyond a quantile for it to be trusted
_LEAST_FOR_QUANTILES = 50
_TAIL_DF = 5.0
_LEAST_SIGNAL = 0.5  # the spread of the predictions, in typical errors


@record
class ErrorShape:
    """Student's t, bent by a piecewise linear map so that it has the quantiles of the standardised errors."""

    df: float
    errors: Floats  # rising
    t_values: Floats  # what they map to

    @staticmethod
    def of(errors: Floats, floor: float, count: float) -> "ErrorShape":
        """The errors tell as much as `count` independent ones."""
        from scipy.special import stdtrit

        if count < _LEAST_FOR_QUANTILES:
            ends = np.array([-1.0, 1.0])
            return ErrorShape(count, ends * max(float(np.sqrt(np.mean(errors**2))), floor), ends)
        tails = _TAIL_SHARES[_TAIL_SHARES * (count + 1) >= _LEAST_BEYOND]
        shares = np.concatenate([tails, 1 - tails[::-1]])
        t_values = stdtrit(_TAIL_DF, shares)
        # With these plotting positions a new error falls below each quantile just as often as it should.
        quantiles = np.quantile(errors, shares, method="weibull")
        # Tied errors would give an infinite density.
        least_slope = max(floor, 1e-3 * float(np.median(np.abs(errors))))
        return ErrorShape(_TAIL_DF, quantiles + least_slope * t_values, t_values)

    def quantiles(self, shares: Floats) -> Floats:
        from scipy.special import stdtrit

        return _bend(stdtrit(self.df, shares), self.t_values, self.errors)[0]

    def log_density(self, errors: Floats) -> Floats:
        t, slope = _bend(errors, self.errors, self.t_values)
        return log_peak_of_t(self.df) - (self.df + 1) * np.log(np.hypot(1, t / math.sqrt(self.df))) + np.log(slope)


def _bend(values: Floats, knots: Floats, images: Floats) -> tuple[Floats, Floats]:
    """Return the piecewise linear map and its slope. The outer pieces go on without end."""
    piece = np.searchsorted(knots[1:-1], values)
    slope = (np.diff(images) / np.diff(knots))[piece]
    return images[piece] + slope * (values - knots[piece]), slope


@record
class PredictiveLaw:
    """σ is a function of the columns and of the prediction, which counts as one more column."""

    schema: Schema
    inputs: tuple[NoiseInput, ...]
    level: float
    coefficients: Floats
    bounds: tuple[float, float]  # of log σ over the calibration rows
    shape: ErrorShape
    weight_unit: float  # the mean training weight

    @staticmethod
    def calibrate(
        schema: Schema, x: Floats, predicted: Floats, errors: Floats, crowding: float, floor: float, weight_unit: float
    ) -> "PredictiveLaw":
        """`errors` are held-out residuals times the roots of their weights, and `crowding` of them count as one."""
        inputs = noise_inputs(x, schema)
        # A nearly flat fit without a row is low just where that row's y is high, so its rank would give the error away.
        if predicted.std() > max(floor, _LEAST_SIGNAL * float(np.median(np.abs(errors)))):
            inputs.append(NoiseInput.of(predicted, schema.width, False))
        features = NoiseFeatures.of(inputs, np.column_stack([x, predicted]))
        fitted = features.fit(slice(None), errors, floor, crowding)
        log_scale = fitted.level + fitted.coefficients @ features.matrix
        standardised = errors * np.exp(-fitted.left_out)
        shape = ErrorShape.of(standardised, floor / math.exp(log_scale.max()), len(errors) / crowding)
        is_live = np.bincount(features.owners, fitted.coefficients != 0, len(inputs)) > 0
        live = tuple(each for each, keep in zip(inputs, is_live, strict=True) if keep)
        coefficients, bounds = fitted.coefficients[is_live[features.owners]], (log_scale.min(), log_scale.max())
        return PredictiveLaw(schema, live, fitted.level, coefficients, bounds, shape, weight_unit)

    def scale(self, x: Floats, predicted: Floats, weight: Floats | None) -> Floats:
        log_scale = np.full(len(x), self.level)
        for rows in chunks(len(x), 4096):
            first = 0
            for each in self.inputs:
                features = each.features(x[rows, each.column] if each.column < x.shape[1] else predicted[rows])
                log_scale[rows] += self.coefficients[first : first + len(features)] @ features
                first += len(features)
        scale = np.exp(log_scale.clip(*self.bounds))
        return scale if weight is None else scale * np.sqrt(self.weight_unit / weight)
