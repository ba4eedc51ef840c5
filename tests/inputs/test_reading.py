"""Data as people hold it gives the clean result, or a message that names the cause."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import armfast as af
from armfast.inputs.training import read_training

Y = [1.0, 2.0, 4.0]
LIBRARIES = {"pandas": lambda frame: frame, "polars": pl.from_pandas, "pyarrow": pa.table}
DAYS = 86_400 * np.array([1.0, 2.0, 4.0])


def read(X, y=Y, sample_weight=None, groups=None):
    return read_training(X, y, sample_weight, groups, [None])


@settings(derandomize=True, deadline=None)
@given(rows=st.integers(1, 140), columns=st.sampled_from([1, 2, 3, 31, 32, 33, 64, 65]))
def test_copy_and_bounds_equal_numpys(rows, columns):
    X = np.random.default_rng(rows).normal(size=(rows, columns))
    predictors = read(X, np.zeros(rows)).predictors
    np.testing.assert_equal((predictors.x, predictors.schema.low, predictors.schema.high), (X, X.min(0), X.max(0)))
    assert not np.shares_memory(predictors.x, X)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.array([1, 2, 4], dtype="Int8"), Y),
        (pd.array([True, False, True], dtype="boolean"), [1, 0, 1]),
        ([Decimal(1), Decimal(2), Decimal(4)], Y),
        (pd.to_datetime(DAYS, unit="s"), DAYS),
        (pd.to_datetime(DAYS, unit="s", utc=True).tz_convert("Asia/Tokyo"), DAYS),
        ([datetime.date(1970, 1, day) for day in (2, 3, 5)], DAYS),
        (pd.to_timedelta(DAYS, unit="s"), DAYS),
        (["b", "a", "b"], [1, 0, 1]),
        (pd.Categorical(["a", "b", "a"], categories=["unused", "a", "b"]), [0, 1, 0]),
    ],
)
def test_every_dtype_of_every_library(library, column, expected):
    frame = LIBRARIES[library](pd.DataFrame({"c": column}))
    training = read(frame)
    np.testing.assert_array_equal(training.data.x[:, 0], expected)
    np.testing.assert_array_equal(training.predictors.schema.read(frame), training.data.x)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, None, 4], dtype="Int8"),
        pd.array([True, None, True], dtype="boolean"),
        pd.to_datetime(["2020-01-01", None, "2020-01-02"]),
        ["a", None, "b"],
        pd.Categorical(["a", None, "b"]),
    ],
)
def test_a_missing_value_is_found_in_any_dtype(library, column):
    with pytest.raises(ValueError, match=r"'c'.*missing.*row 1"):
        read(LIBRARIES[library](pd.DataFrame({"c": column})))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("dtype", ["string", object, "category"])
def test_long_columns_of_text_are_read_like_short_ones(library, dtype):
    codes = np.random.default_rng(0).integers(3, size=6000)
    texts = np.array(["a", "b", "c", None])
    frame = LIBRARIES[library](pd.DataFrame({"c": pd.Series(texts[codes], dtype=dtype)}))
    training = read(frame, codes, groups=frame["c"])
    np.testing.assert_array_equal(training.data.x[:, 0], codes)
    np.testing.assert_array_equal(training.data.groups, pd.factorize(codes)[0])
    codes[5500] = 3
    with pytest.raises(ValueError, match=r"'c'.*missing.*row 5500"):
        read(LIBRARIES[library](pd.DataFrame({"c": pd.Series(texts[codes], dtype=dtype)})), codes)


@pytest.mark.parametrize("labels", [[7, -2, 7, 0], [1e9, 3, 1e9, 4], [1e-20, 2e-20, 1e-20, -1], list("zaz0")])
def test_groups_are_numbered_as_they_appear(labels):
    assert read(np.eye(4), np.arange(4), groups=labels).data.groups.tolist() == [0, 1, 0, 2]


def test_levels_match_by_name_across_dtypes():
    schema = read(pd.DataFrame({"c": pd.Categorical([30, 10, 20], categories=[30, 20, 10])})).predictors.schema
    for column in [10, 30], [10.0, 30.0], ["10", "30"], pd.Categorical([10, 30]):
        assert schema.read(pd.DataFrame({"c": column})).tolist() == [[2], [0]]


def test_a_list_may_mix_numbers_and_text():
    assert read([[1, "a"], [2.5, "b"], [3, "a"]]).data.x.tolist() == [[1, 0], [2.5, 1], [3, 0]]


def test_rows_of_zero_weight_are_not_read_but_keep_their_numbers():
    assert read(pd.DataFrame({"c": ["z", "a", "b"]}), [np.nan, 1, 2], [0, 1, 1]).predictors.schema.levels == (
        ("a", "b"),
    )
    with pytest.raises(ValueError, match="row 2"):
        read([[np.nan], [1], [np.inf]], Y, [0, 1, 1])


def test_rounding_error_is_no_spread():
    assert np.ptp(read([[0.1 + 0.2], [0.3], [0.3]]).data.x) == 0


def test_huge_integer_groups_stay_apart():
    assert read(np.eye(3), groups=2**62 + np.array([1, 0, 1])).data.groups.tolist() == [0, 1, 0]


def test_unused_columns_are_not_checked():
    frame = pd.DataFrame({"a": Y, "junk": [{}, None, "1,5"]})
    model = af.Linear(columns=["a"]).fit(frame, Y)
    np.testing.assert_allclose(model.predict(frame[["a"]]), Y)
    array = np.column_stack([Y, np.full(3, np.nan)])
    np.testing.assert_allclose(
        af.ARM([af.Linear(columns=[0])]).fit(array.repeat(4, 0), np.repeat(Y, 4)).predict(array), Y
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": Y}, "Expected 2D array"),
        ({"X": [[1], [2, 3], [4]]}, "ragged"),
        ({"X": np.ma.masked_equal([[1], [2], [3]], 2)}, "missing.*row 1"),
        ({"X": [[1], [2], [1e200]]}, "row 2.*units"),
        ({"X": [[1e-200], [2e-200], [0]]}, "spans only"),
        ({"X": [[1j], [2], [3]]}, "Complex"),
        ({"X": [[1], ["n/a"], [3]]}, "mixes numbers and text"),
        ({"X": [["2020-01-01"], ["2020-01-02"], ["2021-01-01"]]}, "dates kept as text"),
        ({"X": pl.LazyFrame({"a": Y})}, "lazy"),
        ({"X": pd.DataFrame(np.eye(3), columns=["a", "a", "b"])}, "'a'"),
        ({"X": np.broadcast_to(0.0, (3, 10**6))}, "Too many columns"),
        ({"X": np.broadcast_to(0.0, (10**10, 2))}, "Too many rows"),
        ({"y": np.eye(3)}, "MultiOutputRegressor"),
        ({"y": ["a", "b", "c"]}, "y must hold numbers"),
        ({"sample_weight": [0, 0, 0]}, "zero in every row"),
        ({"groups": [1, 1, 1]}, "one group"),
        ({"groups": ["a", None, "b"]}, "groups.*row 1"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        read(**{"X": np.eye(3)} | arguments)


@pytest.mark.parametrize(
    ("fitted", "new", "message"),
    [
        (["a", "b", "a"], [0, 1], "held levels"),
        (Y, ["a", "b"], "held numbers"),
        (pd.to_datetime(DAYS, unit="s"), [1.0, 2.0], "held dates"),
    ],
)
def test_a_column_may_not_change_its_kind(fitted, new, message):
    with pytest.raises(ValueError, match=message):
        read(pd.DataFrame({"c": fitted})).predictors.schema.read(pd.DataFrame({"c": new}))


def test_a_few_whole_numbers_kept_as_text_are_a_category():
    assert read([["4"], ["6"], ["8"]] * 2, np.arange(6)).predictors.schema.levels == (("4", "6", "8"),)
    with pytest.raises(ValueError, match="numbers kept as text"):
        read([[str(age)] for age in range(20, 60)] * 2, np.arange(80))


def test_a_frame_of_plain_numbers_is_read_like_any_other():
    frame = pd.DataFrame({"a": Y, "b": [True, False, True], "c": np.int8([3, 1, 2])})
    training = read(frame)
    np.testing.assert_array_equal(training.data.x, read(pl.from_pandas(frame)).data.x)
    for new in frame, frame[["c", "a", "b"]]:
        np.testing.assert_array_equal(training.predictors.schema.read(new), training.data.x)
    for reader in read, training.predictors.schema.read:
        with pytest.raises(ValueError, match=r"'c'.*NaN.*row 1"):
            reader(frame.assign(c=[0, np.nan, 1]))
