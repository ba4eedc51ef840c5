import numpy as np
import pytest
import sklearn
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import armfast as af

from fitted import SETTINGS, wear_table

FEW = [af.Linear(), af.Linear(columns=0)]
ESTIMATORS = [
    af.Linear(),
    af.Linear(loss="absolute"),
    af.Polynomial(2),
    af.RegressionSpline(columns=0),
    af.SmoothingSpline(columns=0),
    af.KernelRegression(),
    af.ProjectionPursuit(),
    af.NeuralNet(),
    af.AIR(),
    af.PenalizedAIR(),
    af.MaternRidge(),
    af.ARM(splits=2),
    af.SequentialARM(FEW),
    af.Select(FEW),
]
WEIGHTS_AS_REPEATS = {"check_sample_weight_equivalence_on_dense_data": "Weights are precisions, not repeated rows."}

rng = np.random.default_rng(0)
X = rng.uniform(size=(60, 2))
y = (X[:, 0] - 0.5) ** 2 + X[:, 1] + rng.normal(0, 0.01, 60)
weight, groups = rng.uniform(0.1, 3, 60), np.arange(60) // 4


@pytest.mark.filterwarnings("ignore:.*does not inherit from `sklearn")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(estimator):
    results = check_estimator(estimator, expected_failed_checks=WEIGHTS_AS_REPEATS, on_skip=None, on_fail=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}
    assert sum(each["status"] == "passed" for each in results) > 50


@pytest.mark.parametrize("name", SETTINGS)
def test_cross_val_score_equals_a_loop_on_a_frame(name):
    table, wear = wear_table(240)
    model = SETTINGS[name]()
    assert is_regressor(model)
    train, test = next(KFold(3).split(table))
    by_hand = SETTINGS[name]().fit(table.iloc[train], wear[train]).score(table.iloc[test], wear[test])
    assert cross_val_score(make_pipeline(model), table, wear, cv=[(train, test)], error_score="raise") == [by_hand]


def test_a_grid_search_over_a_pipeline_finds_the_degree():
    search = GridSearchCV(make_pipeline(StandardScaler(), af.Polynomial(1)), {"polynomial__degree": [0, 1, 2]})
    assert search.fit(X, y).best_params_ == {"polynomial__degree": 2}
    assert "Polynomial" in search._repr_html_()


def test_a_grid_search_over_a_mixer():
    libraries = [[af.Linear()], [af.Linear(), af.Polynomial(2)]]
    search = GridSearchCV(af.ARM(splits=4), {"candidates": libraries}).fit(X, y)
    assert search.best_index_ == 1
    assert not hasattr(libraries[1][1], "coef_")


def test_an_unfitted_model_raises_scikit_learns_error():
    with pytest.raises(NotFittedError):
        af.Linear().predict(X)


def test_a_subclass_with_its_own_constructor_is_cloned():
    class Quadratic(af.Polynomial):
        def __init__(self, columns=None):
            super().__init__(2, columns=columns)

    assert clone(Quadratic(columns=0)).get_params() == {"columns": 0}


class TestRouting:
    @pytest.fixture(autouse=True)
    def routing(self):
        with sklearn.config_context(enable_metadata_routing=True):
            yield

    def test_requested_weights_arrive_under_their_alias(self):
        pipeline = clone(make_pipeline(af.Linear().set_fit_request(sample_weight="precision")))
        expected = af.Linear().fit(X, y, weight).predict(X)
        np.testing.assert_array_equal(pipeline.fit(X, y, precision=weight).predict(X), expected)

    def test_weights_that_no_one_asked_for_are_refused(self):
        with pytest.raises(ValueError, match="set_fit_request"):
            make_pipeline(af.Linear()).fit(X, y, sample_weight=weight)

    def test_groups_reach_both_the_outer_splitter_and_the_mixer(self):
        model = af.ARM(FEW, splits=4)
        run = cross_validate(
            model, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True, return_indices=True
        )
        inner = groups[run["indices"]["train"][0]]
        assert all(not set(inner[train]) & set(inner[test]) for train, test in run["estimator"][0].splits_)

    def test_an_argument_that_the_method_lacks_is_refused(self):
        with pytest.raises(TypeError, match="takes no 'groups'"):
            af.Linear().set_score_request(groups=True)
