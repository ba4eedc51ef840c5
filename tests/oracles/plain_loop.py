"""ARM as the paper states it: refit every prepared candidate on every split."""

import numpy as np
from scipy import optimize, special, stats

import armfast as af
from armfast.inputs.training import read_training
from armfast.model.base import Estimator


def log_likelihood(errors, calibration, scored):
    """Of the scored residuals, under a law whose scale comes from the calibration ones."""
    if not np.isfinite(calibration).all():
        return -np.inf
    root_mean_square = np.sqrt(np.mean(calibration**2))
    if errors == "normal":
        return stats.norm.logpdf(scored, scale=root_mean_square).sum()
    if errors == "laplace":
        return -np.sum(np.log(2 * np.abs(calibration).mean()) + np.abs(scored) / np.abs(calibration).mean())
    if isinstance(errors, af.StudentT):
        df = errors.df

        def slope(scale):
            return np.mean((df + 1) * calibration**2 / (df * scale**2 + calibration**2)) - 1

        scale = optimize.brentq(slope, 1e-9 * root_mean_square, 2 * root_mean_square, xtol=1e-300, rtol=1e-14)
        return stats.t.logpdf(scored, df, scale=scale).sum()
    scale = root_mean_square / errors.std()
    return (errors.logpdf(scored / scale) - np.log(scale)).sum()


def split_log_likelihood(candidates, splits, X, y, *, sample_weight=None, groups=None, errors="normal", variance="own"):
    """Return splits × (candidates × laws). Every weight must be positive."""
    training = read_training(X, y, sample_weight, groups, [None])
    data, root = training.data, training.data.root_weight
    learners = [each._prepare(training.predictors) if isinstance(each, Estimator) else each for each in candidates]
    table = []
    for train, test in splits:
        scored = test[len(test) // 2 :] if variance == "holdout" else test
        table.append([])
        for learner in learners:
            if hasattr(learner, "predict"):
                residuals = data.y - learner.fit(X[train], data.y[train]).predict(X)
            else:
                trained = learner.fit(data.take(train))
                residuals = data.y - trained.fit.predict(data)
            if variance == "own":
                calibration = trained.own_residuals() * root[train]
            elif variance == "holdout":
                calibration = (residuals * root)[test[: len(test) // 2]]
            else:
                rows = train[np.argsort(data.x[train, 0], kind="stable")]
                calibration = np.diff(data.y[rows]) / np.hypot(1 / root[rows[1:]], 1 / root[rows[:-1]])
            for law in errors if isinstance(errors, tuple) else (errors,):
                value = log_likelihood(law, calibration, (residuals * root)[scored])
                table[-1].append(value + np.log(root[scored]).sum())
    return np.array(table)


def arm_weights(log_likelihood, priors=1.0):
    return special.softmax(log_likelihood + np.log(priors), axis=1).mean(axis=0)


def assert_equals_plain_loop(candidates, X, y, *, splits=6, errors="normal", variance="own", **per_row):
    """Invariant 1. `per_row` may hold sample_weight and groups. Returns the fitted mixture."""
    model = af.ARM(candidates, splits=splits, errors=errors, variance=variance).fit(X, y, **per_row)
    expected = split_log_likelihood(candidates, model.splits_, X, y, errors=errors, variance=variance, **per_row)
    np.testing.assert_allclose(model.split_log_likelihood_, expected, rtol=1e-8, atol=1e-8)
    return model
