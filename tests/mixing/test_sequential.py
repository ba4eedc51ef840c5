import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import armfast as af

from oracles.sequential import sequential_arm

NESTED = [af.Linear(columns=[0]), af.Linear(), af.Polynomial(2)]
MIXED = [af.Polynomial(2), af.Linear(loss="absolute")]


class Line:
    """A foreign twin of Linear(columns=[0]), which raises at the given numbers of rows."""

    def __init__(self, fails_at=(), gives=0):
        self.fails_at, self.gives = fails_at, gives

    def fit(self, X, y):
        if len(y) in self.fails_at:
            raise RuntimeError("no luck")
        self.line = np.polyfit(np.asarray(X)[:, 0].astype(float), y, 1)
        return self

    def predict(self, X):
        return np.polyval(self.line, np.asarray(X)[:, 0].astype(float)) + self.gives


def draw(rows, columns=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, columns))
    return X, X[:, 0] + X[:, -1] ** 2 + 0.3 * rng.normal(size=rows), rng.uniform(0.2, 3, rows)


def with_late_levels(rows=60):
    X, y, weight = draw(rows)
    kind = np.where(np.arange(rows) < 35, np.resize(["c", "d"], rows), np.resize(["a", "b", "c", "d"], rows))
    side = np.where(np.arange(rows) < 41, "right", np.resize(["left", "right", "right"], rows))
    return pd.DataFrame({"dose": X[:, 0], "kind": kind, "side": side}), y + (kind == "c"), weight


def assert_equals_oracle(candidates, X, y, burn_in, errors=("normal",), variance="own", **per_row):
    path, mixtures = sequential_arm(candidates, X, y, burn_in, errors=errors, variance=variance, **per_row)
    for average, expected in (True, mixtures.mean(axis=0)), (False, mixtures[-1]):
        model = af.SequentialARM(candidates, burn_in=burn_in, average=average, errors=errors, variance=variance)
        model.fit(X, y, **per_row)
        assert_allclose(model.weight_path_, path, atol=1e-8)
        assert_allclose(model.predict(X), expected, atol=1e-8)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 20), st.integers(1, 3), st.booleans(), st.sampled_from(["own", "holdout"]))
def test_updates_equal_refits(steps, columns, weighted, variance):
    X, y, weight = draw(24 + steps, columns, seed=steps)
    assert_equals_oracle(NESTED, X, y, 24, variance=variance, sample_weight=weight if weighted else None)


@pytest.mark.parametrize("variance", ["own", "holdout", "rice"])
@pytest.mark.parametrize("errors", [("normal",), ("laplace", af.StudentT(4), stats.logistic())])
def test_every_law_and_variance(errors, variance):
    X, y, weight = draw(50 if len(errors) == 1 else 20, 1)
    assert_equals_oracle(MIXED, X, y, 12, errors, variance, sample_weight=None if variance == "rice" else weight)


@pytest.mark.parametrize("variance", ["own", "holdout"])
def test_a_step_takes_a_whole_group(variance):
    X, y, _ = draw(60)
    assert_equals_oracle(MIXED, X, y, 30, variance=variance, groups=np.sqrt(9 * np.arange(60)).astype(int))


def test_levels_not_seen_yet_get_the_average_effect():
    X, y, weight = with_late_levels()
    assert_equals_oracle([af.Linear(), af.Linear(intercept=False), af.Polynomial(2)], X, y, 25, sample_weight=weight)


def test_a_column_is_dropped_while_it_is_dependent():
    X, y, _ = draw(50, 4)
    X[:, 1], X[:30, 2] = 3 * X[:, 0] + 1, 0.5
    assert_equals_oracle(NESTED[:2], X, y, 20)


def test_priors_start_the_path():
    X, y, _ = draw(30)
    model = af.SequentialARM([af.Candidate(each, prior=k + 1) for k, each in enumerate(NESTED)]).fit(X, y)
    assert_allclose(model.weight_path_, sequential_arm(NESTED, X, y, 15, priors=[1, 2, 3])[0], atol=1e-9)
    assert_allclose(model.weight_path_[0], [1 / 6, 2 / 6, 3 / 6])
    assert_array_equal(model.weights_, model.weight_path_[-1])


def test_permutations_average_whole_runs():
    X, y, _ = draw(30)
    random = np.random.default_rng(5)
    orders = [random.permutation(30).argsort() for _ in range(3)]
    runs = [af.SequentialARM(NESTED).fit(X[order], y[order]) for order in orders]
    model = af.SequentialARM(NESTED, permutations=3, random_state=5).fit(X, y)
    assert_allclose(model.weight_path_, np.mean([run.weight_path_ for run in runs], axis=0), atol=1e-10)
    assert_allclose(model.predict(X), np.mean([run.predict(X) for run in runs], axis=0))


def test_a_foreign_candidate_equals_its_built_in_twin():
    X, y, _ = draw(40)
    foreign, own = (af.SequentialARM([each, af.Linear()], variance="holdout").fit(X, y) for each in (Line(), NESTED[0]))
    assert_allclose(foreign.weight_path_, own.weight_path_, atol=1e-9)
    assert_allclose(foreign.predict(X), own.predict(X))


def through_a_file(model, path):
    model.save(path)
    return af.load(path)


