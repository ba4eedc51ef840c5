import ctypes
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.integrate import nquad, quad
from sklearn.tree import DecisionTreeRegressor

import armfast as af

from fitted import SETTINGS, as_points, fitted, wear_table
from oracles.exported import read_exported

X, y = wear_table()
SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_void_p)


def plane():
    x = np.random.default_rng(0).uniform(size=(20, 2))
    return af.Linear().fit(x, 1 + 2 * x[:, 0] + 4 * x[:, 1])


@pytest.mark.parametrize("name", SETTINGS)
def test_it_agrees_with_the_model_inside_and_outside_the_data(name):
    model, (table, _) = fitted(name), wear_table(24, seed=1)
    table.loc[:3, "speed"] = [-20, -0.5, 3.5, 50]
    compiled, points = model.compiled(), as_points(table)
    np.testing.assert_allclose([compiled(x) for x in points], model.predict(table), rtol=1e-8, atol=1e-8)
    np.testing.assert_allclose([compiled.gradient(x) for x in points], model.gradient(table), rtol=1e-7, atol=1e-7)
    assert np.isnan(compiled([np.nan, *points[0, 1:]]))
    assert np.isnan(compiled.gradient([np.nan, *points[0, 1:]])).all()


def test_it_knows_the_columns_and_their_bounds():
    compiled = fitted("Linear-absolute").compiled()
    assert compiled.names == ("speed", "alloy", "load", "day")
    assert compiled.levels == ((), ("brass", "steel", "zinc"), (), ())
    assert compiled.in_range([X["speed"].max(), 2, 1.5, np.nan])
    assert not any(
        compiled.in_range([speed, code, 1.5, 0]) for speed, code in [(3.1, 0), (1, 3), (1, 0.5), (np.nan, 0)]
    )


def test_an_unused_column_is_not_read_and_an_unknown_code_gets_the_average():
    compiled = fitted("Linear-absolute").compiled()
    shares = X["alloy"].value_counts(normalize=True).sort_index()
    average = shares @ np.array([compiled([1, code, 1.5, 0]) for code in range(3)])
    assert compiled([1, -1, 1.5, np.nan]) == pytest.approx(average)


@pytest.mark.parametrize("point", [[1, 2], (1, 2), np.array([1, 2], ">f4"), np.array([1.0, 0, 2])[::2]])
def test_any_sequence_is_a_point(point):
    value = plane().compiled()(point)
    assert type(value) is float
    assert value == pytest.approx(11)


@pytest.mark.parametrize("point", [1.0, [], [1.0], [1, 2, 3], [[1, 2]]])
def test_another_shape_is_refused(point):
    with pytest.raises(ValueError, match="one point of 2 numbers"):
        plane().compiled()(point)


def test_it_outlives_its_model_and_a_later_fit():
    model = plane()
    compiled = model.compiled()
    model.fit(X, y)
    del model
    assert compiled([1, 2]) == pickle.loads(pickle.dumps(compiled))([1, 2]) == pytest.approx(11)


def test_the_integrand_keeps_the_model_alive():
    integrand = plane().compiled().integrand()
    gc.collect()
    assert nquad(integrand, [(0, 1), (0, 1)])[0] == pytest.approx(4)
    assert np.isnan(quad(integrand, 0, 1, full_output=True)[0])  # one value for two columns


def test_threads_share_the_function_pointer():
    compiled, points = fitted("ARM").compiled(), as_points(X)
    function = SIGNATURE(compiled.function)  # ctypes releases the GIL
    with ThreadPoolExecutor(4) as pool:
        runs = pool.map(lambda _: [function(x.ctypes.data, compiled.data) for x in points], range(16))
    assert list(runs) == [[compiled(x) for x in points]] * 16


def test_a_foreign_candidate_is_named():
    model = af.ARM([af.Linear(), DecisionTreeRegressor()], splits=2).fit(X[["speed"]], y)
    with pytest.raises(ValueError, match="DecisionTreeRegressor"):
        model.compiled()


@pytest.mark.parametrize("name", SETTINGS)
def test_an_exported_file_follows_its_specification(name, tmp_path):
    fitted(name).export(tmp_path / "model")
    names, specified = read_exported((tmp_path / "model").read_bytes())
    points = as_points(wear_table(3, seed=1)[0])
    points[0, 0], points[1, 1] = 3.2, -1  # outside the bounds, and an unknown level
    points[2, 2] = 40 if name == "PenalizedAIR" else 0.9  # past where its axes level off
    assert names == list(X)
    np.testing.assert_allclose(list(map(specified, points)), list(map(fitted(name).compiled(), points)), atol=1e-7)
