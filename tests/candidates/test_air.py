from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import armfast as af
from armfast._native import stepwise
from armfast.candidates.air import design, orthogonal
from armfast.candidates.air.learner import AIRFamily

from oracles import air as oracle
from oracles.plain_loop import assert_equals_plain_loop
from samples import wavy

BASES = ["cosine", "polynomial", "trigonometric", "fourier"]
TRUNCATION = {(0,): 4, (1,): 2, (0, 1): 5}
quick = settings(derandomize=True, deadline=None, max_examples=25)


def in_use(model):
    return {component: count for component, count in model.truncation_.items() if count}


def friedman(X):
    return 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


def with_levels(rows=150, seed=0):
    X, y = wavy(rows, seed=seed)
    level = np.random.default_rng(seed + 1).choice(["u", "v", "w"], rows)
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "g": level}), y + 2 * (level == "w") * X[:, 0]


@quick
@given(
    rows=st.sampled_from([31, 32, 33, 47, 64, 65]),
    basis=st.sampled_from(BASES[1:]),
    name=st.sampled_from(["cv", "gcv", "cl"]),
    weighted=st.booleans(),
    group_count=st.sampled_from([None, 4, 20]),
)
def test_fixed_truncation_equals_refits(rows, basis, name, weighted, group_count):
    X, y = wavy(rows, seed=rows)
    rng = np.random.default_rng(0)
    weight = rng.uniform(1, 9, rows) if weighted else np.ones(rows)
    groups = group_count and rng.permutation(rows) % group_count
    noise = rng.uniform(0.01, 0.1, rows) if name == "cl" else None
    model = af.AIR(basis=basis, truncation=TRUNCATION, criterion=name).fit(X, y, weight, groups, noise_variance=noise)
    Z = oracle.design(X, TRUNCATION, basis)
    assert_allclose(model.predict(X), Z @ oracle.solve(Z, y, weight), atol=1e-10)
    assert_allclose(model.leverage_, oracle.leverage(Z, weight), atol=1e-10)
    assert_allclose(model.loo_residuals_, oracle.left_out_residuals(Z, y, weight, groups), atol=1e-8)
    assert_allclose(model.criterion_value_, oracle.criterion(name, Z, y, weight, groups, noise), rtol=1e-8)


@pytest.mark.parametrize(("name", "grouped"), [("cv", False), ("cv", True), ("gcv", False), ("cl", False)])
def test_exhaustive_search_finds_the_brute_force_winner(name, grouped):
    X, y = wavy(30, noise=0.2)
    y += X[:, 0] * X[:, 1]
    groups, noise = np.arange(30) % 7 if grouped else None, 0.02 + 0.04 * X[:, 0] if name == "cl" else None
    grid = [dict(zip(TRUNCATION, counts, strict=True)) for counts in product(range(4), repeat=3)]
    values = [oracle.criterion(name, oracle.design(X, each), y, None, groups, noise) for each in grid]
    model = af.AIR(basis="polynomial", max_truncation=3, criterion=name, search="exhaustive")
    model.fit(X, y, groups=groups, noise_variance=noise)
    assert model.truncation_ == grid[np.argmin(values)]
    assert_allclose([model.criterion_value_, model.path_.criterion[model.path_.best]], min(values), rtol=1e-9)
    assert_allclose(model.path_.criterion[0], values[0])


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("name", ["cv", "gcv"])
@pytest.mark.parametrize("grouped", [False, True])
def test_greedy_search_ends_on_the_fit_of_its_truncation(basis, name, grouped):
    X = np.random.default_rng(1).uniform(size=(150, 5))
    y, groups = friedman(X) + wavy(150, noise=1)[1], np.arange(150) % 40 if grouped else None
    model = af.AIR(basis=basis, criterion=name).fit(X, y, 1 + X[:, 0], groups)
    again = af.AIR(basis=basis, criterion=name, truncation=model.truncation_).fit(X, y, 1 + X[:, 0], groups)
    assert_allclose(model.predict(X), again.predict(X), atol=1e-8)
    assert_allclose(model.loo_residuals_, again.loo_residuals_, atol=1e-7)
    assert_allclose([model.criterion_value_, model.path_.criterion[model.path_.best]], again.criterion_value_)


