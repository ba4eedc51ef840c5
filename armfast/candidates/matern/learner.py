"""Fits MaternRidge: the main effects say where the lengths start, and give the smooth kernel its trend."""

from dataclasses import replace

import numpy as np

from armfast._native import matern
from armfast.candidates.matern.landmarks import choose_landmarks, missed_variance
from armfast.candidates.matern.tuning import Process, TuningSample, tune
from armfast.candidates.shrinkage.family import ShrinkingLearner
from armfast.candidates.shrinkage.features import Features
from armfast.candidates.shrinkage.main_effects import MainEffects, MainFit
from armfast.candidates.shrinkage.systems import ByFeatures, ByRows, FoldMoments, RidgeSolution
from armfast.candidates.shrinkage.target import Target
from armfast.forms.axis import Axis
from armfast.forms.function import Function
from armfast.forms.matern import MOST_COLUMNS, Kernel, Matern
from armfast.forms.series import Series
from armfast.model.learner import Fit, Trained
from armfast.support.arrays import Floats
from armfast.support.products import dot, gram
from armfast.support.records import frozen, record

_FIRST_REACH = 3.0  # the distance between opposite corners of the data, in lengths
_IMPORTANCE_POWER = 1 / 8
_PROBES = 256  # rows at which the variance that the landmarks miss is measured
_MOST_EXACT_ROWS = 1600  # up to here, making every row a landmark is the cheaper way


@record
class MaternFit(Fit):
    lengths: Floats
    landmarks: int


@frozen
class Trend:
    """Features that are fitted beside the kernel. The first is the constant."""

    features: Features
    deviations: Floats  # of their priors

    def design(self, x: Floats) -> Floats:
        return self.features.design(x) * self.deviations[:, None]

    def beside(self, process: Process) -> "Trend":
        """Return the tuned trend, in units in which the kernel's variance is 1."""
        tuned = np.append(self.deviations[0], self.deviations[1:] * process.trend**0.5)
        return Trend(self.features, tuned / process.signal**0.5)

    def series(self, coefficients: Floats, noise: float) -> Series:
        return self.features.reaching(noise).expand().series(coefficients * self.deviations)


@frozen
class MaternLearner(ShrinkingLearner):
    main_effects: MainEffects
    axes: tuple[Axis, ...]
    is_smooth: bool
    most_landmarks: int

    @property
    def size(self) -> int:
        return self.most_landmarks + self.is_smooth * len(self.main_effects.chosen)

    def finish(self, main: MainFit) -> Trained:
        target, data, prior = main.target, main.target.data, main.posterior.prior
        kernel, trend, rows = self._first_kernel(main), self._first_trend(main), target.sample
        x = data.x[rows]
        groups = None if len(target.folds) == 1 or data.groups is None else data.groups[rows]
        sample = TuningSample(kernel.warp(x), trend.design(x)[1:], target.y[rows], target.weight[rows], groups)
        signal = main.promise * (0.4 if self.is_smooth else 1.0)  # a trend takes the rest
        process, tuned = tune(Process(kernel, signal, trend=1.0, shared=0.2, noise=0.7 * prior.noise), sample)
        if groups is not None:
            process = replace(process, noise=process.noise + process.shared)

        trend = trend.beside(process)
        points = process.kernel.scale(sample.points)
        if len(data) <= _MOST_EXACT_ROWS:
            form, trend_coefficients, solution = _solve_on_all_rows(process, trend, target, points)
        else:
            form, trend_coefficients, solution = _solve_on_landmarks(
                process, trend, target, points, self.most_landmarks
            )
        form = replace(form, coefficients=target.unit * form.coefficients)
        series = trend.series(target.unit * trend_coefficients, prior.noise)

        function = Function.of(data.x.shape[1], data.y_mean, form, series)
        lengths = np.full(function.width, np.inf)
        lengths[[axis.column for axis in kernel.axes]] = 1 / process.kernel.scales
        return target.trained(MaternFit(function, None, lengths, len(form.coefficients)), solution.left_out, tuned)

    def _first_kernel(self, main: MainFit) -> Kernel:
        """Lengths start shorter for columns with larger main effects, but only a little: they may act jointly."""
        importance = main.importance
        leading = np.sort(np.argsort(-importance.astype(np.float32), kind="stable")[:MOST_COLUMNS])
        live = leading[importance[leading] > 0].tolist()
        numbers = [place for place in live if self.axes[place].shares is None]
        categories = [place for place in live if self.axes[place].shares is not None]

        scales = importance[numbers + categories] ** _IMPORTANCE_POWER
        gaps = scales[len(numbers) :]
        gaps /= 2  # two levels lie as far apart as the halves of a number
        scales *= _FIRST_REACH / (np.linalg.norm(scales, 2 if self.is_smooth else 1) or 1.0)
        if self.is_smooth:
            gaps *= gaps / 2  # this kernel starts to fall as half the squared distance
        # The main effects' categories have these rows' shares, by which a level that they lack gets the average effect.
        axes = [self.axes[place] for place in numbers] + [main.features.functions.axes[place] for place in categories]
        return Kernel(tuple(axes), scales, self.is_smooth)

    def _first_trend(self, main: MainFit) -> Trend:
        """Return the constant, and for the smooth kernel each feature that the main effects have a use for."""
        useful = np.flatnonzero(main.posterior.determined > 1e-3) if self.is_smooth else 0
        kept = np.union1d(0, useful)
        return Trend(main.features.take(kept), np.sqrt(main.posterior.prior.variances[kept]))


def _solve_on_all_rows(
    process: Process, trend: Trend, target: Target, sample: Floats
) -> tuple[Matern, Floats, RidgeSolution]:
    points = np.empty_like(sample)
    points[:, target.sample] = sample
    features, matrix = trend.design(target.data.x), process.kernel.matrix(points, points)
    matrix += gram(features.T)
    if target.data.weight is not None:
        matrix *= np.outer(target.root_weight, target.root_weight)
    solution = ByRows(matrix, target).solve_for_new_rows(process.noise / process.signal)
    coefficients = solution.coefficients * target.root_weight
    return Matern(process.kernel, points, coefficients), dot(features, coefficients), solution


def _solve_on_landmarks(
    process: Process, trend: Trend, target: Target, sample: Floats, most: int
) -> tuple[Matern, Floats, RidgeSolution]:
    kernel = process.kernel
    landmarks = sample.take(choose_landmarks(kernel, sample, most), axis=1)
    count = landmarks.shape[1]
    size = count + len(trend.deviations)

    def design(x: Floats) -> Floats:
        features = np.empty((size, len(x)))
        matern.matrix(landmarks, kernel.scale(kernel.warp(x)), kernel.gaps, kernel.is_smooth, features[:count])
        features[count:] = trend.design(x)
        return features

    roughness = np.eye(size)
    roughness[:count, :count] = among_landmarks = kernel.matrix(landmarks, landmarks)
    penalty = process.noise / process.signal + missed_variance(kernel, landmarks, among_landmarks, sample[:, -_PROBES:])
    solution = ByFeatures(FoldMoments.of(design, size, target), target, roughness).solve_for_new_rows(penalty)
    return Matern(kernel, landmarks, solution.coefficients[:count]), solution.coefficients[count:], solution
