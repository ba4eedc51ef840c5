import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import armfast as af
from armfast.candidates.shrinkage.features import Features
from armfast.forms.axis import POLYNOMIAL, Axis
from armfast.forms.series import Terms


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=["a", "b", "idle"]).assign(c=rng.choice(list("uvw"), rows))
    truth = (np.sin(3 * X.a) + 2 * X.a * X.b + 0.5 * X.b + (X.c == "w")).to_numpy()
    return X, truth + 0.2 * rng.normal(size=rows), truth


@pytest.fixture(scope="module")
def model():
    return af.PenalizedAIR().fit(*sample(500)[:2])


def test_expanded_products_equal_the_centred_features():
    rng = np.random.default_rng(0)
    axes = [Axis(POLYNOMIAL, column) for column in range(3)]
    functions = Terms.of(axes, [(), *(((axis, k),) for axis in range(3) for k in (1, 2))])
    factors = np.array([[0, 0, 0], [1, 0, 0], [4, 0, 0], [1, 4, 0], [2, 3, 6]])
    features = Features(functions, np.append(0, rng.normal(size=6)), factors, np.append(0, rng.normal(size=4)))
    x, expansion = rng.uniform(-1, 1, (20, 3)), features.expand()
    assert_allclose(expansion.to_terms(np.eye(5)) @ expansion.terms.design(x), features.design(x), atol=1e-12)


def test_it_finds_the_function_and_shrinks_idle_components(model):
    X, _, truth = sample(1000, seed=1)
    assert np.mean((model.predict(X) - truth) ** 2) < 0.005 * truth.var()
    assert model.component_df_["a",] > 4
    assert model.component_df_["a", "b"] > 1
    assert model.component_df_["b", "idle"] < model.component_df_["a", "b"] / 2
    assert model.df_ == pytest.approx(1 + sum(model.component_df_.values()), abs=0.01)
    assert "a × b" in repr(model.summary())


def test_effects_and_sobol_indices_match_the_truth(model):
    effects = model.marginal_effects()
    assert effects.names == ["a", "b", "idle", "c=v", "c=w"]
    b = sample(500)[0][["a", "b"]]
    truth = [np.mean(3 * np.cos(3 * b.a) + 2 * b.b), np.mean(2 * b.a + 0.5), 0, 0, 1]
    assert (np.abs(effects.effect - truth) < 3 * effects.se).all()
    variances = np.array([1 / 2 - np.sin(6) / 12, 1 / 12, 0, 2 / 9])
    assert_allclose(model.sobol_indices().first, variances / (variances.sum() + 4 / 9), atol=0.04)


@pytest.mark.parametrize("settings", [{}, {"order": 3}, {"order": 4}, {"components": ["c", ("a", "b")]}], ids=str)
def test_components_sum_to_the_prediction(settings):
    X, y, _ = sample(150)
    model = af.PenalizedAIR(**settings).fit(X, y)
    predicted = model.predict(X)
    assert_allclose(sum(model.predict_components(X).values()), predicted - predicted.mean(), atol=1e-9)
    assert np.corrcoef(predicted, y)[0, 1] > 0.6


def test_standard_errors_cover_the_function():
    covered = []
    for seed in range(6):
        X, y, truth = sample(300, seed)
        model = af.PenalizedAIR().fit(X, y)
        covered.append(np.abs(model.predict(X) - truth) < 1.96 * model.predict_se(X))
    assert 0.92 < np.mean(covered) < 0.995


def test_repeating_rows_within_groups_does_not_narrow_the_errors():
    X, y, _ = sample(200)
    rows = np.arange(200).repeat(6)
    once = af.PenalizedAIR(1).fit(X, y).marginal_effects().se
    clustered = af.PenalizedAIR(1).fit(X.iloc[rows], y[rows], groups=rows).marginal_effects().se
    assert_allclose(clustered[-2:], once[-2:], rtol=0.3)


def test_a_pair_with_no_main_effects_is_found_among_many_columns():
    X = np.random.default_rng(0).normal(size=(800, 40))
    y = X[:, 3] * X[:, 17]
    assert af.PenalizedAIR().fit(X[:400], y[:400] + 0.3 * X[400:, 0]).score(X[400:], y[400:]) > 0.95


def test_few_of_many_columns_are_found_from_fewer_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(560, 200))
    y = X[:, :3] @ [3, 2, 1.5]
    assert af.PenalizedAIR(1).fit(X[:60], y[:60] + rng.normal(size=60)).score(X[60:], y[60:]) > 0.9
