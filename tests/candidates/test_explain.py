import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.regression.linear_model import WLS

import armfast as af
from armfast.candidates.explain import sweeps

from oracles import air as oracle
from samples import wavy


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("group_count", [None, 2, 37])
def test_standard_errors_equal_statsmodels(weighted, group_count, monkeypatch):
    monkeypatch.setattr(sweeps, "CELLS_IN_CACHE", 1)
    X, y = wavy(200)
    rng, truncation = np.random.default_rng(1), {(0,): 3, (1,): 2, (0, 1): 3}
    weight = rng.uniform(1, 9, 200) if weighted else np.ones(200)
    groups = group_count and rng.integers(group_count, size=200)
    Z = oracle.design(X, truncation)
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": groups}} if group_count else {"cov_type": "HC3"}
    expected = WLS(y, Z, weight).fit(**errors).get_prediction(Z).se_mean
    model = af.AIR(basis="polynomial", truncation=truncation).fit(X, y, weight, groups)
    assert_allclose(model.predict_se(X), expected, rtol=1e-6, atol=1e-9)


def test_marginal_effects_average_slopes_and_contrasts():
    X, y = wavy(150)
    level = np.random.default_rng(1).choice(["u", "v", "w"], 150)
    frame, y = pd.DataFrame({"a": X[:, 0], "g": level}), y + (level == "w") * X[:, 0]

    def design(a, g):
        return np.column_stack([a**power * (g == each) for power in (0, 1) for each in "uvw"])

    a, (u, v, w) = X[:, 0], (np.full(150, each) for each in "uvw")
    changes = [design(a + 1, level) - design(a, level), design(a, v) - design(a, u), design(a, w) - design(a, u)]
    expected = WLS(y, design(a, level)).fit(cov_type="HC3").t_test(np.mean(changes, axis=1))
    effects = af.AIR(truncation=1).fit(frame, y).marginal_effects()
    assert effects.names == ["a", "g=v", "g=w"]
    assert_allclose([effects.effect, effects.se], [expected.effect, expected.sd])
    assert "g=w" in repr(effects)


def test_a_row_of_leverage_one_gets_the_pooled_variance():
    X, y = wavy(100)
    X[:, 1] = np.arange(100) == 0
    model = af.AIR(1, truncation=1).fit(X, y)
    assert model.predict_se(X[:1]) == pytest.approx(np.sqrt(np.sum((y - model.predict(X)) ** 2) / 97))


def test_components_are_centred_and_add_up():
    X, y = wavy(200, columns=3)
    model = af.AIR().fit(X, y + X[:, 0] * X[:, 2])
    parts, fitted = model.predict_components(X), model.predict(X)
    assert list(parts) == list(model.truncation_)
    assert_allclose(np.mean(list(parts.values()), axis=1), 0, atol=1e-12)
    assert_allclose(sum(parts.values()), fitted - fitted.mean(), atol=1e-12)


@pytest.mark.parametrize("basis", ["cosine", "polynomial", "fourier"])
def test_sobol_indices_of_the_ishigami_function(basis):
    X = np.random.default_rng(0).uniform(-np.pi, np.pi, (600, 3))
    y = np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2
    first, second, joint = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
    expected = np.array([[first, second, 0], [first + joint, second, joint]]) / (first + second + joint)
    indices = af.AIR(basis=basis, bounds=[(-np.pi, np.pi)] * 3).fit(X, y).sobol_indices()
    assert_allclose([indices.first, indices.total], expected, atol=0.003)


def test_sobol_indices_under_the_training_marginals():
    X, y = wavy(40)
    level = np.random.default_rng(1).choice(["u", "v", "w"], 40)
    frame = pd.DataFrame({"unused": X[:, 1], "a": X[:, 0] ** 2, "g": level})
    model = af.AIR(truncation=3, columns=["a", "g"]).fit(frame, y + (level == "w") * X[:, 0])
    grid = model.predict(frame[["unused", "a"]].merge(frame[["g"]], how="cross")).reshape(40, 40)
    first = np.array([grid.mean(axis=1).var(), grid.mean(axis=0).var()]) / grid.var()
    indices = model.sobol_indices()
    assert_allclose([indices.first, indices.total], [[0, *first], [0, *(1 - first[::-1])]], atol=1e-12)


def test_a_pickle_explains_itself_without_the_rows():
    X, y = wavy(300)
    model = af.AIR().fit(X, y)
    stored = pickle.dumps(model)
    assert X[5, 0].tobytes() not in stored
    assert y[5].tobytes() not in stored
    assert_allclose(pickle.loads(stored).predict_se(X), model.predict_se(X))
    assert_allclose(pickle.loads(stored).sobol_indices().total, model.sobol_indices().total)
