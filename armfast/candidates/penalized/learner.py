"""Fits PenalizedAIR: the main effects first, and then again with the interactions that they suggest."""

from functools import partial

import numpy as np

from armfast.candidates.additive.layout import Layout
from armfast.candidates.explain.components import Decomposition
from armfast.candidates.explain.inference import Inference
from armfast.candidates.penalized.covariance import covariance_root
from armfast.candidates.penalized.interactions import MOST_TERMS, Pool
from armfast.candidates.shrinkage.evidence import shrink
from armfast.candidates.shrinkage.family import ShrinkingLearner
from armfast.candidates.shrinkage.features import sum_by
from armfast.candidates.shrinkage.main_effects import MainEffects, MainFit
from armfast.forms.function import Function
from armfast.model.learner import Fit, Trained
from armfast.support.arrays import Floats
from armfast.support.records import frozen, record

_STEPS = 3


@record
class PenalizedFit(Fit):
    inference: Inference
    decomposition: Decomposition
    term_freedom: Floats  # the degrees of freedom of each term of the series
    noise: float  # the standard deviation of a row of mean weight
    rows: int


@frozen
class PenalizedLearner(ShrinkingLearner):
    layout: Layout
    main_effects: MainEffects
    pool: Pool

    has_complexity = True

    @property
    def size(self) -> int:
        return len(self.main_effects.chosen) + min(len(self.pool.owners), MOST_TERMS)

    def finish(self, main: MainFit) -> Trained:
        target, features, posterior = main.target, main.features, main.posterior
        if len(self.pool.owners):
            features, prior = self.pool.extend(main)
            posterior = shrink(features, target, prior, _STEPS)
        data, prior, expansion = target.data, posterior.prior, features.reaching(posterior.prior.noise).expand()
        series = expansion.series(target.unit * posterior.coefficients)
        function = Function.of(data.x.shape[1], data.y_mean, series)
        ridge = posterior.solution.factor.ridge
        root = partial(covariance_root, features, expansion, np.sqrt(prior.variances), ridge, target, function)
        fit = PenalizedFit(
            function,
            float(posterior.determined.sum()),
            Inference.of(series, data.x, root),
            Decomposition.of(series, data.x, self.layout),
            sum_by(expansion.term[: len(features)], posterior.determined, len(series.terms)),
            data.y_spread * prior.noise**0.5,
            len(data),
        )
        return target.trained(fit, posterior.solution.left_out, posterior.tuned)
