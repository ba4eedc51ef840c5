"""Equations 1 and 2 of Yang's section 5, with a fresh fit of every candidate at every step."""

import numpy as np
from scipy.special import softmax

from armfast.inputs.training import read_training

from oracles.plain_loop import log_likelihood


def sequential_arm(candidates, X, y, burn_in, *, errors=("normal",), variance="own", priors=1.0, **per_row):
    """Return the path of the weights, and each step's mixture at the rows of X. Groups must be runs of rows."""
    training = read_training(X, y, per_row.get("sample_weight"), per_row.get("groups"), [None])
    data, root, rows = training.data, training.data.root_weight, len(y)
    learners = [each._prepare(training.predictors) for each in candidates]
    stops = np.arange(rows) if data.groups is None else np.flatnonzero(np.diff(data.groups, prepend=-1))
    stops = [*stops[stops >= (burn_in // 2 if variance == "holdout" else burn_in)], rows]

    logs = np.zeros((len(learners), len(errors))) + np.log(np.reshape(priors, (-1, 1)))
    path, mixtures, one_step = [], [], [[] for _ in learners]
    for stop, end in zip(stops, [*stops[1:], rows], strict=True):
        fits = [learner.fit(data.take(np.arange(stop))) for learner in learners]
        predictions = np.array([each.fit.predict(data) for each in fits])
        if stop >= burn_in:
            path.append(softmax(logs).sum(axis=1))
            mixtures.append(path[-1] @ predictions)
        for j, scored in enumerate(((y - predictions) * root)[:, stop:end]):
            if variance == "own":
                calibration = fits[j].own_residuals() * root[:stop]
            elif variance == "rice":
                calibration = np.diff(y[np.argsort(data.x[:stop, 0])]) / np.sqrt(2)
            else:
                calibration = np.array(one_step[j])
            if stop >= burn_in:
                logs[j] += [log_likelihood(law, calibration, scored) for law in errors]
            one_step[j].extend(scored)
    return np.array(path), np.array(mixtures)
