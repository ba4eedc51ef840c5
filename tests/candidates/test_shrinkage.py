import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import armfast as af
from armfast._native import positive
from armfast.candidates.shrinkage import evidence
from armfast.candidates.shrinkage.prior import OF_GROUPS, Prior
from armfast.candidates.shrinkage.systems import ByFeatures, ByRows, FoldMoments
from armfast.candidates.shrinkage.target import Target, spread_out
from armfast.inputs.training import read_training

from oracles.shrinkage import refitted_residuals, ridge

SHRUNK = [af.PenalizedAIR(1), af.PenalizedAIR(2), af.MaternRidge(1.5), af.MaternRidge(0.5)]


def systems(rows, size, seed, groups=None):
    rng = np.random.default_rng(seed)
    x, weight = rng.normal(size=(rows, size)), rng.uniform(0.2, 3, rows)
    target = Target.of(read_training(x, x[:, 0] + rng.normal(size=rows), weight, groups, [None]).data)
    weighted = x * target.root_weight[:, None]
    by_features = ByFeatures(FoldMoments.of(lambda part: part.T.copy(), size, target), target)
    return x.T, target, ByRows(weighted @ weighted.T, target), by_features


@pytest.mark.parametrize("size", [1, 2, 32, 33, 47, 64, 65, 150])
def test_triangular_inverse(size):
    root = np.random.default_rng(size).normal(size=(size, 2 * size))
    matrix = root @ root.T
    lower = matrix.copy()
    assert positive.factor(lower)
    positive.invert(lower)
    assert_allclose(lower, np.linalg.inv(np.linalg.cholesky(matrix)), atol=1e-12)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(2, 40), st.integers(1, 40), st.sampled_from([1e-2, 1.0, 50.0]))
def test_both_systems_equal_ridge_regression_and_its_refits(rows, size, penalty):
    features, target, by_rows, by_features = systems(rows, size, rows)
    expected = ridge(features, target.y, target.weight, penalty)
    left_out = refitted_residuals(features, target.y, target.weight, penalty, np.arange(rows)[:, None])
    dual, primal = by_rows.solve(penalty), by_features.solve(penalty)
    assert_allclose(primal.coefficients, expected, atol=1e-7)
    assert_allclose(features @ (dual.coefficients * target.root_weight), expected, atol=1e-7)
    assert_allclose(dual.left_out(), left_out, atol=1e-6)
    assert_allclose(primal.left_out(), left_out, atol=1e-6)


@pytest.mark.parametrize(("rows", "group_count"), [(40, 3), (60, 45)])
def test_eliminating_the_groups_equals_a_column_for_each(rows, group_count):
    features, target, *_ = systems(rows, 6, 0)
    groups, each = np.arange(rows) % group_count, np.arange(group_count)
    prior = Prior(np.linspace(0.5, 2, 6), np.arange(6) // 2, np.array([1, 0.3, 2]), np.array([0, 1, 1]), 0.4)
    prior = prior.with_blocks(np.ones(group_count), 0 * each, np.array([0.7]), OF_GROUPS)
    found = evidence._BesideGroups(lambda _: features, groups, target).estimate(prior)
    expected = evidence._Wide(lambda _: np.vstack([features, groups == each[:, None]]), target).estimate(prior)
    for field in "coefficients", "determined", "square_sum":
        assert_allclose(getattr(found, field), getattr(expected, field), rtol=1e-9, atol=1e-11)


def test_with_groups_both_systems_leave_whole_groups_out_at_the_same_penalty():
    groups = np.arange(60) // 15
    features, target, *both = systems(60, 30, 0, groups)
    dual, primal = (system.solve_for_new_rows(1e-3) for system in both)
    assert dual.factor.ridge == pytest.approx(primal.factor.ridge)
    assert dual.factor.ridge > 1
    folds = [np.flatnonzero(groups == group) for group in range(4)]
    for solution in dual, primal:
        expected = refitted_residuals(features, target.y, target.weight, solution.factor.ridge, folds)
        assert_allclose(solution.left_out(), expected, atol=1e-8)


@pytest.mark.parametrize("rows", [1, 2, 10, 144, 4097, 100_000])
def test_the_sample_repeats_no_row_and_leaves_no_large_gap(rows):
    sample = spread_out(rows, 100)
    assert len(set(sample)) == min(rows, 100)
    assert np.diff(np.sort([0, *sample, rows])).max() <= max(1, rows / 25)


@pytest.mark.parametrize("model", SHRUNK, ids=repr)
def test_noise_that_groups_share_is_not_taken_for_signal(model):
    rng = np.random.default_rng(0)
    groups = np.arange(300) // 5
    X = rng.uniform(size=(60, 3))[groups] + 0.003 * rng.normal(size=(300, 3))
    y = rng.normal(size=60)[groups] + 0.05 * rng.normal(size=300)
    new = rng.uniform(size=(200, 3))
    assert model.fit(X, y, groups=groups).predict(new).var() < 0.1


@pytest.mark.parametrize("model", SHRUNK, ids=repr)
def test_own_residuals_foretell_the_test_error(model):
    rng = np.random.default_rng(1)
    X, noise = rng.uniform(size=(2400, 4)), rng.normal(size=2400)
    y = np.sin(5 * X[:, 0]) + 2 * X[:, 1] * X[:, 2] + 0.3 * noise
    training = read_training(X[:400], y[:400], None, None, [None])
    trained = model._prepare(training.predictors).fit(training.data)
    test_error = np.mean((y[400:] - trained.fit.function.values(X[400:])) ** 2)
    assert np.mean(trained.own_residuals() ** 2) == pytest.approx(test_error, rel=0.15)


@pytest.mark.parametrize("many_rows", [2000, 0], ids=["whole", "halved"])
def test_sharing_the_main_effects_changes_no_score(many_rows, monkeypatch):
    monkeypatch.setattr("armfast.candidates.shrinkage.family._MANY_ROWS", many_rows)
    rng = np.random.default_rng(2)
    X = pd.DataFrame({"a": rng.normal(size=90), "b": rng.uniform(size=90), "c": rng.choice(list("uvwxyz"), 90)})
    y, weight = X.a * X.b + (X.c == "u") + 0.2 * rng.normal(size=90), rng.uniform(0.5, 2, 90)
    candidates = [*SHRUNK, af.PenalizedAIR(columns=["b", "c"]), af.PenalizedAIR(components=["a", ("a", "b")])]
    together = af.ARM(candidates, splits=3).fit(X, y, weight)
    for place, candidate in enumerate(candidates):
        alone = af.ARM([candidate], splits=3).fit(X, y, weight)
        assert_array_equal(together.split_log_likelihood_[:, place], alone.split_log_likelihood_[:, 0])
        assert_allclose(together.candidates_[place].predict(X), candidate.fit(X, y, weight).predict(X), atol=1e-9)
