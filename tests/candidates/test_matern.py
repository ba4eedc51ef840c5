import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import armfast as af
from armfast._native import matern
from armfast.candidates.matern import estimator, learner
from armfast.candidates.matern.tuning import Block, Process, differentiate
from armfast.forms.axis import COSINE, Axis
from armfast.forms.matern import Kernel

from oracles.shrinkage import log_likelihood, matern_matrix

SIZES = st.sampled_from([1, 7, 8, 9, 15, 16, 17, 255, 256, 257, 530])
both = pytest.mark.parametrize("smoothness", [0.5, 1.5])


def points_of(rng, count, numbers, categories):
    return np.vstack([rng.uniform(size=(numbers, count)), rng.integers(3, size=(categories, count))])


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.uniform(size=rows), "b": rng.lognormal(size=rows), "idle": rng.normal(size=rows)})
    X = X.assign(c=rng.choice(list("uvw"), rows, p=[0.5, 0.3, 0.2]), d=rng.choice(list("pq"), rows))
    truth = (np.sin(6 * X.a) * np.tanh(X.b) + X.a * (X.c == "v") + 0.5 * (X.d == "p")).to_numpy()
    return X, truth + 0.1 * rng.normal(size=rows), truth


@settings(derandomize=True, deadline=None, max_examples=40)
@given(SIZES, st.integers(0, 4), st.integers(0, 2), st.booleans())
def test_loops_equal_the_definition(count, numbers, categories, is_smooth):
    rng = np.random.default_rng(count)
    points, landmarks = (points_of(rng, size, numbers, categories) for size in (5, count))
    gaps, coefficients = rng.uniform(size=categories), rng.normal(size=count)
    expected = matern_matrix(points, landmarks, gaps, is_smooth)
    matrix, sums = np.empty((5, count)), np.zeros(5)
    matern.matrix(points, landmarks, gaps, is_smooth, matrix)
    matern.sums(points, landmarks, gaps, is_smooth, coefficients, sums)
    assert_allclose(matrix, expected, rtol=1e-13)
    assert_allclose(sums, expected @ coefficients, atol=1e-12)


@pytest.mark.parametrize(("rows", "is_smooth"), [(17, True), (40, False), (260, True)])
def test_the_likelihood_gradient_equals_differences(rows, is_smooth):
    rng = np.random.default_rng(rows)
    axes = (Axis(COSINE, 0), Axis(COSINE, 1), Axis.of_levels(2, np.ones(3) / 3))
    process, trend = (
        Process(Kernel(axes, np.array([2.0, 0.5, 0.3]), is_smooth), 0.7, 1.3, 0.4, 0.2),
        rng.normal(size=(2, rows)),
    )
    groups = rng.integers(5, size=rows)
    block = Block(
        points_of(rng, rows, 2, 1),
        trend.T @ trend,
        groups[:, None] == groups,
        rng.normal(size=rows),
        rng.uniform(0.5, 2, rows),
    )
    ups, downs = (
        [log_likelihood(process.with_logs(process.logs + h), block) for h in d * np.eye(7)] for d in (1e-5, -1e-5)
    )
    assert_allclose(differentiate(process, block)[0], np.subtract(ups, downs) / 2e-5, rtol=1e-5, atol=1e-5)


@both
def test_it_finds_the_function_and_the_idle_column(smoothness):
    model = af.MaternRidge(smoothness).fit(*sample(400)[:2])
    X, _, truth = sample(500, seed=1)
    assert np.mean((model.predict(X) - truth) ** 2) < 0.02 * truth.var()
    assert model.length_scales_[2] > 5 * model.length_scales_[0]


@both
def test_landmarks_come_close_to_the_exact_fit(smoothness, monkeypatch):
    X, y, _ = sample(500)
    weight, new = np.linspace(0.5, 2, 500), sample(200, seed=1)[0]
    exact = af.MaternRidge(smoothness).fit(X, y, weight)
    monkeypatch.setattr(learner, "_MOST_EXACT_ROWS", 0)
    monkeypatch.setattr(estimator, "landmark_count", lambda *_: 300)
    sparse = af.MaternRidge(smoothness).fit(X, y, weight)
    assert (exact.n_landmarks_, sparse.n_landmarks_) == (500, 300)
    assert np.std(exact.predict(new) - sparse.predict(new)) < 0.03


@both
def test_repeated_rows_give_each_landmark_once(smoothness):
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(1700, 2))
    table = rng.normal(size=(4, 4))
    model = af.MaternRidge(smoothness).fit(X, table[tuple(X.T)] + 0.1 * rng.normal(size=1700))
    assert model.n_landmarks_ == 16
    assert_allclose(model.predict(X), table[tuple(X.T)], atol=0.05)


@both
def test_the_evaluator_agrees_with_the_loops_and_with_differences(smoothness):
    X, y, _ = sample(150)
    model = af.MaternRidge(smoothness).fit(X, y)
    X = pd.concat([X, X[:5].assign(a=[-9, -0.02, 1.02, 1.2, 50])])  # the training rows lie on the rough kernel's kinks
    few = [X[start : start + 5] for start in range(0, len(X), 5)]
    assert_allclose(np.concatenate([model.predict(rows) for rows in few]), model.predict(X), atol=1e-10)
    assert_allclose(np.concatenate([model.gradient(rows) for rows in few]), model.gradient(X), atol=1e-9)
    differences = (model.predict(X.assign(a=X.a + 1e-7)) - model.predict(X.assign(a=X.a - 1e-7))) / 2e-7
    assert_allclose(model.gradient(X)[:, 0], differences, atol=1e-4)


@both
@pytest.mark.parametrize("rows", [3, 30])
def test_unknown_levels_get_the_average_prediction(smoothness, rows):
    X, y, _ = sample(150)
    model, new = af.MaternRidge(smoothness).fit(X, y), X[:rows]
    expected = sum(
        np.mean(X.c == c) * np.mean(X.d == d) * model.predict(new.assign(c=c, d=d)) for c in "uvw" for d in "pq"
    )
    with pytest.warns(UserWarning, match="new"):
        assert_allclose(model.predict(new.assign(c="new", d="new")), expected, atol=1e-10)


@pytest.mark.parametrize("smoothness", [2.5, "rough", None, [0.5]])
def test_other_smoothness_is_refused(smoothness):
    with pytest.raises(ValueError, match="smoothness"):
        af.MaternRidge(smoothness).fit(*sample(20)[:2])
