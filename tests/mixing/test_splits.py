import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

import armfast as af

from oracles.plain_loop import assert_equals_plain_loop
from samples import wavy


def splits_of(rows, groups=None, sample_weight=None, **settings):
    return af.ARM([af.Linear()], **settings).fit(*wavy(rows), sample_weight, groups).splits_


@pytest.mark.parametrize(("rows", "fraction", "slack"), [(11, 0.5, 0), (100, 0.9, 0), (10_000, 0.3, 40)])
def test_random_splits_have_the_stated_size(rows, fraction, slack):
    for train, test in splits_of(rows, splits=5, train_fraction=fraction):
        assert abs(len(train) - int(rows * fraction)) <= slack
        assert sorted([*train, *test]) == list(range(rows))


def test_every_row_and_pair_of_rows_is_as_likely_to_train():
    masks = np.array([np.isin(np.arange(10), train) for train, _ in splits_of(10, splits=2000, train_fraction=0.3)])
    expected = np.where(np.eye(10), 0.3, 0.3 * 2 / 9)
    np.testing.assert_allclose(masks.T @ masks.astype(float) / 2000, expected, atol=0.03)


def test_more_splits_extend_fewer():
    for few, many in zip(splits_of(30, splits=3), splits_of(30, splits=9), strict=False):
        np.testing.assert_array_equal(few[0], many[0])


@pytest.mark.parametrize(("rows", "count"), [(60, 2), (60, 15), (9000, 3000)])
def test_groups_stay_on_one_side_and_together_in_the_holdout(rows, count):
    groups = np.random.default_rng(0).integers(count, size=rows)
    for train, test in splits_of(rows, [f"group {each}" for each in groups], splits=4, variance="holdout"):
        assert not set(groups[train]) & set(groups[test])
        assert np.count_nonzero(np.diff(groups[test])) == len(set(groups[test])) - 1


def test_rows_of_zero_weight_are_in_no_split():
    for train, test in splits_of(40, sample_weight=np.arange(40) % 2, splits=2):
        assert sorted([*train, *test]) == list(range(1, 40, 2))


@pytest.mark.parametrize("splitter", [TimeSeriesSplit(4), GroupKFold(3)])
def test_a_splitter_gives_the_splits(splitter):
    X, y = wavy(60)
    groups = np.arange(60) % 7 if isinstance(splitter, GroupKFold) else None
    model = assert_equals_plain_loop([af.Linear(), af.Polynomial(2)], X, y, splits=splitter, groups=groups)
    for ours, theirs in zip(model.splits_, splitter.split(X, y, groups), strict=True):
        np.testing.assert_equal(ours, theirs)


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        (([0, 1, 2], [2, 3]), "row 2 on both sides"),
        (([0, 1, 1], [2, 3]), "twice"),
        (([0, 1], [20]), "from 0 to 19"),
        (([0.5], [2]), "positions"),
        (([], [2]), "at least 1 training row"),
        (([0, 1],), "no .train, test. pair"),
    ],
)
def test_bad_pairs_are_refused(pair, message):
    with pytest.raises(ValueError, match=message):
        splits_of(20, splits=[pair])


@pytest.mark.parametrize(
    ("splitter", "variance"),
    [
        (KFold(3, shuffle=True, random_state=0), "own"),
        (TimeSeriesSplit(3, gap=40), "rice"),
        (KFold(2), "holdout"),
        (ShuffleSplit(9, train_size=0.4, test_size=0.3, random_state=0), "own"),  # too many patterns to be units
    ],
)
def test_given_splits_of_many_rows_equal_the_plain_loop(splitter, variance):
    X, y = wavy(4300)
    X, candidates = X[:, :1], [af.Polynomial(3), af.RegressionSpline(), af.SmoothingSpline(), af.KernelRegression(0.1)]
    model = assert_equals_plain_loop(candidates, X, y, splits=splitter, variance=variance)
    for (train, test), (given_train, given_test) in zip(model.splits_, splitter.split(X), strict=True):
        assert (sorted(train), sorted(test)) == (sorted(given_train), sorted(given_test))