@pytest.mark.parametrize(
    "carry", [lambda model, _: pickle.loads(pickle.dumps(model)), through_a_file], ids=["pickle", "save"]
)
@pytest.mark.parametrize(
    ("candidates", "options"),
    [(NESTED, {}), (NESTED, {"variance": "holdout"}), (NESTED, {"permutations": 2}), (MIXED, {"average": False})],
)
def test_pieces_equal_one_fit(candidates, options, carry, tmp_path):
    X, y, weight = draw(40)
    weight[30] = 0
    model = af.SequentialARM(candidates, burn_in=14, **options)
    for rows in np.split(np.arange(40), [1, 9, 20, 21, 22]):
        model = carry(model.partial_fit(X[rows], y[rows], weight[rows]), tmp_path / "model.npz")
    whole = af.SequentialARM(candidates, burn_in=14, **options).fit(X, y, weight)
    assert_allclose(model.weight_path_, whole.weight_path_, atol=1e-9)
    assert_allclose(model.predict(X), whole.predict(X), atol=1e-9)
    assert_allclose(model.candidates_[1].coef_, whole.candidates_[1].coef_, atol=1e-9)


def test_later_batches_may_bring_levels_and_groups():
    X, y, _ = with_late_levels()
    groups, candidates = np.arange(60) // 3, [af.Linear(), Line()]
    model = af.SequentialARM(candidates).fit(X[:30], y[:30], groups=groups[:30])
    for rows in slice(30, 33), slice(33, 48), slice(48, 60):
        model.partial_fit(X[rows][["side", "kind", "dose"]], y[rows], groups=groups[rows])
    assert_allclose(model.predict(X), af.SequentialARM(candidates, burn_in=15).fit(X, y, groups=groups).predict(X))


def test_least_squares_keeps_one_series_each_and_no_rows():
    X, y, _ = draw(20_000)
    model = af.SequentialARM(NESTED, burn_in=20).fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    assert len(model._fitted.fit.function.forms) == len(NESTED)
    assert len(model._fitted.fit.bookmark.history.y) == 0
    assert_allclose(model.candidates_[2].coef_, af.Polynomial(2).fit(X, y).coef_, rtol=1e-9)


def test_a_candidate_has_no_weight_until_it_has_residuals():
    X, y, _ = draw(30)
    path = af.SequentialARM(NESTED, burn_in=4).fit(X, y).weight_path_
    assert_array_equal(path[:3, 2], 0)
    assert path[3, 2] > 0
    assert_allclose(path.sum(axis=1), 1)


def test_a_failure_costs_the_weight_at_that_step():
    X, y, _ = draw(30)
    with pytest.warns(UserWarning, match="Line failed at some steps.*no luck") as caught:
        model = af.SequentialARM([af.Linear(), Line(fails_at=(17, 20))]).fit(X, y)
    assert len(caught) == 1
    assert_array_equal(np.flatnonzero(model.weight_path_[:, 1] == 0), [2, 5])
    assert "no luck" in repr(model.summary())


@pytest.mark.parametrize("bad", [Line(fails_at=(30,)), Line(gives=np.nan)])
def test_a_failure_on_all_rows_costs_all_weight(bad):
    X, y, _ = draw(30)
    with pytest.warns(UserWarning, match="failed on all rows"):
        model = af.SequentialARM([af.Linear(), bad]).fit(X, y)
    assert model.candidates_[1] is None
    assert_array_equal(model.weights_, [1, 0])
    assert_allclose(np.ptp(model.gradient(X), axis=0), 0, atol=1e-12)
    with pytest.raises(ValueError, match="All candidates failed"):
        af.SequentialARM([bad]).fit(X, y)


@pytest.mark.parametrize("options", [{"burn_in": 0}, {"burn_in": 1.0}, {"burn_in": 31}, {"permutations": -1}])
def test_bad_settings_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        af.SequentialARM(NESTED, **options).fit(*draw(30))


def test_settings_may_not_change_between_batches():
    model = af.SequentialARM(NESTED).fit(*draw(30))
    with pytest.raises(ValueError, match="have changed"):
        model.set_params(errors="laplace").partial_fit(*draw(5))


@pytest.mark.parametrize("group_size", [None, 3])
def test_the_smallest_batches_give_the_result_of_one_fit(group_size):
    """One batch ends just where the burn-in does, the first holds a single group, and one has no weight."""
    X, y, _ = draw(30)
    size, weight = group_size or 1, 1.0 * (np.arange(30) // 3 != 7)
    groups = group_size and np.arange(30) // size
    model = af.SequentialARM(NESTED, burn_in=12)
    for rows in np.arange(30).reshape(-1, size):
        model.partial_fit(X[rows], y[rows], weight[rows], group_size and groups[rows])
    assert_allclose(model.predict(X), af.SequentialARM(NESTED, burn_in=12).fit(X, y, weight, groups).predict(X))


def test_a_column_that_starts_to_vary_may_have_any_units():
    X, y, _ = draw(40)
    X[:25, 1] = 0
    X *= 1e-12
    model = af.SequentialARM(NESTED).fit(X[:20], y[:20]).partial_fit(X[20:], y[20:])
    assert_allclose(model.candidates_[2].predict(X), af.Polynomial(2).fit(X, y).predict(X))
