import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import armfast as af
from armfast.candidates.absolute import solver

from oracles.absolute import least_loss
from oracles.plain_loop import assert_equals_plain_loop

KINDS = ["smooth", "grid", "exact", "mostly zero", "outliers", "rare", "dependent"]


def draw(kind, rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, columns)) if kind in ("smooth", "outliers") else rng.integers(3, size=(rows, columns)) * 1.0
    if kind == "rare":
        X = 1.0 * (rng.random(X.shape) < 2 / rows)
    if kind == "dependent":
        X[:, -1] = 1 - X[:, 0]
    plane, noise = X @ np.arange(1, columns + 1), rng.normal(size=rows)
    y = {
        "grid": plane + np.round(noise),
        "exact": plane,
        "mostly zero": 1.0 * (noise > 1),
        "outliers": plane + noise + 1e4 * (rng.random(rows) < 0.1),
    }
    return X, y.get(kind, plane + noise)


def absolute(**options):
    return af.Linear(loss="absolute", **options)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.sampled_from(KINDS), st.integers(1, 70), st.integers(1, 18), st.booleans(), st.booleans())
def test_reaches_the_optimum_of_the_linear_program(kind, rows, columns, intercept, weighted):
    X, y = draw(kind, rows, columns, seed=rows * columns)
    weight = np.arange(1.0, rows + 1) if weighted else np.ones(rows)
    residuals = y - absolute(intercept=intercept).fit(X, y, weight).predict(X)
    design = np.column_stack([np.ones(rows), X]) if intercept else X
    assert_allclose(np.sqrt(weight) @ np.abs(residuals), least_loss(design, y, np.sqrt(weight)), rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("band", [3.0, 0.2])
def test_narrowing_to_a_band_changes_nothing(kind, band, monkeypatch):
    X, y = draw(kind, 3700, 3)
    monkeypatch.setattr(solver, "_BAND", band)  # a thin band makes many rows change side
    narrowed = absolute().fit(X, y).coef_
    monkeypatch.setattr(solver, "ROWS_PER_TERM_TO_NARROW", np.inf)
    assert_allclose(narrowed, absolute().fit(X, y).coef_, atol=1e-10)


@pytest.mark.parametrize("seed", range(10))
def test_ties_are_broken_alike_in_any_units(seed):
    X, y = draw("grid", 16, 2, seed)
    moved = X * [-1e-6, 1e9] + [0, 1e12]
    assert_allclose(absolute().fit(moved, 7 - 3 * y).predict(moved), 7 - 3 * absolute().fit(X, y).predict(X), atol=1e-9)


def test_levels_get_their_medians():
    X = pd.DataFrame({"kind": list("aaabbbbbc")})
    model = absolute().fit(X, [1, 2, 90, 0, 5, 6, 7, 100, -4])
    assert_allclose([model.intercept_, *model.coef_], [2, 4, -6], atol=1e-12)


def test_the_size_of_an_outlier_does_not_matter():
    X, y = draw("smooth", 200, 3)
    is_outlier = np.arange(200) % 20 == 0
    assert_allclose(absolute().fit(X, y + 1e15 * is_outlier).coef_, absolute().fit(X, y + 100 * is_outlier).coef_)


def test_the_size_of_the_signal_does_not_matter():
    X, noise = draw("smooth", 2000, 3)
    X, noise = np.round(X * 1024), np.round(noise * 2**16) / 2**16  # so that the sum below is exact
    steep = absolute().fit(X, 2**26 * X[:, 0] + noise)
    assert_allclose(steep.coef_ - [2**26, 0, 0], absolute().fit(X, noise).coef_, atol=1e-7)


def test_a_later_dependent_column_is_dropped():
    X, y = draw("dependent", 50, 3)
    model = absolute().fit(X, y)
    assert model.rank_ == 3
    assert_allclose(model.coef_, [*absolute().fit(X[:, :2], y).coef_, 0], atol=1e-12)


@pytest.mark.parametrize("kind", ["smooth", "grid", "rare", "dependent"])
@pytest.mark.parametrize("rows", [8, 34, 200])
def test_shared_splits_equal_the_plain_loop(kind, rows):
    X, y = draw(kind, rows, 3)
    y += (kind == "grid" and rows == 8) * np.arange(rows) ** 2  # no exact fits, whose scale has a floor
    candidates, weight = [absolute(columns=[0]), absolute(), absolute(intercept=False)], 1.0 + np.arange(rows) % 2
    assert_equals_plain_loop(candidates, X, y, errors="laplace", sample_weight=weight)


def test_only_splits_with_dependent_terms_are_left_to_the_plain_loop():
    design = np.linalg.qr(np.column_stack([np.ones(20), np.arange(20) == 0]))[0].T.copy()
    is_training = (np.arange(20)[:, None] % 2 == [0, 1]).view(np.uint8)
    assert np.isnan(solver.solve_splits(design, np.arange(20.0), is_training)).any(axis=1).tolist() == [False, True]
