"""Inputs that have broken other regression packages, for every estimator where they can arise."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import armfast as af

from samples import EVERY, GENERAL, ONE_COLUMN, wavy

every = pytest.mark.parametrize("name", EVERY)
general = pytest.mark.parametrize("name", GENERAL)
# These end an iteration at a tolerance, so rounding in the input can move them by about that much.
ITERATIVE = {"ProjectionPursuit", "NeuralNet"}
SELF_TUNING = ["kernel", "local_linear", "AIR", "PenalizedAIR", "smooth_matern", "rough_matern", "ARM", *ONE_COLUMN]


def tame(name, rows=80):
    return wavy(rows, 1 if name in ONE_COLUMN else 2)


def fitted_values(name, X, y, **per_row):
    return EVERY[name]().fit(X, y, **per_row).predict(X)


def assert_same_fit(name, actual, expected, tolerance=1e-7):
    tolerance = max(tolerance, 1e-3) if name in ITERATIVE else tolerance
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.ptp(expected))


def with_levels(rows=90):
    X, y = wavy(rows)
    codes = np.arange(rows) % 3
    return pd.DataFrame({"a": X[:, 0], "g": np.array(["u", "v", "w"])[codes], "b": X[:, 1]}), y + codes


@every
def test_far_query(name):
    X, y = tame(name)
    model, far = EVERY[name]().fit(X, y), np.array([[50.0], [-1e9]]).repeat(X.shape[1], axis=1)
    assert np.isfinite(model.predict(far)).all()
    assert np.isfinite(model.gradient(far)).all()


def test_far_query_gets_the_nearest_rows_y():
    X, y = wavy(50, 1)
    np.testing.assert_allclose(af.KernelRegression(0.01).fit(X, y).predict([[50]]), y[X.argmax()])


@every
@pytest.mark.parametrize("kind", ["mostly zero", "five values"])
def test_ties(name, kind):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=200) * (np.arange(200) % 5 == 0) if kind == "mostly zero" else np.arange(200) % 5 / 4
    predicted = fitted_values(name, x[:, None], 2 * x + 0.1 * rng.normal(size=200))
    assert np.sqrt(np.mean((predicted - 2 * x) ** 2)) < 0.05


@every
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float32, bool, "Int64"])
def test_narrow_types(name, dtype):
    x = np.arange(101)[:, None] % (2 if dtype is bool else 101)
    y = np.sin(x[:, 0] / 20) + 0.1 * np.random.default_rng(0).normal(size=101)
    narrow = pd.DataFrame(x).astype(dtype) if isinstance(dtype, str) else x.astype(dtype)
    np.testing.assert_array_equal(fitted_values(name, narrow, y), fitted_values(name, x.astype(float), y))


@every
def test_large_offset_and_dates(name):
    x = np.random.default_rng(0).permutation(200)[:, None] * 1.0
    y = np.sin(x[:, 0] / 40) + 0.1 * np.random.default_rng(0).normal(size=200)
    expected = fitted_values(name, x, y)
    assert_same_fit(name, fitted_values(name, 1.7e9 + x, y), expected)
    assert_same_fit(
        name, fitted_values(name, pd.DataFrame({"t": pd.to_datetime(1.7e9 + x[:, 0], unit="s")}), y), expected
    )
    assert_same_fit(name, fitted_values(name, x, y + 1.7e9) - 1.7e9, expected, 1e-4)


@every
@settings(derandomize=True, deadline=None, max_examples=4, phases=[Phase.generate])
@given(powers=st.tuples(*[st.sampled_from([-12, 12, -80, 80, 1])] * 3), shift=st.sampled_from([0, -3, 1000]))
def test_units_do_not_matter(name, powers, shift):
    X, y = tame(name)
    y_unit, *x_units = 10.0 ** np.array(powers[: 1 + X.shape[1]])
    plain, odd = EVERY[name]().fit(X, y), EVERY[name]().fit((X + shift) * x_units, (y + shift) * y_unit)
    assert_same_fit(name, odd.predict((X + shift) * x_units) / y_unit - shift, plain.predict(X), 1e-6)
    if hasattr(plain, "weights_"):
        np.testing.assert_allclose(odd.weights_, plain.weights_, atol=1e-6)
    if hasattr(plain, "predict_interval"):
        assert_same_fit(
            name, odd.predict_interval((X + shift) * x_units) / y_unit - shift, plain.predict_interval(X), 1e-5
        )


@general
@pytest.mark.parametrize("kind", ["constant", "rounding", "duplicate"])
def test_useless_column(name, kind):
    X, y = tame(name)
    extra = {"constant": np.ones(80), "rounding": (X[:, 0] + 0.3) - X[:, 0], "duplicate": X[:, 0]}[kind]
    assert_same_fit(name, fitted_values(name, np.column_stack([X, extra]), y), fitted_values(name, X, y))


@every
def test_only_constant_columns(name):
    y = wavy(40)[1]
    np.testing.assert_allclose(fitted_values(name, np.ones((40, 1)), y), y.mean(), atol=0.3 * y.std())


@every
@pytest.mark.parametrize("constant", [0.0, 0.1, -1e9])
def test_constant_y(name, constant):
    X = tame(name)[0]
    model = EVERY[name]().fit(X, np.full(80, constant))
    np.testing.assert_allclose(model.predict(X), constant, rtol=1e-12, atol=1e-12)
    assert np.isfinite(getattr(model, "weights_", 0)).all()
    if hasattr(model, "predict_interval"):
        np.testing.assert_allclose(model.predict_interval(X), constant, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", sorted(set(EVERY) - {"kernel", "NeuralNet", "smooth_matern", "rough_matern"}))
def test_exact_line(name):
    X = tame(name)[0]
    np.testing.assert_allclose(fitted_values(name, X, 2 * X[:, 0] + 1), 2 * X[:, 0] + 1, atol=1e-7)


@general
@pytest.mark.parametrize("kind", ["level", "indicator"])
def test_leverage_one(name, kind):
    X, truth = wavy(150, noise=0)
    y, once = wavy(150)[1], np.arange(150) == 7
    frame = pd.DataFrame(X).assign(rare=np.where(once, "once", "often") if kind == "level" else once)
    errors = [np.mean((fitted_values(name, each, y) - truth)[~once] ** 2) for each in (frame, X)]
    assert errors[0] < 1.5 * errors[1] + 1e-3


@pytest.mark.parametrize("name", ["AIR", "PenalizedAIR", "ARM"])
@pytest.mark.parametrize("truth", [lambda X: X[:, 0] ** 2, lambda X: X[:, 0] * X[:, 1]])
def test_missing_odd_terms(name, truth):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (300, 3))
    predicted = fitted_values(name, X, truth(X) + 0.05 * rng.normal(size=300))
    assert np.mean((predicted - truth(X)) ** 2) < 0.01 * truth(X).var()


@pytest.mark.parametrize(
    "name", sorted(set(GENERAL) - {"Polynomial", "local_linear", "stacking", "SequentialARM", "Select"})
)
def test_more_columns_than_rows(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(230, 200))
    y = X[:, 0] + rng.normal(size=230)
    predicted = EVERY[name]().fit(X[:30], y[:30]).predict(X[30:])
    assert np.isfinite(predicted).all()
    if name == "ARM":
        assert np.mean((predicted - y[30:]) ** 2) < 1.2 * y.var()


@every
@pytest.mark.parametrize("rows", range(1, 11))
def test_tiny_n(name, rows):
    X, y = tame(name, rows)
    try:
        predicted = fitted_values(name, X, y)
    except ValueError as error:
        message = str(error)
    else:
        assert np.abs(predicted - y).max() <= 2 * np.ptp(y) + 1e-9
        return
    assert rows < int(re.search(r"at least (\d+) rows", message)[1]) <= 10


@pytest.mark.parametrize("name", SELF_TUNING)
def test_no_signal(name):
    errors = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, y = rng.uniform(size=(600, 1 if name in ONE_COLUMN else 4)), rng.normal(size=300)
        errors.append(np.mean((EVERY[name]().fit(X[:300], y).predict(X[300:]) - y.mean()) ** 2))
    assert np.mean(errors) < 0.03


@pytest.mark.parametrize("errors", [None, ("normal", "laplace"), ("normal", af.StudentT(3))])
@pytest.mark.parametrize("mixer", ["ARM", "SequentialARM"])
def test_outliers(mixer, errors):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 2))
    y = X[:, 0] + 0.1 * (rng.normal(size=400) + 1000 * (np.arange(400) % 50 == 0))
    model = getattr(af, mixer)([af.Linear(), af.Linear(loss="absolute")], errors=errors).fit(X, y)
    assert model.weights_[1] > 0.8


def test_likelihood_underflow():
    X, y = wavy(100_000)
    weights = af.ARM([af.Linear(), af.Polynomial(5), af.Polynomial(6)]).fit(X, 1e6 + 1e3 * y).weights_
    assert weights.sum() == pytest.approx(1, abs=1e-12)
    assert weights[0] == 0


@pytest.mark.parametrize("name", ["ARM", "stacking", "SequentialARM"])
def test_duplicate_candidates(name):
    model = EVERY[name]().set_params(candidates=[af.Polynomial(3), af.Linear(), af.Polynomial(3)]).fit(*wavy(80))
    assert model.weights_[0] == pytest.approx(model.weights_[2], abs=1e-12)
    assert len(set(model.names_)) == 3


@every
def test_weights(name):
    X, y = tame(name, 100)
    weight = np.random.default_rng(1).uniform(0.5, 2, 100) * (np.arange(100) % 4 > 0)
    kept = weight > 0
    expected = fitted_values(name, X[kept], y[kept], sample_weight=weight[kept])
    wild = np.where(kept[:, None], X, 1e6), np.where(kept, y, -1e6)
    np.testing.assert_array_equal(EVERY[name]().fit(*wild, weight).predict(X[kept]), expected)
    assert_same_fit(name, fitted_values(name, X[kept], y[kept], sample_weight=1e6 * weight[kept]), expected)


@every
def test_a_row_of_tiny_weight_has_no_pull(name):
    X, y = tame(name, 200)
    truth, is_wild = wavy(200, X.shape[1], noise=0)[1], np.arange(200) % 10 == 0
    noisy = y + is_wild * 100 * np.random.default_rng(2).normal(size=200)
    weighted = fitted_values(name, X, noisy, sample_weight=np.where(is_wild, 1e-6, 1))
    assert np.mean((weighted - truth) ** 2) < 2 * np.mean((fitted_values(name, X, y) - truth) ** 2) + 2e-3


@every
def test_frames(name):
    frame, y = with_levels()
    make = (lambda: EVERY[name]().set_params(columns=["a"])) if name in ONE_COLUMN else EVERY[name]
    model = make().fit(frame, y)
    expected = model.predict(frame)
    np.testing.assert_array_equal(model.predict(frame[["b", "a", "g"]].assign(extra="?")), expected)
    shuffled = frame.set_axis(np.random.default_rng(0).permutation(90))
    for other in shuffled, pl.from_pandas(frame), pa.table(frame):
        np.testing.assert_array_equal(make().fit(other, pd.Series(y)).predict(other), expected)
    with pytest.raises(ValueError, match="'a'"):
        model.predict(frame[["g", "b"]])


@general
def test_a_new_level_gets_the_average_effect(name):
    frame, y = with_levels()
    model, row = EVERY[name]().fit(frame, y), pd.DataFrame({"a": [0.5], "g": ["new"], "b": [0.5]})
    with pytest.warns(UserWarning, match="'g'.*'new'") as caught:
        predicted = model.predict(row)
    assert len(caught) == 1
    assert predicted == pytest.approx(np.mean([model.predict(row.assign(g=each)) for each in "uvw"]), abs=0.25)


def test_a_level_absent_from_a_training_half_gets_the_average_effect():
    levels = np.array(["u", "v", "v", "v"] * 5 + ["absent"] * 4)
    y = (levels == "v") + 0.1 * np.random.default_rng(0).normal(size=24)
    model = af.ARM([af.Linear()], splits=[(np.arange(20), np.arange(20, 24))]).fit(pd.DataFrame({"g": levels}), y)
    assert f"{np.mean((y[20:] - y[:20].mean()) ** 2):.4g}" in str(model.summary())


@every
@pytest.mark.parametrize(("text", "cause"), [("id-{}", "identifiers"), ("{},5", "numbers kept as text")])
def test_text_that_is_no_category(name, text, cause):
    with pytest.raises(ValueError, match=f"'c'.*{cause}"):
        EVERY[name]().fit(pd.DataFrame({"c": [text.format(i) for i in range(40)]}), np.arange(40))


@every
def test_memory_layout(name):
    X, y = tame(name, 40)
    expected, frozen = fitted_values(name, X, y), (X.copy(), y.copy())
    for each in frozen:
        each.flags.writeable = False
    strided = X.repeat(2, axis=0)[::2], y.repeat(2)[::2]
    for other in frozen, strided, (np.asfortranarray(X), y), (X.astype(">f8"), y.astype(">f8")), (X.tolist(), list(y)):
        np.testing.assert_array_equal(fitted_values(name, *other), expected)
    np.testing.assert_equal((X, y), tame(name, 40))


@every
def test_a_model_keeps_nothing_of_the_users_arrays(name):
    X, y = tame(name, 40)
    expected, model = fitted_values(name, X, y), EVERY[name]().fit(X, y)
    X[:], y[:] = 0, 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(tame(name, 40)[0]), expected)


@every
def test_refused_input_is_named_and_changes_nothing(name):
    X, y = tame(name, 40)
    model, at_5 = EVERY[name]().fit(X, y), np.arange(40) == 5
    expected = model.predict(X)
    for arguments, message in [
        ((np.where(at_5[:, None], np.nan, X), y), "Column 0 of X.*NaN.*row 5"),
        ((X, np.where(at_5, np.inf, y)), "y has infinity.*row 5"),
        ((X, y[1:]), "X has 40 rows, but y has 39"),
        ((X[:0], y[:0]), "X has no rows"),
        ((X, y, 1 - 2 * at_5), "sample_weight.*negative.*row 5"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
    with pytest.raises(ValueError, match=r"Column 0 of X has infinity.*row 5"):
        model.predict(np.where(at_5[:, None], -np.inf, X))
    np.testing.assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("bandwidth", [0, -1.0, np.nan])
def test_bad_bandwidth(bandwidth):
    with pytest.raises(ValueError, match="bandwidth"):
        af.KernelRegression(bandwidth).fit(*wavy(20))


@pytest.mark.parametrize(
    ("make", "columns"),
    [
        (lambda: af.AIR(order=5), 100),
        (lambda: af.PenalizedAIR(order=5), 100),
        (lambda: af.AIR(order=1, search="exhaustive", max_truncation=9), 12),
        (lambda: af.Polynomial(50), 20),
        (lambda: af.ARM([af.Linear(), af.Polynomial(50)]), 20),
        (lambda: af.ARM([af.Linear()] * 50_000), 2),
    ],
)
def test_too_large_a_request(make, columns):
    with pytest.raises(ValueError, match=r"limit is [\d,]+\. \w+"):
        make().fit(*wavy(200, columns))


@every
def test_gradient_is_the_slope_of_predict(name):
    X, y = tame(name)
    model, points = EVERY[name]().fit(X, y), np.random.default_rng(1).uniform(-0.2, 1.2, (20, X.shape[1]))
    steps = 1e-6 * np.eye(X.shape[1])
    slopes = np.column_stack([(model.predict(points + h) - model.predict(points - h)) / 2e-6 for h in steps])
    np.testing.assert_allclose(model.gradient(points), slopes, atol=2e-3)
    np.testing.assert_allclose([model.compiled()(point) for point in points], model.predict(points), atol=1e-8)