@quick
@given(rows=st.sampled_from([511, 512, 513, 1030]), count=st.integers(1, 70), skew=st.sampled_from([1, 3]))
def test_blocks_through_blas_equal_gram_schmidt(rows, count, skew):
    X, y = wavy(rows, seed=count)
    X = np.column_stack([X**skew, X[:, 0] ** skew - X[:, 1] ** skew])
    model = af.AIR(1, truncation={0: count, 1: 3, 2: 2})
    expected = model.fit(X, y).predict(X), model.leverage_
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(orthogonal, "CELLS_IN_CACHE", 0)
        assert_allclose([model.fit(X, y).predict(X), model.leverage_], expected, atol=1e-7)
    assert round(model.leverage_.sum(), 6) == 1 + count + 3 + 1


def test_search_is_the_same_without_a_table(monkeypatch):
    X, y = with_levels()
    expected = af.AIR().fit(X, y, 1 + X["a"]).predict(X)
    monkeypatch.setattr(design, "_LARGEST_TABLE", 0)
    monkeypatch.setattr(design, "CELLS_IN_CACHE", 1)
    assert_allclose(af.AIR().fit(X, y, 1 + X["a"]).predict(X), expected, atol=1e-10)


@quick
@given(seed=st.integers(0, 99), steps=st.lists(st.tuples(st.integers(1, 6), st.integers(1, 3)), min_size=1, max_size=4))
def test_proposals_equal_stepwise_refits(seed, steps):
    counts, widths = np.array(steps).T.copy()
    edges, rng = np.append(0, (counts * widths).cumsum()), np.random.default_rng(seed)
    Z = rng.normal(size=(100, edges[-1])) + rng.normal(size=(100, 1))
    y = Z @ (rng.normal(size=edges[-1]) * (rng.uniform(size=edges[-1]) < 0.4)) + rng.normal(size=100)
    moves = np.empty((edges[-1], 2), dtype=np.int64)
    search = stepwise.Stepwise(Z.T @ Z, Z.T @ y, np.zeros(edges[-1]), edges, widths, np.zeros(len(widths)), True)
    count = search.run(y @ y, 100, 0, 2, edges[-1], moves)
    assert moves[:count].tolist() == oracle.stepwise(Z, y, edges, widths, 2)


@pytest.mark.parametrize(
    ("truth", "order", "expected"),
    [
        (lambda X: X[:, 0] ** 2, 2, {(0,): 2}),
        (lambda X: X[:, 1] * X[:, 3], 2, {(1, 3): 1}),
        (lambda X: (3 * X[:, 0] ** 2 - 1) * (3 * X[:, 2] ** 2 - 1), 2, {(0, 2): 5}),
        (lambda X: X[:, 0] * X[:, 1] * X[:, 4], 3, {(0, 1, 4): 1}),
    ],
)
def test_greedy_search_looks_past_useless_terms(truth, order, expected):
    X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    assert in_use(af.AIR(order, basis="polynomial", bounds=[(-1, 1)] * 6).fit(X, truth(X))) == expected


def test_idle_columns_cost_little():
    rng = np.random.default_rng(0)
    X, new = rng.uniform(size=(2, 600, 27))
    y = friedman(X) + rng.normal(size=600)
    errors = [np.mean((af.AIR(columns=range(d)).fit(X, y).predict(new) - friedman(new)) ** 2) for d in (5, 27)]
    assert errors[1] < 3 * errors[0] < 0.1 * friedman(new).var()


