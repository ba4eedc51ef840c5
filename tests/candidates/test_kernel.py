import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import armfast as af
from armfast.candidates.kernel import held_out
from armfast.candidates.kernel.learner import KernelLearner
from armfast.inputs.training import read_training

from oracles.kernel import left_out_residuals, smooth
from oracles.plain_loop import assert_equals_plain_loop


def wave(rows, columns=1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, columns))
    return X, np.sin(6 * X[:, 0]) + 0.3 * rng.normal(size=rows), rng


def train(model, X, y, weight=None, groups=None):
    training = read_training(X, y, weight, groups, [None])
    return model._prepare(training.predictors).fit(training.data)


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_equals_statsmodels(degree):
    from statsmodels.nonparametric.kernel_regression import KernelReg

    X, y, rng = wave(60, 2)
    points = rng.random((20, 2))
    expected = KernelReg(y, X, "cc", ["lc", "ll"][degree], bw=[0.2, 0.4]).fit(points)[0]
    model = af.KernelRegression([0.2, 0.4], degree=degree).fit(X, y)
    np.testing.assert_allclose(model.predict(points), expected, atol=1e-9)
    assert model.bandwidth_.tolist() == [0.2, 0.4]


@pytest.mark.parametrize("degree", [0, 1])
def test_levels_are_one_apart_and_an_unknown_one_gets_the_average(degree):
    X, y, rng = wave(90)
    codes = rng.integers(3, size=90)
    frame, y = pd.DataFrame({"kind": np.array(["a", "b", "c"])[codes], "x": X[:, 0]}), y + codes
    model = af.KernelRegression([0.6, 0.1], degree=degree).fit(frame, y)
    coded = np.column_stack([codes, X])
    np.testing.assert_allclose(model.predict(frame), smooth(coded, y, coded, [0.6, 0.1], degree, None, [0]), atol=1e-9)
    assert not model.gradient(frame)[:, 0].any()
    with pytest.warns(UserWarning, match="'d'"):
        unknown = model.predict(frame.assign(kind="d"))
    np.testing.assert_allclose(unknown, smooth(X, y, X, 0.1, degree), atol=1e-9)


@pytest.mark.parametrize("bandwidth", [0.1, "cv"])
def test_constant_and_copied_columns_change_nothing(bandwidth):
    X, y, _ = wave(50)
    wide = np.column_stack([np.ones(50), X, X])
    expected = af.KernelRegression(bandwidth).fit(X, y).predict(X)
    np.testing.assert_array_equal(af.KernelRegression(bandwidth).fit(wide, y).predict(wide), expected)
    np.testing.assert_allclose(af.KernelRegression(bandwidth, columns=[0]).fit(wide, y).predict(wide), y.mean())


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize(
    ("rows", "columns", "bandwidth", "values"),
    [(60, 1, 0.004, 0), (200, 1, 0.1, 0), (100, 1, 0.02, 3), (60, 2, 0.3, 0)],
)
def test_left_out_residuals_equal_refits(rows, columns, bandwidth, values, degree):
    X, y, rng = wave(rows, columns)
    X = np.floor(X * values) / values if values else X
    weight, groups = rng.lognormal(sigma=2, size=rows), rng.integers(8, size=rows)
    trained = train(af.KernelRegression(bandwidth, degree=degree), X, y, weight, groups)
    for actual, left_out in (trained.own_residuals(), None), (trained.left_out_residuals(), groups):
        expected = left_out_residuals(X, y, bandwidth, degree, weight, left_out)
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-9)


def test_large_groups_are_left_out_whole():
    X, y, _ = wave(1300)
    groups = np.repeat([0, 1, 2], [600, 600, 100])
    residuals = train(af.KernelRegression(0.05, degree=1), X, y, groups=groups).left_out_residuals()
    for row in 0, 700, 1299:
        kept = groups != groups[row]
        assert residuals[row] == pytest.approx(y[row] - smooth(X[kept], y[kept], X[[row]], 0.05, 1)[0], abs=1e-9)


