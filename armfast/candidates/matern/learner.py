"""Fits MaternRidge: the main effects say where the lengths start, and give the smooth kernel its trend."""

from dataclasses import dataclass, replace

import numpy as np

from armfast._native import matern
from armfast.candidates.matern.landmarks import choose_landmarks, landmark_count, missed_variance
from armfast.candidates.matern.tuning import Process, Sample, tune
from armfast.candidates.shrinkage.family import ShrinkingLearner
from armfast.candidates.shrinkage.features import Features
from armfast.candidates.shrinkage.main_effects import MainEffects, MainFit
from armfast.candidates.shrinkage.systems import ByFeatures, ByRows, Moments, Solution
from armfast.candidates.shrinkage.target import Target
from armfast.forms.axis import Axis
from armfast.forms.function import Function
from armfast.forms.matern import MOST_COLUMNS, Kernel, Matern
from armfast.forms.series import Series
from armfast.model.learner import Fit, Trained
from armfast.support.arrays import Floats, Indices
from armfast.support.records import record

_FIRST_REACH = 3.0  # the distance between opposite corners of the data, in lengths
_PROBES = 256
_MOST_EXACT_ROWS = 1600  # up to here, making every row a landmark is the cheaper way


@record
class MaternFit(Fit):
    lengths: Floats
    landmarks: int


@dataclass(frozen=True, eq=False)
class Trend:
    """Features that are fitted beside the kernel. The first is the constant."""

    features: Features
    deviations: Floats  # of their priors, where the kernel's is 1

    def design(self, x: Floats) -> Floats:
        return self.features.design(x) * self.deviations[:, None]


@dataclass(frozen=True, eq=False)
class MaternLearner(ShrinkingLearner):
    main_effects: MainEffects
    axes: tuple[Axis, ...]
    is_smooth: bool

    def finish(self, main: MainFit) -> Trained:
        target, data, prior = main.target, main.target.data, main.posterior.prior
        kernel, kept = self._first_kernel(main), self._trend_features(main)
        deviations, rows = np.sqrt(prior.variances[kept]), target.sample
        trend_values = main.values[main.features.factors[kept[1:], 0]] * deviations[1:, None]
        sample = Sample(kernel.warp(data.x[rows]), trend_values, target.y[rows], target.weight[rows])
        signal = main.promise * (0.4 if self.is_smooth else 1.0)
        process, tuned = tune(Process(kernel, signal, 1.0, 0.7 * prior.noise), sample)

        deviations[1:] *= process.trend**0.5
        trend = Trend(main.features.take(kept), deviations / process.signal**0.5)
        solve = _solve_on_all_rows if len(data) <= _MOST_EXACT_ROWS else _solve_on_landmarks
        form, trend_coefficients, solution = solve(process, trend, target, process.kernel.scale(sample.points))

        series = (
            trend.features.reaching(prior.noise).expand().series(target.unit * trend_coefficients * trend.deviations)
        )
        forms = [replace(form, coefficients=target.unit * form.coefficients)] * bool(kernel.axes)
        varying = [Series(series.terms, np.append(0, series.coefficients[1:]))] * (len(kept) > 1)
        level = series.coefficients[0] + (0 if kernel.axes else target.unit * form.coefficients.sum())
        function = Function.of(data.x.shape[1], data.y_mean + level, *forms, *varying)
        lengths = np.full(function.width, np.inf)
        lengths[[axis.column for axis in kernel.axes]] = 1 / process.kernel.scales
        return target.trained(MaternFit(function, None, lengths, len(form.coefficients)), solution.left_out, tuned)

    def _first_kernel(self, main: MainFit) -> Kernel:
        """Lengths start shorter for columns with larger main effects, but only a little: they may act jointly."""
        importance = main.importance
        places = np.sort(np.argsort(-importance.astype(np.float32), kind="stable")[:MOST_COLUMNS])
        places = sorted(places[importance[places] > 0].tolist(), key=lambda place: self.axes[place].shares is not None)
        is_category = np.array([self.axes[place].shares is not None for place in places], dtype=bool)
        # These rows' shares, with which a level that they lack gets the average effect.
        axes = [self.axes[p] if self.axes[p].shares is None else main.features.functions.axes[p] for p in places]
        scales = importance[places] ** 0.125 * np.where(is_category, 0.5, 1)
        scales *= _FIRST_REACH / (np.linalg.norm(scales, 2 if self.is_smooth else 1) or 1.0)
        if self.is_smooth:
            scales[is_category] **= 2  # this kernel starts to fall as half the squared distance
            scales[is_category] /= 2
        return Kernel(tuple(axes), scales, self.is_smooth)

    def _trend_features(self, main: MainFit) -> Indices:
        """Return the constant, and for the smooth kernel each feature that the main effects have a use for."""
        is_kept = (main.posterior.determined > 1e-3) & self.is_smooth
        is_kept[0] = True
        return np.flatnonzero(is_kept)


def _solve_on_all_rows(
    process: Process, trend: Trend, target: Target, sample: Floats
) -> tuple[Matern, Floats, Solution]:
    points = np.empty_like(sample)
    points[:, target.sample] = sample
    features, matrix = trend.design(target.data.x), process.kernel.matrix(points, points)
    matrix += features.T @ features
    if target.data.weight is not None:
        matrix *= np.outer(target.root_weight, target.root_weight)
    solution = ByRows(matrix, target).solve_for_new_rows(process.noise / process.signal)
    coefficients = solution.coefficients * target.root_weight
    return Matern(process.kernel, points, coefficients), features @ coefficients, solution


def _solve_on_landmarks(
    process: Process, trend: Trend, target: Target, sample: Floats
) -> tuple[Matern, Floats, Solution]:
    kernel = process.kernel
    landmarks = sample.take(choose_landmarks(kernel, sample, landmark_count(len(target), kernel.is_smooth)), axis=1)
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
    solution = ByFeatures(Moments.of(design, size, target), target, roughness).solve_for_new_rows(penalty)
    return Matern(kernel, landmarks, solution.coefficients[:count]), solution.coefficients[count:], solution