@pytest.mark.parametrize("basis", ["cosine", "polynomial", "fourier"])
def test_fixed_components_stay_and_truncation_one_is_linear(basis):
    X, y = with_levels()
    X["treated"] = np.random.default_rng(5).normal(size=len(X))
    model = af.AIR(components=["a", "b", "g", ("g", "a"), "treated"], basis=basis, truncation={"treated": 1}).fit(X, y)
    assert model.truncation_["treated",] == 1
    assert model.truncation_["g", "a"] >= 1
    assert np.ptp(model.gradient(X)[:, 3]) < 1e-12
    assert "fixed" in repr(model.summary())


def test_a_category_enters_in_one_step():
    X, y = with_levels()
    model = af.AIR(components=["a", "g", ("a", "g")], truncation=1).fit(X, y)
    lines = [np.polyval(np.polyfit(X["a"][X["g"] == g], y[X["g"] == g], 1), a) for a, g in X[["a", "g"]].to_numpy()]
    assert_allclose(model.predict(X), lines)


@pytest.mark.parametrize("basis", BASES)
def test_functions_are_smooth_and_continue_linearly(basis):
    X, y = wavy(200, columns=1)
    model = af.AIR(basis=basis, truncation=7).fit(X**2, y)
    low, high = model.bounds_[0]
    points = np.array([-3, low, *np.quantile(X**2, [0.1, 0.5, 0.83]), high, 2, 9])[:, None]
    slopes = model.gradient(points)[:, 0]
    assert_allclose(slopes, (model.predict(points + 1e-8) - model.predict(points - 1e-8)) / 2e-8, rtol=1e-4, atol=1e-5)
    assert_allclose(slopes[[0, -2, -1]], slopes[[1, -3, -3]])


def test_cosine_basis_on_even_spacing():
    u = np.linspace(0, 1, 101)
    y = u - 3 * u**2 + np.cos(3 * np.pi * u)
    assert in_use(af.AIR().fit(u[:, None], y)) == {(0,): 5}


@pytest.mark.parametrize("as_text", [False, True])
def test_a_level_that_occurs_once_is_fitted_and_left_out(as_text):
    X, y = wavy(120)
    once = np.arange(120) == 7
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": np.where(once, "rare", "usual") if as_text else once * 1.0})
    model = af.AIR(order=1).fit(frame, y + 50 * once)
    assert model.leverage_[7] == pytest.approx(1)
    assert model.loo_residuals_[7] == pytest.approx(50, abs=1)
    assert model.criterion_value_ == pytest.approx(np.mean(model.loo_residuals_[~once] ** 2))
    assert model.criterion_value_ < 0.02


def test_one_far_row_does_not_bar_its_column():
    X, y = wavy(200)
    X[0, 0] = 1e4
    assert np.mean((af.AIR().fit(X, y).predict(X) - y) ** 2) < 0.02


def test_terms_do_not_cancel_on_clustered_values():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.choice([1, 3, 7, 14, 28, 56, 90, 91, 100, 120, 180, 365], 800), rng.uniform(size=800)])
    y = np.log(X[:, 0]) * (1 + X[:, 1]) + 0.3 * np.sin(X[:, 0] ** 2) + 0.5 * rng.normal(size=800)
    between = af.AIR().fit(X, y).predict(rng.uniform([1, 0], [365, 1], (500, 2)))
    assert np.abs(between - y.mean()).max() < np.ptp(y)


@pytest.mark.parametrize("search", ["greedy", "exhaustive"])
def test_leverage_and_terms_stay_clear_of_their_limits(search):
    X = np.random.default_rng(0).lognormal(size=(24, 1))
    model = af.AIR(basis="polynomial", criterion="gcv", search=search).fit(X, np.sqrt(X[:, 0]))
    assert model.leverage_.max() <= 0.999
    assert model.path_.terms.max() <= 16


def test_the_groups_themselves_do_not_help_grouped_cv():
    X, y = wavy(200)
    groups = np.arange(200) % 10
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "site": pd.Categorical(groups)})
    y += 0.2 * np.cos(7 * groups)
    model = af.AIR(order=1, truncation={"site": 1})
    assert model.fit(frame, y).criterion_value_ < 0.015
    assert 0.025 < model.fit(frame, y, groups=groups).criterion_value_ < 0.1


