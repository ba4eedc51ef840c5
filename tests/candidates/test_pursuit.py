from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import armfast as af
from armfast.candidates.cubics import roughness
from armfast.candidates.pursuit.descent import descend
from armfast.candidates.pursuit.ridges import Ridges
from armfast.candidates.pursuit.sample import Sample

from oracles.splines import bspline_design

SURFACES = {
    "product": lambda X: 4 * X[:, 0] * X[:, 1],
    "waves": lambda X: np.sin(3 * (X[:, 0] + X[:, 1])) + np.cos(4 * (X[:, 2] - X[:, 1])),
    "kink": lambda X: np.abs(X[:, 0] - X[:, 1]) + np.tanh(3 * X[:, 2] + X[:, 3]),
}


def draw(surface, rows, noise, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 4))
    return X, surface(X) + noise * rng.normal(size=rows)


def risk(model, surface):
    X, truth = draw(surface, 1000, 0, seed=99)
    return np.mean((model.predict(0.9 * X) - surface(0.9 * X)) ** 2) / truth.var()


def dense_residuals(ridges, sample):
    places = (sample.features @ ridges.directions.T * ridges.scales + ridges.offsets).T
    designs = [bspline_design(place, 0, ridges.intervals, ridges.intervals - 1) for place in places]
    return sample.root_weight * (sample.y - sum(map(np.matmul, designs, ridges.coefficients)))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(rows=st.integers(1, 40), width=st.integers(1, 9), count=st.integers(1, 3))
def test_linearisation_equals_finite_differences(rows, width, count):
    rng = np.random.default_rng(rows)
    sample = Sample(rng.uniform(-1, 1, (rows, width)), rng.normal(size=rows), 0.5 + rng.random(rows), np.eye(width), 0)
    directions = rng.uniform(-0.9, 0.9, (count, width)) / width
    ridges = Ridges(directions, np.full(count, 2.0), np.full(count, 2.0), rng.normal(size=(count, 7)))
    columns = []
    for name, scale in ("amplitudes", 1), ("directions", 2):
        values = getattr(ridges, name)
        for step in 1e-6 * np.eye(values.size).reshape(-1, *values.shape):
            down, up = (dense_residuals(replace(ridges, **{name: values + s}), sample) for s in (-step, step))
            columns.append((down - up) / 2e-6 / scale)
    jacobian = np.array([*columns, dense_residuals(ridges, sample)])
    gram, residuals = ridges.linearise(sample), ridges.residuals(sample)
    assert_allclose(residuals, jacobian[-1], atol=1e-12)
    assert_allclose(np.triu(gram), np.triu(jacobian @ jacobian.T), atol=1e-6)


@pytest.mark.parametrize(("order", "integral"), [(2, 12), (3, 36)])
def test_roughness_of_a_cubic(order, integral):
    x = np.linspace(0, 1, 40)
    coefficients = np.linalg.lstsq(bspline_design(x, 0, 1, 5), x**3)[0]
    assert coefficients @ roughness(6, order) @ coefficients == pytest.approx(integral)


@pytest.mark.parametrize("name", SURFACES)
@pytest.mark.parametrize(("rows", "limit"), [(600, 4e-3), (25_000, 2e-4)])
def test_recovers_two_ridges(name, rows, limit):
    assert risk(af.ProjectionPursuit().fit(*draw(SURFACES[name], rows, 0.1)), SURFACES[name]) < limit


def test_is_nearly_exact_without_noise():
    assert risk(af.ProjectionPursuit().fit(*draw(SURFACES["waves"], 500, 0)), SURFACES["waves"]) < 1e-6


def test_keeps_one_ridge_where_one_is_true_and_finds_its_direction():
    direction = np.array([2, -1, 0, 0.5])
    X, y = draw(lambda X: np.tanh(X @ direction), 1000, 0.05)
    model = af.ProjectionPursuit(4).fit(X, y)
    slopes = model.gradient(np.zeros((1, 4)))[0]
    assert model.n_terms_ == 1
    assert_allclose(slopes / slopes[0], direction / 2, atol=0.01)


def test_weights_are_precisions():
    X, y = draw(SURFACES["product"], 800, 0.05)
    noise = np.where(np.arange(800) % 2, 3, 0.05)
    y = y + (noise - 0.05) * np.random.default_rng(1).normal(size=800)
    assert risk(af.ProjectionPursuit().fit(X, y, noise**-2.0), SURFACES["product"]) < 1e-3


def test_a_level_shifts_the_projection():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(400), "site": rng.choice(["a", "b", "c"], 400)})
    truth = np.sin(3 * frame.x + frame.site.map({"a": 0, "b": 0.5, "c": -1}))
    model = af.ProjectionPursuit(1).fit(frame, truth + 0.02 * rng.normal(size=400))
    assert_allclose(model.predict(frame), truth, atol=0.03)


def test_a_far_row_spoils_no_other():
    X, y = draw(lambda X: np.sin(3 * X[:, 0]), 300, 0.05)
    X[0, 0] = 2_000
    assert np.std((af.ProjectionPursuit().fit(X, y).predict(X) - y)[1:]) < 0.07


def test_a_spike_that_the_searched_rows_miss_is_harmless():
    X = np.random.default_rng(0).random((25_000, 2))
    assert np.isfinite(af.ProjectionPursuit().fit(X, np.eye(25_000, 1)[:, 0]).predict(X)).all()


@pytest.mark.parametrize("seed", range(20))
def test_long_tails_never_fit_worse_than_the_mean(seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(0, 4, (200, 1 + seed % 3))
    y = np.tanh(X[:, 0]) + 0.1 * rng.normal(size=200)
    assert af.ProjectionPursuit(3).fit(X, y).score(X, y) > -1e-9


@pytest.mark.parametrize(
    ("terms", "message"), [(0, "terms must be"), (1.5, "terms must be"), (10**4, "Too many terms")]
)
def test_refusals(terms, message):
    with pytest.raises(ValueError, match=message):
        af.ProjectionPursuit(terms).fit(np.eye(12, 2), np.arange(12.0))


def test_a_descent_reports_the_residuals_of_its_final_ridges():
    X, y = draw(SURFACES["kink"], 300, 0.1)
    sample = Sample(X, y - y.mean(), np.ones(300), np.eye(4), 1e-18)
    descent = descend(sample, np.eye(4)[[0, 2]], np.ones(2), 10, 1.0)
    # The line along each direction is not penalised, so the last solve leaves none of it.
    assert_allclose(descent.residuals @ X @ descent.ridges.directions.T, 0, atol=1e-6)
