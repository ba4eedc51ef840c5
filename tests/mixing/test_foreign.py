"""Candidates that armfast knows only by `fit` and `predict`, and invariant 5."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor

import armfast as af

from samples import wavy


class Flaky:
    """A cubic that misbehaves when `is_bad` holds for its training y."""

    def __init__(self, fault, is_bad):
        self.fault, self.is_bad = fault, is_bad

    def fit(self, X, y):
        self.fails, self.inner = self.is_bad(y), af.Polynomial(3).fit(X, y)
        if self.fails and self.fault == "raise":
            raise RuntimeError("no luck")

    def predict(self, X):
        predicted = self.inner.predict(X)[:, None]
        return {"nan": predicted * np.nan, "shape": predicted[1:]}[self.fault] if self.fails else predicted


@pytest.mark.parametrize("weighting", ["arm", "stacking"])
@pytest.mark.parametrize(("fault", "reason"), [("raise", "no luck"), ("nan", "not finite"), ("shape", "shape")])
def test_a_failure_on_a_split_costs_only_that_split(fault, reason, weighting):
    X, y = wavy(200, noise=0.01)
    flaky = Flaky(fault, lambda seen: y[0] not in seen)
    with pytest.warns(UserWarning, match=f"Flaky failed on 5 of 10 splits.*{reason}") as caught:
        model = af.ARM([af.Linear(), flaky], splits=10, weighting=weighting).fit(X, y)
    assert len(caught) == 1
    np.testing.assert_allclose(model.weights_, 0.5, atol=0.01)
    assert reason in str(model.summary())
    assert np.isfinite(model.predict_interval(X)).all()


@pytest.mark.parametrize("fault", ["raise", "nan"])
def test_a_failure_on_all_rows_costs_all_weight(fault):
    X, y = wavy(100)
    with pytest.warns(UserWarning, match="Flaky failed on all rows"):
        model = af.ARM([Flaky(fault, lambda seen: len(seen) == 100), af.Linear()]).fit(X, y)
    assert list(model.weights_) == [0, 1]
    np.testing.assert_allclose(model.predict(X), af.Linear().fit(X, y).predict(X))


def test_it_is_an_error_if_all_fail():
    with pytest.raises(ValueError, match=r"All candidates failed.*no luck"):
        af.ARM([Flaky("raise", lambda seen: True)]).fit(*wavy(30))


def test_candidates_are_copied_and_seeded():
    X, y = wavy(60)
    tree, piped = ExtraTreeRegressor(), make_pipeline(StandardScaler(), ExtraTreeRegressor())
    first, second = (af.ARM([tree, piped], splits=4).fit(X, y) for _ in range(2))
    np.testing.assert_array_equal(first.split_log_likelihood_, second.split_log_likelihood_)
    np.testing.assert_array_equal(first.predict(X + 0.01), second.predict(X + 0.01))
    assert tree.random_state is None
    assert not hasattr(tree, "tree_")


def test_a_candidate_that_writes_to_its_input_harms_no_one():
    class Vandal(LinearRegression):
        def fit(self, X, y):
            super().fit(X, y)
            X[:], y[:] = 0, 0

    X, y = wavy(50)
    model = af.ARM([Vandal(), af.Linear()], splits=4).fit(X, y)
    np.testing.assert_allclose(model.weights_, 0.5)
    np.testing.assert_equal((X, y), wavy(50))


def test_weights_reach_a_pipeline_or_are_refused():
    X, y = wavy(50)
    weight = np.linspace(0.1, 2, 50)
    model = af.ARM([make_pipeline(StandardScaler(), LinearRegression()), af.Linear()], splits=4).fit(X, y, weight)
    np.testing.assert_allclose(*model.split_log_likelihood_.T)
    for unable in KNeighborsRegressor(), make_pipeline(StandardScaler(), KNeighborsRegressor()):
        with pytest.raises(ValueError, match="cannot take sample_weight"):
            af.ARM([af.Linear(), unable]).fit(X, y, weight)


def test_it_gets_the_users_frame_with_what_only_it_can_take():
    X, y = wavy(200)
    frame = pd.DataFrame({"a": X[:, 0], "gappy": np.where(X[:, 1] < 0.1, np.nan, X[:, 1])})
    model = af.ARM([af.Linear(columns=["a"]), HistGradientBoostingRegressor(max_iter=20)], splits=2).fit(frame, y)
    assert list(model.candidates_[1].feature_names_in_) == ["a", "gappy"]
    np.testing.assert_array_equal(model.predict_interval(frame[["gappy", "a"]]), model.predict_interval(frame))
    with pytest.raises(ValueError, match="foreign candidate"):
        model.gradient(frame)


def test_a_subclass_keeps_its_own_predict():
    class Shifted(af.Linear):
        def predict(self, X):
            return super().predict(X) + 100

    assert af.ARM([Shifted(), af.Linear()], splits=4).fit(*wavy(50)).weights_[0] < 1e-9


def test_shared_work_that_breaks_down_falls_back_to_the_plain_loop(monkeypatch):
    def break_down(*arguments):
        raise np.linalg.LinAlgError

    X, y = wavy(50)
    expected = af.ARM([af.Linear(), af.Polynomial(2)], splits=4).fit(X, y).split_log_likelihood_
    monkeypatch.setattr("armfast.candidates.least_squares.splits.SplitSolver.grams", break_down)
    model = af.ARM([af.Linear(), af.Polynomial(2)], splits=4).fit(X, y)
    np.testing.assert_allclose(model.split_log_likelihood_, expected)


class Counting:
    """Has only plain settings, but keeps a list that a second fit would add to."""

    def __init__(self, shift=0.0):
        self.shift, self.seen = shift, []

    def get_params(self, deep=True):
        return {"shift": self.shift}

    def fit(self, X, y):
        self.seen.append(np.mean(y))
        return self

    def predict(self, X):
        return np.full(len(X), sum(self.seen) + self.shift)


def test_no_fit_sees_what_an_earlier_one_left():
    X, y = np.arange(20.0)[:, None], np.arange(20.0)
    assert af.ARM([Counting()], splits=4).fit(X, y).candidates_[0].seen == [9.5]
