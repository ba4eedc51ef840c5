import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import make_smoothing_spline

import armfast as af
from armfast.candidates.smoothing_spline.learner import SmoothingLearner
from armfast.inputs.training import read_training

from oracles.plain_loop import assert_equals_plain_loop
from oracles.splines import exact_smooth, gcv, smoother_matrix


def truth(x):
    return np.sin(7 * x) + x


def draw(rows, seed=0, noise=0.3):
    """Rising x that are far enough apart for the dense solvers, y, and weights of mean 1."""
    rng = np.random.default_rng(seed)
    x, weight = (np.arange(rows) + 0.8 * rng.random(rows)) / rows, 0.2 + rng.random(rows)
    return x, truth(x) + noise * rng.normal(size=rows), weight / weight.mean()


def train(x, y, weight=None, groups=None, df=np.nan):
    return SmoothingLearner(0, df).fit(read_training(x[:, None], y, weight, groups, [None]).data)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(rows=st.integers(5, 120), share=st.none() | st.floats(0.01, 0.99), seed=st.integers(0, 99))
def test_equals_scipy_at_the_same_penalty(rows, share, seed):
    x, y, weight = draw(rows, seed)
    x, df = 30 * x - 4, share and 2 + share * (rows - 2)
    model = af.SmoothingSpline(df).fit(x[::-1, None], y[::-1], weight[::-1])
    peer, at = make_smoothing_spline(x, y, weight, model.penalty_), np.linspace(x[0], x[-1], 200)
    assert_allclose(model.predict(at[:, None]), peer(at), atol=1e-7)
    assert_allclose(model.gradient(at[:, None])[:, 0], peer(at, 1), atol=1e-7)
    assert_allclose(model.df_, np.trace(smoother_matrix(x, weight, model.penalty_)), rtol=1e-7)
    assert df is None or model.df_ == pytest.approx(df, rel=1e-9)


@pytest.mark.parametrize("df", [2.001, 4, 7.5])
def test_close_knots_and_wide_gaps_cost_no_digits(df):
    x = np.array([0, 1e-9, 3e-9, 0.2, 0.5, 0.5 + 1e-8, 0.7, 1, 1.1, 400])
    y = np.random.default_rng(0).normal(size=len(x))
    model = af.SmoothingSpline(df).fit(x[:, None], y)
    assert model.df_ == pytest.approx(df, rel=1e-6)
    assert_allclose(model.predict(x[:, None]), exact_smooth(x, y, model.penalty_), atol=1e-11)


@pytest.mark.parametrize(("rows", "decimals"), [(40, 9), (150, 9), (150, 1)])
def test_minimises_gcv(rows, decimals):
    x, y, weight = draw(rows)
    x = x.round(decimals)
    penalty = af.SmoothingSpline().fit(x[:, None], y, weight).penalty_
    least = min(gcv(x, y, weight, penalty * np.exp(step)) for step in np.linspace(-3, 3, 31))
    assert gcv(x, y, weight, penalty) < least * (1 + 3e-4)


def test_seldom_interpolates_noise():
    rng = np.random.default_rng(0)
    df = [af.SmoothingSpline().fit(rng.random((30, 1)), rng.normal(size=30)).df_ for _ in range(200)]
    assert np.mean(np.array(df) > 20) < 0.02


def test_ends_of_the_range_of_df():
    x, y, _ = draw(20)
    line = af.SmoothingSpline(2).fit(x[:, None], y)
    assert_allclose(line.predict([[-3], [9]]), np.polyval(np.polyfit(x, y, 1), [-3, 9]))
    assert line.penalty_ == np.inf
    assert_allclose(af.SmoothingSpline(50).fit(x[:, None], y).predict(x[:, None]), y, atol=1e-8)


def test_is_linear_outside_the_data():
    x, y, _ = draw(50)
    model = af.SmoothingSpline().fit(x[:, None], y)
    for end, far in (x[0], -1e3), (x[-1], 1e3):
        expected = model.predict([[end]]) + (far - end) * model.gradient([[end]])[0]
        assert_allclose(model.predict([[far]]), expected)


