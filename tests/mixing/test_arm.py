"""ARM's algorithm and invariants."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import armfast as af

from oracles import plain_loop
from samples import wavy

LAWS = ("normal", "laplace", af.StudentT(3), stats.logistic())


def polynomials():
    return [af.Linear(), af.Polynomial(2), af.Polynomial(3)]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    rows=st.sampled_from([20, 41, 300, 4200]),
    splits=st.sampled_from([1, 3, 7, 8, 9]),
    variance=st.sampled_from(["own", "holdout", "rice"]),
    errors=st.sampled_from(["normal", LAWS]),
    is_weighted=st.booleans(),
    is_grouped=st.booleans(),
)
def test_likelihoods_equal_the_plain_loop(rows, splits, variance, errors, is_weighted, is_grouped):
    X, y = wavy(rows, 1, seed=splits)
    rng = np.random.default_rng(rows)
    weight, groups = rng.uniform(0.1, 5, rows), rng.integers(rows // 2, size=rows)
    per_row = {"sample_weight": weight if is_weighted else None, "groups": groups if is_grouped else None}
    model = plain_loop.assert_equals_plain_loop(
        polynomials(), X, y, splits=splits, errors=errors, variance=variance, **per_row
    )
    assert model.weights_.min() >= 0
    assert model.weights_.sum() == pytest.approx(1, abs=1e-12)


def test_foreign_candidates_equal_the_plain_loop():
    X, y = wavy(61)
    candidates = [af.Linear(), LinearRegression(), DecisionTreeRegressor(max_depth=2, random_state=1)]
    model = af.ARM(candidates, splits=5).fit(X, y)
    expected = plain_loop.split_log_likelihood(candidates, model.splits_, X, y, variance="holdout")
    np.testing.assert_allclose(model.split_log_likelihood_, expected, rtol=1e-8)


def test_weights_average_each_splits_posterior_and_mix_the_final_fits():
    X, y = wavy(40, noise=0.4)
    priors = np.array([5.0, 2.0, 1.0])
    candidates = [af.Candidate(each, prior=prior) for each, prior in zip(polynomials(), priors, strict=True)]
    model = af.ARM(candidates, splits=30, errors=("normal", "laplace")).fit(X, y)
    by_law = plain_loop.arm_weights(model.split_log_likelihood_, priors.repeat(2))
    np.testing.assert_allclose(model.weights_, by_law.reshape(3, 2).sum(axis=1))
    alone = [each.fit(X, y).predict(X) for each in polynomials()]
    np.testing.assert_allclose(model.predict(X), model.weights_ @ alone)


def test_monte_carlo_errors_match_the_spread_over_seeds():
    X, y = wavy(40, noise=0.5)
    models = [af.ARM(polynomials()[:2], splits=40, random_state=seed).fit(X, y) for seed in range(60)]
    spread = np.std([model.weights_[0] for model in models])
    assert np.mean([model.weights_mc_error_[0] for model in models]) == pytest.approx(spread, rel=0.25)
    assert np.isnan(af.ARM(polynomials(), splits=2).fit(X, y).weights_mc_error_).all()


def test_nothing_that_sees_y_sees_the_test_rows():
    """Invariant 2. With the fits unchanged, a test row's y enters each normal log-likelihood as an exact parabola."""
    X, y = wavy(120)
    split = [(np.arange(60), np.arange(60, 120))]
    tuned = [af.AIR(), af.KernelRegression(), af.PenalizedAIR(), af.MaternRidge(), af.SmoothingSpline(columns=[0])]
    tuned.append(af.RegressionSpline(columns=[0]))
    moved = [y + step * (np.arange(120) == 100) for step in range(4)]
    scores = np.array([af.ARM(tuned, splits=split).fit(X, each).split_log_likelihood_[0] for each in moved])
    np.testing.assert_allclose(np.diff(scores, 3, axis=0), 0, atol=1e-6)


@pytest.mark.parametrize("rows", [200, 5000])
def test_threads_change_no_bit(rows):
    X, y = wavy(rows)
    candidates = [*polynomials(), DecisionTreeRegressor(max_depth=3, max_features=1)]
    fits = [af.ARM(candidates, splits=21, errors=LAWS[:3], n_jobs=n).fit(X, y) for n in (None, 3)]
    np.testing.assert_array_equal(fits[0].split_log_likelihood_, fits[1].split_log_likelihood_)
    np.testing.assert_array_equal(fits[0].predict_interval(X), fits[1].predict_interval(X))


@pytest.mark.parametrize("errors", ["normal", "laplace"])
def test_memory_is_linear_in_the_rows(errors):
    """Invariant 6: rows × splits × candidates would take 1,200 MB."""
    X, y = wavy(100_000, 5)
    tracemalloc.start()
    af.ARM([af.Linear(columns=range(k)) for k in range(1, 6)], splits=300, errors=errors).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