@pytest.mark.parametrize(
    ("columns", "degree", "has_groups"), [(1, 0, False), (1, 1, True), (2, 0, True), (2, 1, False)]
)
def test_cv_finds_the_least_left_out_error(columns, degree, has_groups):
    X, y, rng = wave(60, columns)
    weight, groups = rng.uniform(0.5, 2, 60), rng.integers(10, size=60) if has_groups else None
    chosen = af.KernelRegression(degree=degree).fit(X, y, weight, groups).bandwidth_
    factors = [1, 0.5, 2 ** (-1 / 8), 2 ** (1 / 8), 2, 8]
    scores = [weight @ left_out_residuals(X, y, chosen * each, degree, weight, groups) ** 2 for each in factors]
    assert np.argmin(scores) == 0


def test_cv_with_groups_is_not_fooled_by_repeated_rows():
    X, y, _ = wave(60)
    X, y, groups = X.repeat(3, axis=0), y.repeat(3), np.arange(60).repeat(3)
    once = af.KernelRegression().fit(X[::3], y[::3]).bandwidth_
    assert af.KernelRegression().fit(X, y, groups=groups).bandwidth_ == pytest.approx(once, rel=0.1)
    assert af.KernelRegression().fit(X, y).bandwidth_ < once / 5


def test_cv_on_a_sample_is_rescaled_to_all_rows(monkeypatch):
    X, y, _ = wave(16_000)
    on_all = af.KernelRegression(degree=1).fit(X, y).bandwidth_
    monkeypatch.setattr(KernelLearner, "tuning_rows", lambda self, data: 1000)
    assert af.KernelRegression(degree=1).fit(X, y).bandwidth_ == pytest.approx(on_all, rel=0.35)


def test_pure_noise_mostly_gets_its_mean():
    rng = np.random.default_rng(0)
    draws = [(rng.random((100, 1)), rng.normal(size=100)) for _ in range(30)]
    assert sum(np.allclose(af.KernelRegression().fit(X, y).predict(X), y.mean()) for X, y in draws) >= 26


def test_a_local_line_reproduces_a_line():
    X, _, _ = wave(30, 2)
    model = af.KernelRegression(degree=1).fit(X, 1 + X @ [2, -3])
    np.testing.assert_allclose(model.predict(50 * X), 1 + 50 * X @ [2, -3], rtol=1e-9)


@pytest.fixture(scope="module")
def never_refitted():
    """Return a check of invariant 1 that fails if the mixer fell back on the plain loop."""

    def check(candidates, X, y, splits, variance="own", errors="normal", **per_row):
        sizes, fit = [], KernelLearner.fit
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(KernelLearner, "fit", lambda self, data: sizes.append(len(data)) or fit(self, data))
            model = af.ARM(candidates, splits=splits, variance=variance, errors=errors).fit(X, y, **per_row)
        assert set(sizes) <= {len(y)}
        assert np.isfinite(model.split_log_likelihood_).all()
        assert_equals_plain_loop(candidates, X, y, splits=splits, variance=variance, errors=errors, **per_row)

    return check


