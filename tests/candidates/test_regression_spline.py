import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import armfast as af
from armfast.candidates.regression_spline.learner import RegressionSplineLearner

from oracles.plain_loop import assert_equals_plain_loop
from oracles.splines import regression_spline


def draw(rows, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    x = rng.random(rows)
    return x, np.sin(9 * x) + noise * rng.normal(size=rows), 0.2 + rng.random(rows)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(rows=st.integers(150, 300), knots=st.integers(0, 15))
def test_equals_least_squares_on_scipys_bsplines(rows, knots):
    x, y, weight = draw(rows, knots)
    model, at = af.RegressionSpline(knots).fit(x[:, None], y, weight), np.linspace(x.min(), x.max(), 100)
    assert_allclose(model.predict(at[:, None]), regression_spline(x, y, weight, knots, at)[0], atol=1e-9)
    assert (model.n_knots_, model.rank_) == (knots, knots + 4)


@pytest.mark.parametrize(("criterion", "cost"), [("aic", 2), ("bic", np.log(120))])
@pytest.mark.parametrize("seed", range(5))
def test_chooses_as_brute_force_does(criterion, cost, seed):
    x, y, weight = draw(120, seed)
    scores = [120 * np.log(regression_spline(x, y, weight, knots, x)[1]) + cost * knots for knots in range(9)]
    model = af.RegressionSpline(np.arange(9)[::-1], criterion=criterion).fit(x[:, None], y, weight)
    assert model.n_knots_ == np.argmin(scores)


def test_an_exact_cubic_needs_no_knot_and_continues_as_a_line():
    x = np.linspace(0, 1, 50)
    model = af.RegressionSpline().fit(x[:, None], x**3 - x)
    assert model.n_knots_ == 0
    assert_allclose(model.predict([[-2], [0.5], [3]]), [2, -0.375, 4])


def test_empty_knot_intervals_are_bridged():
    x = np.r_[np.linspace(0, 0.2, 30), np.linspace(0.8, 1, 30)]
    model, at = af.RegressionSpline(9).fit(x[:, None], 5 * x), np.linspace(0, 1, 50)
    assert model.rank_ == 10
    assert_allclose(model.predict(at[:, None]), 5 * at, atol=1e-9)
    y = np.random.default_rng(0).normal(size=60)
    assert_allclose(model.fit(x[:, None], y).predict(x[:, None]), regression_spline(x, y, np.ones(60), 9, x)[0])


def test_the_choice_passes_over_terms_that_the_rows_barely_touch():
    x = np.r_[np.linspace(0, 0.335, 60), 1]
    y = np.r_[np.zeros(59), 1, 0] + 0.01 * np.random.default_rng(0).normal(size=61)
    at = np.linspace(0, 1, 50)[:, None]
    assert np.abs(af.RegressionSpline(2).fit(x[:, None], y).predict(at)).max() > 1e3
    assert np.abs(af.RegressionSpline((0, 2)).fit(x[:, None], y).predict(at)).max() < 10


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    rows=st.sampled_from([10, 21, 40, 150, 600, 9_000]),
    shape=st.sampled_from([np.positive, np.square, lambda x: x.round(1)]),
    noise=st.sampled_from([0.3, 1e-5]),
    extra=st.sampled_from([None, "sample_weight", "groups"]),
    variance=st.sampled_from(["own", "holdout"]),
)
def test_mixing_equals_the_plain_loop(rows, shape, noise, extra, variance):
    x, y, weight = draw(rows, rows, noise)
    per_row = {extra: weight if extra == "sample_weight" else np.arange(rows) // 2} if extra else {}
    candidates = [af.RegressionSpline(), af.RegressionSpline(4), af.RegressionSpline((1, 7), criterion="bic")]
    assert_equals_plain_loop(candidates, shape(x)[:, None], y, splits=4, variance=variance, **per_row)


@pytest.mark.parametrize("wild", [1e2, 1e5, 1e9])
@pytest.mark.parametrize("rows", [60, 9_000])
def test_a_wild_y_costs_the_other_half_of_the_rows_no_digits(rows, wild):
    x, y, _ = draw(rows)
    y[7] = wild
    assert_equals_plain_loop([af.RegressionSpline(), af.RegressionSpline(4)], x[:, None], y, splits=8)


@pytest.mark.parametrize("rows", [100, 30_000])
def test_mixing_shares_all_work_and_stacks_as_the_plain_loop_does(monkeypatch, rows):
    x, y, weight = draw(rows)
    mixer = af.ARM([af.RegressionSpline(), af.Polynomial(5)], splits=6, weighting="stacking")
    with monkeypatch.context() as patch:
        patch.delattr(RegressionSplineLearner, "family")
        expected = mixer.fit(x[:, None], y, weight).weights_
    monkeypatch.setattr(RegressionSplineLearner, "fit", None)
    assert_allclose(mixer.fit(x[:, None], y, weight).weights_, expected, atol=1e-7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_knots": -1}, "n_knots"),
        ({"n_knots": [1, 2.5]}, "n_knots"),
        ({"n_knots": ()}, "n_knots"),
        ({"n_knots": range(10**9)}, "Too many"),
        ({"n_knots": 10**6}, "Too many"),
        ({"criterion": "best"}, "criterion"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        af.RegressionSpline(**arguments).fit(np.eye(12, 1), np.arange(12.0))
