import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor

import armfast as af

from oracles.absolute import least_loss
from oracles.plain_loop import log_likelihood


def draw(rows=60):
    rng = np.random.default_rng(0)
    X = rng.random((rows, 4))
    return X, X[:, 0] + 2 * X[:, 1] + 0.2 * rng.laplace(size=rows), rng.uniform(0.2, 3, rows)


def nested(**options):
    return [af.Linear(columns=range(k), **options) for k in range(1, 5)]


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_information_criteria_equal_statsmodels(criterion):
    X, y, weight = draw()
    expected = [getattr(sm.WLS(y, sm.add_constant(X[:, :k]), weight).fit(), criterion) for k in range(1, 5)]
    model = af.Select(nested(), criterion=criterion).fit(X, y, weight)
    assert_allclose(model.criterion_values_, expected)
    assert model.best_index_ == np.argmin(expected)
    assert_allclose(model.predict(X), nested()[model.best_index_].fit(X, y, weight).predict(X))


def test_absolute_loss_takes_the_laplace_likelihood():
    X, y, _ = draw()
    scales = np.array([least_loss(X[:, :k], y) / 60 for k in range(1, 5)])
    model = af.Select(nested(loss="absolute", intercept=False), criterion="aic").fit(X, y)
    assert_allclose(model.criterion_values_, 120 * (1 + np.log(2 * scales)) + 2 * np.arange(1, 5))


@pytest.mark.parametrize("errors", ["normal", "laplace", af.StudentT(3)])
def test_ten_groups_are_left_out_in_turn(errors):
    X, y, weight = draw()
    groups, candidates = np.arange(60) % 10, [*nested(), af.Linear(loss="absolute")]
    root, expected = np.sqrt(weight / weight.mean()), []
    for each in candidates:
        residuals = np.empty(60)
        for out in groups == np.arange(10)[:, None]:
            residuals[out] = y[out] - each.fit(X[~out], y[~out], weight[~out]).predict(X[out])
        expected.append(-2 * (log_likelihood(errors, root * residuals, root * residuals) + np.log(root).sum()))
    assert_allclose(af.Select(candidates, errors=errors).fit(X, y, weight, groups).criterion_values_, expected)


def test_outliers_favour_the_robust_candidate():
    X, y, _ = draw(200)
    y[::50] += 200
    assert af.Select([af.Linear(), af.Linear(loss="absolute")]).fit(X, y).best_index_ == 1


@pytest.mark.parametrize("criterion", ["cv", "aic"])
def test_the_first_exact_fit_wins_unless_a_prior_says_otherwise(criterion):
    X, _, _ = draw()
    y = X[:, 1] - X[:, 0]
    assert af.Select(nested(), criterion=criterion).fit(X, y).best_index_ == 1
    favoured = [*nested()[:3], af.Candidate(af.Linear(), prior=100)]
    assert af.Select(favoured, criterion=criterion).fit(X, y).best_index_ == 3


def test_a_fit_through_every_row_cannot_win():
    X, y, _ = draw(5)
    assert af.Select(nested(), criterion="bic").fit(X, y).criterion_values_[3] == np.inf


def test_a_foreign_candidate_can_win_and_one_that_fails_cannot():
    X, y, _ = draw()
    candidates = [DummyRegressor(), KNeighborsRegressor(58), KNeighborsRegressor(3)]
    with pytest.warns(UserWarning, match="KNeighborsRegressor failed"):
        model = af.Select(candidates).fit(X, y)
    assert_array_equal(model.weights_, [0, 0, 1])
    assert_allclose(model.predict(X), candidates[2].fit(X, y).predict(X))
    assert "chose KNeighborsRegressor #2" in repr(model.summary())


def test_criteria_are_checked():
    X, y, _ = draw()
    with pytest.raises(ValueError, match="criterion"):
        af.Select(nested(), criterion="gcv").fit(X, y)
    with pytest.raises(ValueError, match=r"NeuralNet.* lacks"):
        af.Select([af.NeuralNet()], criterion="aic").fit(X, y)