def test_noise_variance_sets_the_price_of_a_term():
    X, y = wavy(200)
    small, right, large = (af.AIR(criterion="cl").fit(X, y, noise_variance=v) for v in (1e-3, 1e-2, 10))
    assert small.leverage_.sum() > right.leverage_.sum() > large.leverage_.sum()
    assert af.AIR(criterion="cl").fit(X, y).criterion_value_ == pytest.approx(right.criterion_value_, rel=0.05)


@pytest.mark.parametrize("grouped", [False, True])
def test_family_equals_plain_loop(grouped, monkeypatch):
    X, y = with_levels(90)
    X.loc[3, "g"] = "z"
    answers, residuals = [], AIRFamily.residuals
    monkeypatch.setattr(AIRFamily, "residuals", lambda *both: (answers.append(r) or r for r in residuals(*both)))
    per_row = {"groups": np.arange(90) % 23, "sample_weight": 1 + X["a"].to_numpy()} if grouped else {}
    assert_equals_plain_loop([af.AIR(), af.AIR(1, basis="polynomial", criterion="cl")], X, y, splits=4, **per_row)
    assert answers
    assert all(np.isfinite(answer).all() for answer in answers)


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        (100, {"order": 5}, "components.*limit"),
        (12, {"order": 1, "search": "exhaustive", "max_truncation": 9}, "limit.*greedy"),
        (20, {"truncation": 50}, "terms.*limit"),
        (2, {"order": 0}, "order"),
        (2, {"basis": "wavelet"}, "basis"),
        (2, {"criterion": "aic"}, "criterion"),
        (2, {"search": None}, "search"),
        (2, {"max_truncation": -1}, "max_truncation"),
        (2, {"truncation": 1.5}, "truncation"),
        (2, {"order": 1, "truncation": {(0, 1): 2}}, "truncation"),
        (2, {"components": [(0, 1), (1, 0)]}, "components"),
        (2, {"components": [()]}, "components"),
        (2, {"components": [1], "columns": [0]}, "components"),
        (2, {"bounds": [(0, 1)]}, "bounds"),
        (2, {"bounds": [(0, 1), (1, 1)]}, "bounds"),
    ],
)
def test_refusals(columns, arguments, message):
    with pytest.raises(ValueError, match=message):
        af.AIR(**arguments).fit(*wavy(100, columns))


@pytest.mark.parametrize(("name", "variance"), [("cv", 1.0), ("cl", -1.0), ("cl", [1.0, 2.0]), ("cl", np.nan)])
def test_bad_noise_variance(name, variance):
    with pytest.raises(ValueError, match="noise_variance"):
        af.AIR(criterion=name).fit(*wavy(50), noise_variance=variance)


def test_a_row_of_leverage_one_does_not_cost_a_fixed_model_its_weight():
    X, y = wavy(80)
    frame = pd.DataFrame(X).assign(sparse=np.isin(np.arange(80), [3, 4, 5]) * np.arange(80))
    candidates = [af.AIR(order=1, truncation=3), af.Linear()]
    model = af.ARM(candidates, splits=[(np.arange(40), np.arange(40, 80))]).fit(frame, y)
    assert np.isnan(model.candidates_[0].loo_residuals_[3:6]).all()
    assert model.weights_[0] > 0.99


@pytest.mark.parametrize("basis", ["cosine", "polynomial", "trigonometric", "fourier"])
def test_gradients_of_many_rows_equal_differences(basis):
    rng = np.random.default_rng(0)
    X, points = rng.random((300, 2)), rng.uniform(-0.3, 1.3, (37, 2))
    model = af.AIR(basis=basis, truncation=7).fit(X, np.sin(5 * X[:, 0]) * X[:, 1])
    differences = [(model.predict(points + step) - model.predict(points - step)) / 2e-6 for step in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(model.gradient(points), np.transpose(differences), rtol=1e-5, atol=1e-5)
