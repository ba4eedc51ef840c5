"""Linear and Polynomial, against exact rational arithmetic, NumPy and statsmodels."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

import armfast as af
from armfast.candidates.least_squares.learner import PowerLearner

from oracles.plain_loop import assert_equals_plain_loop
from samples import wavy


def exact_least_squares(design, y):
    """Solve the normal equations in fractions, by Gauss and Jordan's elimination."""
    columns = [[Fraction(value) for value in column] for column in np.column_stack([design, y]).T.tolist()]
    system = [[sum(map(Fraction.__mul__, a, b)) for b in columns] for a in columns[:-1]]
    for k in range(len(system)):
        system[k] = pivot = [value / system[k][k] for value in system[k]]
        for i, row in enumerate(system):
            system[i] = row if i == k else [a - row[k] * b for a, b in zip(row, pivot, strict=True)]
    return np.array([float(row[-1]) for row in system])


def coefficients(model):
    return np.append(model.intercept_, model.coef_)


@pytest.mark.parametrize("noise", [0, 2000])
def test_quintic_with_unit_coefficients_keeps_nine_digits(noise):
    """The shape of NIST's Wampler problems, in which the intercept is a millionth of y."""
    x = np.arange(21.0)[:, None]
    powers = x ** np.arange(6)
    y = powers.sum(axis=1) + np.round(noise * np.random.default_rng(0).normal(size=21))
    expected = exact_least_squares(powers, y)
    np.testing.assert_allclose(coefficients(af.Polynomial(5).fit(x, y)), expected, rtol=1e-9)
    np.testing.assert_allclose(coefficients(af.Linear().fit(powers[:, 1:], y)), expected, rtol=1e-9)


def test_longley_keeps_nine_digits():
    data = sm.datasets.longley.load_pandas()
    expected = exact_least_squares(sm.add_constant(data.exog), data.endog)
    np.testing.assert_allclose(coefficients(af.Linear().fit(data.exog, data.endog)), expected, rtol=1e-9)


@pytest.mark.parametrize("rows", [30, 20_000])
def test_condition_of_1e10_loses_no_column(rows):
    rng = np.random.default_rng(0)
    left, right = np.linalg.qr(rng.normal(size=(rows, 10)))[0], np.linalg.qr(rng.normal(size=(10, 10)))[0]
    X = left * np.logspace(0, -10, 10) @ right
    model = af.Linear().fit(X, left[:, -1])
    assert model.rank_ == 11
    np.testing.assert_allclose(model.predict(X), left[:, -1], atol=1e-4)


def test_later_dependent_columns_are_dropped():
    X, y = wavy(50)
    seconds = 1.7e9 + 200 * X[:, 0]
    model = af.Linear().fit(np.column_stack([seconds, seconds / 60, np.ones(50), X[:, 1], 32 + 1.8 * X[:, 1]]), y)
    assert list(np.flatnonzero(model.coef_)) == [0, 3]
    np.testing.assert_allclose(model.coef_[[0, 3]] * [200, 1], af.Linear().fit(X, y).coef_, rtol=1e-7)


def test_more_columns_than_rows_interpolates():
    X, y = wavy(12, 40)
    model = af.Linear().fit(X, y)
    assert model.rank_ == 12
    np.testing.assert_allclose(model.predict(X), y, atol=1e-9)


def test_polynomial_is_its_coefficients_far_outside_the_data():
    X, y = wavy(60)
    model, (a, b) = af.Polynomial(2).fit(X, y), (50.0, -20.0)
    assert model.coef_names_ == ["x0", "x1", "x0^2", "x0 * x1", "x1^2"]
    expected = coefficients(model) @ [1, a, b, a * a, a * b, b * b]
    np.testing.assert_allclose(model.predict([[a, b]]), expected, rtol=1e-10)