def test_stacking_minimises_held_out_squared_error():
    X, y = wavy(80, 3, noise=0.3)
    candidates = [af.Linear(columns=[0]), af.Linear(columns=[2]), af.Polynomial(3), af.Polynomial(2, columns=[0])]
    model = af.ARM(candidates, splits=12, weighting="stacking").fit(X, y)
    errors = np.hstack([[y[b] - each.fit(X[a], y[a]).predict(X[b]) for each in candidates] for a, b in model.splits_])
    simplex = {"bounds": [(0, 1)] * 4, "constraints": {"type": "eq", "fun": lambda w: w.sum() - 1}}
    best = optimize.minimize(lambda w: np.mean((w @ errors) ** 2), np.full(4, 0.25), tol=1e-14, **simplex)
    np.testing.assert_allclose(model.weights_, best.x, atol=1e-5)


def test_local_variance_nears_the_true_likelihood():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(2000, 3))
    scale = 0.1 + X[:, 1]
    y = X[:, 0] + scale * rng.normal(size=2000)
    local, constant = (af.ARM([af.Linear()], splits=4, variance=each).fit(X, y) for each in ("local", "own"))
    truth = np.mean([stats.norm.logpdf(y - X[:, 0], scale=scale)[test].sum() for _, test in local.splits_])
    assert truth - 15 < local.split_log_likelihood_.mean() < truth + 5
    assert constant.split_log_likelihood_.mean() < truth - 100


def test_one_holdout_candidate_puts_all_on_the_same_rows():
    X, y = wavy(80)
    model = af.ARM([af.Linear(), af.Candidate(af.Linear(), variance="holdout")], splits=1).fit(X, y)
    train, test = model.splits_[0]
    residuals = y - af.Linear().fit(X[train], y[train]).predict(X)
    scales = np.sqrt([np.sum(residuals[train] ** 2) / 37, np.mean(residuals[test[:20]] ** 2)])
    expected = stats.norm.logpdf(residuals[test[20:], None], scale=scales).sum(axis=0)
    np.testing.assert_allclose(model.split_log_likelihood_[0], expected)


def test_a_saturated_fit_gets_no_weight_unless_all_are():
    X, y = wavy(12, 3)
    assert list(af.ARM([af.Linear(), af.Polynomial(2)]).fit(X, y).weights_) == [1, 0]
    assert af.ARM([af.Polynomial(2), af.Polynomial(3)]).fit(X, y).weights_.sum() == pytest.approx(1)


def test_an_inner_mixture_is_differentiable():
    X, y = wavy(100)
    model = af.ARM([af.ARM(polynomials(), splits=4), af.Linear()], splits=4).fit(X, y)
    np.testing.assert_allclose(
        model.gradient(X), np.tensordot(model.weights_, [c.gradient(X) for c in model.candidates_], 1)
    )


def test_summary_shows_losses_and_keeps_names_as_text():
    X, y = wavy(100)
    candidates = [af.Candidate(af.Linear(), name="<b>flat</b>"), af.Polynomial(2)]
    model = af.ARM(candidates, splits=4).fit(pd.DataFrame(X), y)
    loss = np.mean([np.mean((y[b] - af.Linear().fit(X[a], y[a]).predict(X[b])) ** 2) for a, b in model.splits_])
    assert f"{loss:.4g}" in str(model.summary())
    assert "&lt;b&gt;flat" in model.summary()._repr_html_()


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("candidates", []),
        ("candidates", af.Linear()),
        ("splits", 0),
        ("splits", "many"),
        ("splits", 10**9),
        ("train_fraction", 1),
        ("errors", "cauchy"),
        ("errors", stats.cauchy()),
        ("variance", "rice"),
        ("variance", "pooled"),
        ("weighting", "bma"),
        ("random_state", -1),
        ("n_jobs", 0),
        ("executor", 4),
        ("progress", "yes"),
    ],
)
def test_bad_settings_are_named(argument, value):
    with pytest.raises(ValueError, match=argument):
        af.ARM(polynomials()).set_params(**{argument: value}).fit(*wavy(30))


@pytest.mark.parametrize("foreign", [[], [LinearRegression()]])
def test_a_fit_through_its_training_rows_still_wins_on_noise_free_data(foreign):
    X = np.random.default_rng(0).uniform(size=(200, 1))
    model = af.ARM([af.SmoothingSpline(), af.Linear(), *foreign], splits=40).fit(X, np.sin(6 * X[:, 0]))
    assert model.weights_[0] > 0.999
    assert "held-out error alone" in str(model.summary())


def test_a_split_with_no_row_to_calibrate_a_local_variance_is_skipped():
    groups = np.repeat([0, 1, 2], [12, 12, 1])
    model = af.ARM([LinearRegression()], splits=12, train_fraction=0.9, variance="local")
    is_scored = np.isfinite(model.fit(*wavy(25), groups=groups).split_log_likelihood_[:, 0])
    assert is_scored.tolist() == [len(test) > 1 for _, test in model.splits_]
    assert not is_scored.all()


def test_a_law_that_is_not_frozen_is_refused():
    with pytest.raises(ValueError, match=r"errors must be.*frozen"):
        af.ARM([af.Linear()], errors=stats.t).fit(*wavy(20))
