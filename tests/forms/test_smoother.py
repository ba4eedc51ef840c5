"""Every way to evaluate a smoother equals its definition."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import armfast as af
from armfast._native import evaluator
from armfast.forms.words import Words

from oracles.kernel import smooth

LAYOUTS = {
    "uniform": lambda rng, n: rng.random(n),
    "long tail": lambda rng, n: rng.lognormal(size=n) / 5,
    "gap": lambda rng, n: 0.3 * rng.random(n) + 0.7 * (rng.random(n) < 0.5),
    "mostly tied": lambda rng, n: rng.random(n) * (rng.random(n) < 0.2),
    "five values": lambda rng, n: rng.integers(5, size=n) / 4,
    "timestamps": lambda rng, n: 1.7e9 + rng.random(n),
}


def assert_close(actual, expected, tolerance=1e-9):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def one_at_a_time(method, points):
    """A single point goes to the C evaluator."""
    return np.concatenate([method(point[None]) for point in points])


@settings(derandomize=True, deadline=None, max_examples=70)
@given(
    layout=st.sampled_from(list(LAYOUTS)),
    rows=st.sampled_from([1, 2, 7, 16, 17, 65, 151, 152, 257, 700, 1999, 2000, 5000]),
    queries=st.sampled_from([15, 16, 17, 300, 1999, 2000, 12_000]),
    bandwidth=st.sampled_from([0.002, 0.02, 0.3, 50.0]),
    degree=st.integers(0, 1),
    is_weighted=st.booleans(),
    seed=st.integers(0, 99),
)
def test_one_column(layout, rows, queries, bandwidth, degree, is_weighted, seed):
    rng = np.random.default_rng(seed)
    X = LAYOUTS[layout](rng, rows)[:, None]
    y, weight = np.sin(6 * (X[:, 0] - X.min())) + rng.normal(size=rows), rng.lognormal(size=rows) ** is_weighted
    points = X.min() + rng.uniform(-0.2, 1.2, (queries, 1))
    model = af.KernelRegression(bandwidth, degree=degree).fit(X, y, weight)

    expected, step = smooth(X, y, points[:15], bandwidth, degree, weight), min(bandwidth, 1)
    assert_close(model.predict(points)[:15], expected)
    assert_close(one_at_a_time(model.predict, points[:15]), expected)
    assert_close(model.gradient(points)[:15] * step, one_at_a_time(model.gradient, points[:15]) * step, 1e-8)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_mixed_bandwidths_equal_their_members(layout):
    rng = np.random.default_rng(0)
    X, y, weight = LAYOUTS[layout](rng, 60)[:, None], rng.normal(size=60), rng.lognormal(sigma=3, size=60)
    candidates = [af.KernelRegression(h) for h in (0.001, 0.05, 3.0)] + [af.KernelRegression(0.5, degree=1)]
    model = af.ARM(candidates, splits=4).fit(X, y, weight)
    points = X.min() + np.append(rng.uniform(-0.2, 1.2, 35), [-1e6, 1e90])[:, None]
    members = np.array([one_at_a_time(each.predict, points) for each in model.candidates_])
    assert_close([each.predict(points) for each in model.candidates_], members)
    assert_close(model.predict(points[:35]), model.weights_ @ members[:, :35])


@pytest.mark.parametrize("degree", [0, 1])
def test_many_queries_across_a_wide_gap(degree):
    rng = np.random.default_rng(0)
    X, y = LAYOUTS["gap"](rng, 4000)[:, None], rng.normal(size=4000)
    points = np.linspace(0.25, 0.75, 100_000)[:, None]
    middle = np.searchsorted(points[:, 0], (X[X < 0.5].max() + X[X > 0.5].min()) / 2)
    checked = np.r_[0:100_000:2500, middle - 300 : middle + 300 : 20]
    predicted = af.KernelRegression(0.005, degree=degree).fit(X, y).predict(points)
    assert_close(predicted[checked], smooth(X, y, points[checked], 0.005, degree))


def test_many_queries_around_a_lone_row_keep_its_slope():
    X, y = np.array([[0.0], [10.5], [11.0]]), np.array([0.0, 1.0, 2.0])
    points = np.append(np.linspace(-1e-3, 1e-3, 21), np.linspace(-0.93, 1, 3000))[:, None]
    predicted = af.KernelRegression(1.0, degree=1).fit(X, y).predict(points)
    assert_close(predicted[:21], smooth(X, y, points[:21], 1.0, 1))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    rows=st.sampled_from([40, 63, 64, 65, 257, 600]),
    queries=st.sampled_from([9, 63, 64, 65, 130]),
    columns=st.integers(2, 6),
    degree=st.integers(0, 1),
    seed=st.integers(0, 99),
)
def test_several_columns(rows, queries, columns, degree, seed):
    rng = np.random.default_rng(seed)
    X, points, y, weight = rng.random((rows, columns)), rng.random((queries, columns)), *rng.random((2, rows))
    bandwidths = rng.uniform(0.25, 0.8, columns) * (1 if degree else rng.choice([1, 0.03, 0.001]))
    model = af.KernelRegression(bandwidths, degree=degree).fit(X, y, weight)

    expected = smooth(X, y, points[-9:], bandwidths, degree, weight)
    assert_close(model.predict(points)[-9:], expected)
    assert_close(one_at_a_time(model.predict, points[-9:]), expected)
    assert_close(model.gradient(points)[-9:], one_at_a_time(model.gradient, points[-9:]), 1e-8)


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize("columns", [1, 3])
def test_gradient_equals_differences_of_the_definition(columns, degree):
    rng = np.random.default_rng(1)
    X, y, weight, points = rng.random((80, columns)), *rng.random((2, 80)), rng.uniform(-0.2, 1.2, (10, columns))
    differences = [
        (smooth(X, y, points + step, 0.2, degree, weight) - smooth(X, y, points - step, 0.2, degree, weight)) / 2e-6
        for step in 1e-6 * np.eye(columns)
    ]
    gradient = af.KernelRegression(0.2, degree=degree).fit(X, y, weight).gradient(points)
    assert_close(gradient, np.transpose(differences), 1e-6)


@pytest.mark.parametrize("copies", [1, 10, 1500])
@pytest.mark.parametrize("distance", [50, 1e20, 1e100])
@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize("columns", [1, 2])
def test_a_far_query_gets_the_nearest_rows_y(columns, degree, distance, copies):
    rng = np.random.default_rng(2)
    X, y = rng.random((50, columns)), rng.normal(size=50)
    points = np.full((2 * copies, columns), 0.5)
    points[:, 0] = np.tile([-distance, distance], copies)
    model = af.KernelRegression([0.005, 1][:columns], degree=degree).fit(X, y)
    assert_close(model.predict(points), np.tile(y[[X[:, 0].argmin(), X[:, 0].argmax()]], copies))
    assert_close(model.gradient(points), 0)


def test_sizes_that_disagree_are_refused():
    X = np.random.default_rng(3).random((10, 1))
    (form,) = af.KernelRegression(0.1).fit(X, X[:, 0])._fitted.fit.function.forms
    with pytest.raises(ValueError, match="do not agree"):
        replace(form.rows, y=form.rows.y[:-1])
    with pytest.raises(ValueError, match="do not agree"):
        replace(form, bandwidths=np.ones(2))


@pytest.mark.parametrize(("word", "value"), [(4, 11), (4, 0), (5, 2), (6, 2), (7, 2), (9, 1)])
def test_the_evaluator_refuses_a_wrong_size(word, value):
    """The words are those of the rows, the width, the numbers, the degree and the column."""
    X, words = np.random.default_rng(3).random((10, 1)), Words()
    af.KernelRegression(0.1).fit(X, X[:, 0])._fitted.fit.function.write(words)
    damaged = np.frombuffer(bytes(words), "<i8").copy()
    evaluator.Sum(damaged.tobytes(), 1)
    damaged[word] = value
    with pytest.raises(ValueError, match="do not agree"):
        evaluator.Sum(damaged.tobytes(), 1)