@settings(derandomize=True, deadline=None, max_examples=16)
@given(
    rows=st.sampled_from([12, 41, 64, 200, 256, 257, 530]),
    splits=st.sampled_from([1, 2, 5, 8]),
    shape=st.sampled_from(["uniform", "skewed", "tied", "two columns"]),
    variance=st.sampled_from(["own", "rice", "holdout"]),
    errors=st.sampled_from(["normal", "laplace"]),
    has_extras=st.booleans(),
)
def test_family_equals_plain_loop(never_refitted, rows, splits, shape, variance, errors, has_extras):
    X, y, rng = wave(rows, 2 if shape == "two columns" else 1)
    X = {"skewed": X**4, "tied": np.round(3 * X) / 3}.get(shape, X)
    extras = {"sample_weight": rng.lognormal(size=rows), "groups": np.arange(rows) // 2} if has_extras else {}
    degrees, variance = ([0], variance.replace("rice", "own")) if X.shape[1] > 1 else ([0, 1], variance)
    candidates = [af.KernelRegression(h, degree=degree) for degree in degrees for h in (0.004, 0.05, 0.5, 0.02, "cv")]
    never_refitted(candidates, X, y, splits, variance, errors, **extras)


@pytest.mark.parametrize(("rows", "splits"), [(60, 34), (5000, 4)])
def test_family_on_many_splits_and_on_blocks(never_refitted, rows, splits):
    X, y, _ = wave(rows)
    never_refitted([af.KernelRegression(h) for h in (0.002, 0.03, 0.2)], X, y, splits)


@pytest.mark.parametrize("variance", ["own", "rice"])
@pytest.mark.parametrize(("rows", "splits"), [(5, 2), (61, 36), (301, 6)])
def test_family_on_halves_of_an_odd_number_of_rows(rows, splits, variance):
    """At the narrowest bandwidth, some of the rows that both halves test have no neighbour within reach."""
    X, y, rng = wave(rows)
    candidates, weight = [af.KernelRegression(h) for h in (0.001, 0.01, 0.04, 0.3)], rng.lognormal(size=rows)
    assert_equals_plain_loop(candidates, X**2, y, splits=splits, variance=variance, sample_weight=weight)


@pytest.mark.parametrize(("splits", "errors"), [(4, "normal"), (3, "normal"), (4, "laplace")])
def test_splits_whose_exact_residuals_cost_too_much_are_refitted(monkeypatch, splits, errors):
    X, y, _ = wave(300)
    monkeypatch.setattr(held_out, "_REFIT_WORK_PER_ROW", 0)
    candidates = [af.KernelRegression(0.003), af.KernelRegression(0.01, degree=1), af.KernelRegression()]
    assert_equals_plain_loop(candidates, X, y, splits=splits, errors=errors, groups=(8 * X[:, 0] ** 2).astype(int))


def test_family_on_rows_that_are_all_far_apart(never_refitted):
    X, y, _ = wave(150, 30)
    never_refitted([af.KernelRegression(h) for h in (0.015, 0.04)], X, y, 4)
    model = af.KernelRegression(0.02).fit(X[:80], y[:80])
    np.testing.assert_allclose(model.predict(X[80:]), smooth(X[:80], y[:80], X[80:], 0.02), atol=1e-9)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    rows=st.sampled_from([6, 15, 16, 17, 99, 100, 255, 256, 258]),
    splits=st.sampled_from([1, 3, 4, 34]),
    power=st.sampled_from([1, 6]),
    decimals=st.sampled_from([0, 1, 16]),
    variance=st.sampled_from(["own", "rice"]),
)
def test_local_means_on_few_rows_equal_the_plain_loop(rows, splits, power, decimals, variance):
    X, y, rng = wave(rows, seed=rows)
    candidates, weight = [af.KernelRegression(h) for h in (0.3, 0.001, 0.112, 0.03, 1e9)], rng.lognormal(size=rows)
    X = np.round(X**power, decimals)
    assert_equals_plain_loop(candidates, X, y, splits=splits, variance=variance, sample_weight=weight)


def test_family_on_splits_that_leave_rows_out(never_refitted):
    X, y, _ = wave(80)
    splits = [(np.arange(start), np.arange(start, start + 20)) for start in (20, 40, 60)]
    never_refitted([af.KernelRegression(0.1), af.KernelRegression(degree=1)], X, y, splits)


def test_local_planes_and_divided_groups_get_the_plain_loop():
    X, y, _ = wave(60, 2)
    splits, candidates = (
        [(np.arange(30), np.arange(30, 60))],
        [af.KernelRegression(), af.KernelRegression(0.3, degree=1)],
    )
    assert_equals_plain_loop(candidates, X, y, splits=splits, groups=np.arange(60) % 7)


@pytest.mark.parametrize("rows", [100, 101, 300, 301])
def test_both_shortcuts_watch_the_same_residuals(rows):
    X, y, _ = wave(rows)
    candidates = [af.KernelRegression(h) for h in (0.01, 0.04, 0.2)]
    by_squares, by_residuals = (
        af.ARM(candidates, splits=10, errors=errors, weighting="stacking").fit(X, y) for errors in ("normal", "laplace")
    )
    np.testing.assert_allclose(by_squares.weights_, by_residuals.weights_, atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bandwidth": 0}, "bandwidth must be a finite number above 0"),
        ({"bandwidth": [0.1, np.nan]}, "bandwidth must be a finite number above 0"),
        ({"bandwidth": [0.1, 0.2]}, "one for each of the 70 columns"),
        ({"bandwidth": "silverman"}, "bandwidth must be one of 'cv'"),
        ({"degree": 2}, "degree must be 0 or 1"),
        ({"degree": 1}, "limit is 64"),
        ({"columns": []}, "columns must pick"),
    ],
)
def test_bad_settings_are_named(arguments, message):
    X, y, _ = wave(10, 70)
    with pytest.raises(ValueError, match=message):
        af.KernelRegression(**arguments).fit(X, y)