@pytest.mark.parametrize("intercept", [True, False])
def test_levels_and_weights_match_statsmodels(intercept):
    X, y = wavy(80)
    rng = np.random.default_rng(1)
    frame, weight = pd.DataFrame({"x": X[:, 0], "g": rng.choice(list("abc"), 80)}), rng.uniform(0.2, 3, 80)
    design = pd.get_dummies(frame, drop_first=intercept).astype(float)
    design = sm.add_constant(design) if intercept else design
    peer = sm.WLS(y, design, weights=weight).fit()
    model = af.Linear(intercept=intercept).fit(frame, y, sample_weight=weight)
    np.testing.assert_allclose(coefficients(model)[not intercept :], peer.params, rtol=1e-10)


@pytest.mark.parametrize("is_clustered", [False, True])
def test_standard_errors_match_statsmodels(is_clustered):
    X, y = wavy(90, 3)
    groups = np.arange(90) // 6 if is_clustered else None
    options = {"cov_type": "cluster", "cov_kwds": {"groups": groups}} if is_clustered else {"cov_type": "HC3"}
    peer, model = sm.OLS(y, sm.add_constant(X)).fit(**options), af.Linear().fit(X, y, groups=groups)
    np.testing.assert_allclose(model.marginal_effects().se, peer.bse[1:], rtol=1e-9)
    np.testing.assert_allclose(model.predict_se(X), peer.get_prediction().se_mean, rtol=1e-9)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    rows=st.sampled_from([10, 15, 16, 17, 33, 200, 4096, 4097]),
    columns=st.integers(1, 4),
    splits=st.sampled_from([1, 2, 15, 16, 17]),
    noise=st.sampled_from([1e-5, 0.1]),
    is_weighted=st.booleans(),
    errors=st.sampled_from(["normal", "laplace"]),
    seed=st.integers(0, 1000),
)
def test_shared_splits_equal_the_plain_loop(rows, columns, splits, noise, is_weighted, errors, seed):
    X, y = wavy(rows, columns, noise, seed)
    weight = np.random.default_rng(seed).uniform(0.1, 2, rows) if is_weighted else None
    candidates = [af.Linear(columns=[]), af.Linear(), af.Linear(columns=[-1], intercept=False), af.Polynomial(2)]
    candidates += [af.Polynomial(6, columns=0)] * (rows > 20)
    assert_equals_plain_loop(candidates, X, y, splits=splits, errors=errors, sample_weight=weight)


def test_subsets_of_dependent_columns_and_rare_levels_equal_the_plain_loop():
    X, y = wavy(60)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "sum": X.sum(axis=1), "g": ["u", "v"] * 29 + ["w", "z"]})
    subsets = [subset for size in (1, 2, 3, 4) for subset in combinations(frame, size)]
    assert_equals_plain_loop([af.Linear(columns=subset) for subset in subsets], frame, y, splits=8)


@pytest.mark.parametrize("rows", [300, 6000])
def test_tame_subsets_need_no_plain_fit(rows, monkeypatch):
    X, y = wavy(rows, 4)
    subsets = [subset for size in range(5) for subset in combinations(range(4), size)]
    alone = [af.Linear(columns=subset).fit(X, y) for subset in subsets]
    monkeypatch.delattr(PowerLearner, "fit")
    model = af.ARM([af.Linear(columns=subset) for subset in subsets], splits=20).fit(X, y)
    for member, twin in zip(model.candidates_, alone, strict=True):
        np.testing.assert_allclose(coefficients(member), coefficients(twin), rtol=1e-9)
    assert len(model._fitted.fit.function.forms) == 1


def test_a_nearly_singular_sibling_costs_a_model_no_digits():
    X, y = wavy(50, 3)
    X[:, 2] = X[:, 1] + 1e-5 * X[:, 2]
    beside = af.ARM([af.Linear(), af.Polynomial(2)], splits=6).fit(X, y).split_log_likelihood_
    alone = assert_equals_plain_loop([af.Linear()], X, y).split_log_likelihood_
    np.testing.assert_allclose(beside[:, :1], alone, rtol=1e-9)