def test_ties_are_their_weighted_means():
    _, y, weight = draw(40)
    x, knots = np.arange(40.0) % 5, np.arange(5.0)[:, None]
    totals = np.bincount(np.arange(40) % 5, weight)
    on_means = af.SmoothingSpline(3.5).fit(knots, np.bincount(np.arange(40) % 5, weight * y) / totals, totals)
    assert_allclose(af.SmoothingSpline(3.5).fit(x[:, None], y, weight).predict(knots), on_means.predict(knots))


def test_residuals_equal_those_of_the_smoother_matrix():
    x, y, weight = draw(60)
    x = x.round(2)[np.random.default_rng(0).integers(60, size=60)]
    trained = train(x, y, weight)
    smoother = smoother_matrix(x, weight, trained.fit.penalty)
    assert_allclose(trained.own_residuals(), (y - smoother @ y) * np.sqrt(60 / (60 - np.trace(smoother))), atol=1e-9)
    assert_allclose(trained.left_out_residuals(), (y - smoother @ y) / (1 - np.diag(smoother)), atol=1e-9)


@pytest.mark.parametrize("rows", [4096, 4097, 30_000])
def test_thinned_knots_change_nothing_that_matters(rows):
    x, y, _ = draw(rows)
    model = af.SmoothingSpline(40).fit(x[:, None], y)
    assert_allclose(model.predict(x[:, None]), make_smoothing_spline(x, y, lam=model.penalty_)(x), atol=2e-3)
    assert_allclose(af.SmoothingSpline().fit(x[:, None], truth(x)).predict(x[:, None]), truth(x), atol=3e-6)


@pytest.mark.parametrize("rows", [600, 20_000])
def test_groups_keep_shared_noise_out_of_the_fit(rows):
    x, y, _ = draw(rows, noise=0.05)
    groups = np.arange(rows) * 60 // rows
    y = y + 0.4 * np.random.default_rng(1).normal(size=60)[groups]
    by_rows, by_groups = (af.SmoothingSpline().fit(x[:, None], y, groups=given) for given in (None, groups))
    assert by_groups.df_ < 12 < 40 < by_rows.df_
    assert np.mean((by_groups.predict(x[:, None]) - truth(x)) ** 2) < 0.03


def test_left_out_residuals_leave_out_whole_groups():
    x, y, weight = draw(60)
    groups = np.arange(60) % 4
    trained, kept = train(x, y, weight, groups), groups != 1
    expected = y - make_smoothing_spline(x[kept], y[kept], weight[kept], trained.fit.penalty)(x)
    assert_allclose(trained.left_out_residuals()[~kept], expected[~kept], atol=1e-8)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    rows=st.sampled_from([10, 11, 33, 150, 400, 9_000]),
    decimals=st.sampled_from([1, 12]),
    extra=st.sampled_from([None, "sample_weight", "groups"]),
    variance=st.sampled_from(["own", "holdout"]),
)
def test_mixing_equals_the_plain_loop(rows, decimals, extra, variance):
    x, y, weight = draw(rows)
    order = np.random.default_rng(rows).permutation(rows)
    per_row = {extra: weight if extra == "sample_weight" else np.arange(rows) // 2} if extra else {}
    candidates = [af.SmoothingSpline(), af.SmoothingSpline(3.5)]
    assert_equals_plain_loop(
        candidates, x[order, None].round(decimals), y[order], splits=2, variance=variance, **per_row
    )


def test_mixing_refits_no_split(monkeypatch):
    x, y, _ = draw(100)
    sizes, fit = [], SmoothingLearner.fit
    monkeypatch.setattr(SmoothingLearner, "fit", lambda self, data: sizes.append(len(data)) or fit(self, data))
    af.ARM([af.SmoothingSpline(), af.Linear()], splits=20).fit(x[:, None], y)
    assert sizes == [100]


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (af.SmoothingSpline(1.5), np.eye(12, 1), "df must be"),
        (af.SmoothingSpline(), np.eye(12, 2), "takes one column"),
        (af.SmoothingSpline(), pd.DataFrame({"site": ["a", "b"] * 6}), "site.* is a category"),
    ],
)
def test_refusals(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, np.arange(12.0))
