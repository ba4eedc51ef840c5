import numpy as np
import pytest

import armfast as af
from armfast.inputs.training import read_training
from armfast.mixing.library import default_library


def library_for(X):
    return list(map(repr, default_library(read_training(X, np.zeros(len(X)), None, None, [None]).predictors)))


def has_polynomials(X):
    return any("polynomial" in name for name in library_for(X))


def test_the_library_follows_the_shape():
    rng = np.random.default_rng(0)
    assert "PenalizedAIR()" not in library_for(rng.uniform(size=(100, 1)))
    assert {"Linear()", "PenalizedAIR()"} <= set(library_for(rng.uniform(size=(100, 5))))
    assert "Linear()" not in library_for(rng.uniform(size=(30, 200)))


def test_polynomials_are_offered_only_where_the_rows_fill_their_box():
    X = np.random.default_rng(0).uniform(size=(300, 4))
    assert has_polynomials(X)
    assert not has_polynomials(np.vstack([X, [30, 0.5, 0.5, 0.5]]))
    assert not has_polynomials(X.cumsum(axis=1))


def test_noise_free_output_is_matched_closely():
    X = np.random.default_rng(0).uniform(-np.pi, np.pi, (1500, 3))
    y = np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2
    assert af.ARM(splits=4).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 1 - 1e-4


@pytest.mark.parametrize("shape", [(100, 1), (100, 8), (30, 200)])
def test_pure_noise_gives_about_its_mean(shape):
    rng = np.random.default_rng(0)
    model = af.ARM().fit(rng.normal(size=shape), rng.normal(size=shape[0]))
    assert model.predict(rng.normal(size=(300, shape[1]))).std() < 0.3


def test_one_far_row_spoils_no_prediction():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(500, 3))
    truth = np.sin(4 * X[:, 0]) + 2 * X[:, 0] * X[:, 1]
    training = np.vstack([[1e4, -1e3, 0.5], X[1:200]])
    assert af.ARM().fit(training, truth[:200] + 0.1 * rng.normal(size=200)).score(X[200:], truth[200:]) > 0.95


def test_one_wild_y_does_not_hand_the_weight_to_the_worst_candidate():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (800, 2))
    truth = 3 * np.sin(4 * X[:, 0]) + 3 * X[:, 0] * X[:, 1]
    y = truth[:300] + np.append(20, 0.5 * rng.normal(size=299))
    assert af.ARM(splits=4).fit(X[:300], y).score(X[300:], truth[300:]) > 0.98
    assert af.ARM(splits=4, errors="normal").fit(X[:300], y).score(X[300:], truth[300:]) < 0.98
