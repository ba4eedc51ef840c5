import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import armfast as af
from armfast.candidates.network.training import Objective

from oracles.network import half_loss


def two_units(X):
    return 2 * expit(X @ [4, -3, 1]) - 3 * expit(X @ [1, 5, 0] - 3)


def draw(rows, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 3))
    return X, two_units(X) + noise * rng.normal(size=rows)


def risk(model):
    X, truth = draw(2000, seed=99, noise=0)
    return np.mean((model.predict(X) - truth) ** 2)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from([1, 7, 8, 9, 16, 17, 33, 3000]), st.integers(1, 4), st.integers(1, 4))
def test_loss_and_slope_equal_the_formula(rows, features, hidden):
    rng = np.random.default_rng(rows)
    problem = rng.normal(size=(features, rows)), rng.normal(size=rows), rng.random(rows), hidden, 0.3
    objective = Objective(*problem)
    at = rng.normal(size=objective.size)
    steps = 1e-5 * np.eye(len(at))
    slope = [(half_loss(at + step, *problem) - half_loss(at - step, *problem)) / 2e-5 for step in steps]
    found = objective.loss.with_slope(at)
    assert_allclose(found[0], half_loss(at, *problem), rtol=1e-12)
    assert_allclose(found[1], slope, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("rows", "hidden"), [(20, 1), (129, 2), (700, 9)])
def test_a_long_descent_ends_where_the_slope_vanishes(rows, hidden):
    X, y = draw(rows)
    problem, rng = (X.T.copy(), y, np.linspace(0.5, 2, rows), hidden, 0.3), np.random.default_rng(0)
    objective = Objective(*problem)
    at = rng.normal(size=objective.size)
    assert_allclose(objective.loss.descend(at, 2000, 0.0, 1), 2 * half_loss(at, *problem), rtol=1e-12)
    assert_allclose(objective.loss.with_slope(at)[1], 0, atol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_any_seed_comes_near_the_parametric_risk(seed):
    assert risk(af.NeuralNet(random_state=seed).fit(*draw(1000, seed))) < 2.5 * 0.1**2 * 16 / 1000


@pytest.mark.parametrize(("rows", "hidden", "limit"), [(12_000, 3, 4e-5), (400, 45, 1.5e-3)])
def test_many_rows_or_units(rows, hidden, limit):
    assert risk(af.NeuralNet(hidden).fit(*draw(rows))) < limit


def test_the_seed_fixes_the_fit():
    X, y = draw(100)
    first, again, other = (af.NeuralNet(random_state=seed).fit(X, y).predict(X) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).any()


def test_rows_of_little_weight_hardly_count():
    X, y = draw(600)
    is_spoilt = np.arange(600) % 3 == 0
    assert risk(af.NeuralNet().fit(X, y + 5 * is_spoilt, np.where(is_spoilt, 1e-8, 1))) < 1e-3


def test_a_category_interacts_with_a_number():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.random(400), "arm": rng.choice(["a", "b"], 400)})
    y = np.where(X["arm"] == "a", X["dose"], -X["dose"])
    assert af.NeuralNet(4).fit(X, y).score(X, y) > 0.999


def test_heavy_decay_leaves_the_mean():
    X, y = draw(100)
    assert_allclose(af.NeuralNet(decay=1e9).fit(X, y).predict(X), y.mean(), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"), [({"hidden": 0}, "hidden"), ({"decay": -1}, "decay"), ({"hidden": 10**6}, "Too many")]
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        af.NeuralNet(**options).fit(*draw(20))
