import copy
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

import armfast as af
from armfast.model.storage import archive
from armfast.model.storage.flattening import flatten
from armfast.model.storage.rebuilding import rebuild

from fitted import SETTINGS, fitted, wear_table

X, y = wear_table()
X_new, y_new = wear_table(30, seed=1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.any"


def through_file(model, path):
    model.save(path)
    return af.load(path)


def all_that_it_tells(model):
    told = {"repr": repr(model), "predict": model.predict(X_new), "gradient": model.gradient(X_new)}
    for name in dir(type(model)):
        if name.endswith("_") and not name.startswith("_") and hasattr(model, name):
            value = getattr(model, name)
            told[name] = list(value) if name == "splits_" else value if isinstance(value, np.ndarray) else repr(value)
    for name in ("predict_interval", "predict_se", "predict_components"):
        if hasattr(model, name) and getattr(model, "loss", None) != "absolute":
            told[name] = getattr(model, name)(X_new)
    for name in ("summary", "marginal_effects", "sobol_indices"):
        if hasattr(model, name) and getattr(model, "loss", None) != "absolute":
            told[name] = repr(getattr(model, name)())
    if hasattr(model, "log_density"):
        told["log_density"] = model.log_density(X_new, y_new)
    return told


@pytest.mark.parametrize("name", SETTINGS)
def test_every_kind_of_copy_tells_the_same(name, path):
    model = fitted(name)
    expected = all_that_it_tells(model)
    for twin in through_file(model, path), pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert type(twin) is type(model)
        np.testing.assert_equal(all_that_it_tells(twin), expected)


def test_a_loaded_model_fits_as_its_original_does(path):
    loaded = through_file(fitted("ARM-laws"), path)
    np.testing.assert_array_equal(loaded.fit(X, y).weights_, fitted("ARM-laws").weights_)


def test_a_loaded_stream_goes_on_where_it_stopped(path):
    model = SETTINGS["SequentialARM"]().partial_fit(X, y)
    loaded = through_file(model, path)
    np.testing.assert_allclose(loaded.partial_fit(X_new, y_new).predict(X), model.partial_fit(X_new, y_new).predict(X))


def test_plain_values_keep_their_types():
    matrix = np.asfortranarray(np.arange(6, dtype=np.int32).reshape(2, 3))
    values = [
        2**80,
        -np.inf,
        np.float32(1.5),
        np.True_,
        range(1, 9, 2),
        {(1, "é\ud800"): [None]},
        matrix,
        np.array(3.0),
    ]
    model = copy.copy(fitted("Linear")).set_params(columns=values)
    file = pickle.loads(pickle.dumps(flatten(model)))
    restored = rebuild(*file).columns
    assert repr(restored) == repr(values)
    assert restored[-2].flags.f_contiguous


def test_shared_objects_are_written_once(path):
    names = [f"a long name for column {j}" for j in range(6)]
    table = X.assign(**{name: np.random.default_rng(j).normal(size=len(X)) for j, name in enumerate(names)})
    subsets = [af.Linear(columns=chosen) for chosen in combinations(range(10), 2)]
    af.ARM(subsets, splits=2).fit(table, y).save(path)
    assert path.read_bytes().count(names[0].encode()) < 10


def test_the_file_is_an_npz_with_no_pickle_at_the_very_path(path):
    fitted("ARM").save(str(path))
    assert os.listdir(path.parent) == [path.name]
    with np.load(path, allow_pickle=False) as members:
        assert {members[name].dtype.kind for name in members} <= set("biuf")


@pytest.mark.parametrize("method", ["save", "export"])
def test_a_failed_write_leaves_the_earlier_file(method, path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path.write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        getattr(fitted("Linear"), method)(path)
    assert path.read_bytes() == b"earlier"
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and file modes")
def test_a_link_stays_a_link_and_a_private_file_private(path):
    path.touch(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    fitted("Linear").save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert type(af.load(path)) is af.Linear


def test_errors_of_the_file_system_name_the_path(path):
    with pytest.raises(FileNotFoundError, match=r"model\.any"):
        af.load(path)
    with pytest.raises(FileNotFoundError, match="inside"):
        fitted("Linear").save(path / "inside")


def test_a_scipy_law_is_kept_by_name(path):
    model = af.ARM([af.Linear()], errors=stats.t(5, scale=2), splits=2).fit(X, y)
    loaded = through_file(model, path)
    assert loaded.errors.std() == model.errors.std()
    np.testing.assert_array_equal(loaded.log_density(X, y), model.log_density(X, y))


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("splits", lambda: KFold(3)),
        ("splits", lambda: KFold(3).split(X)),
        ("random_state", lambda: np.random.default_rng(0)),
    ],
)
def test_a_setting_that_is_no_data_is_lost_and_a_new_fit_says_so(name, make, path):
    model = af.ARM([af.Linear(), af.Polynomial(2)], **{name: make()}).fit(X, y)
    for twin in pickle.loads(pickle.dumps(model)), copy.deepcopy(model), through_file(model, path):
        np.testing.assert_equal(list(twin.splits_), list(model.splits_))
        np.testing.assert_array_equal(twin.predict(X), model.predict(X))
    with pytest.raises(ValueError, match=f"{name}.*not saved"):
        twin.fit(X, y)


def test_column_names_from_a_frame_become_a_list(path):
    assert through_file(af.Linear(columns=X.columns[:2]).fit(X, y), path).columns == ["speed", "alloy"]


def test_files_drop_the_executor_and_copies_share_it(path):
    with ThreadPoolExecutor(1) as executor:
        model = af.ARM([af.Linear()], splits=2, executor=executor).fit(X, y)
    assert through_file(model, path).executor is None
    assert pickle.loads(pickle.dumps(model)).executor is None
    assert model.executor is copy.copy(model).executor is copy.deepcopy(model).executor is executor


@pytest.mark.parametrize("method", ["save", "export"])
def test_what_cannot_be_written_is_refused_before_a_file_is_made(method, path):
    with pytest.raises(ValueError, match="not fitted"):
        getattr(af.Linear(), method)(path)
    model = af.ARM([af.Linear(), DecisionTreeRegressor()], splits=2).fit(X[["speed"]], y)
    with pytest.raises(ValueError, match="DecisionTreeRegressor"):
        getattr(model, method)(path)
    assert not os.listdir(path.parent)


def test_a_subclass_is_not_saved_as_its_parent(path):
    class Linear(af.Linear):
        pass

    with pytest.raises(ValueError, match="pickle"):
        Linear().fit(X, y).save(path)


def test_a_newer_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(archive, "FORMAT_VERSION", archive.FORMAT_VERSION + 1)
        fitted("Linear").save(path)
    with pytest.raises(ValueError, match="newer armfast"):
        af.load(path)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: None,
        lambda file: np.save(file, np.ones(3)),
        lambda file: np.savez(file, weights=np.ones(3)),
        lambda file: pickle.dump(fitted("Linear"), file),
        lambda file: fitted("Linear").export(file.name),
    ],
)
def test_other_files_are_refused(write, path):
    with path.open("wb") as file:
        write(file)
    with pytest.raises(ValueError, match="not a model that armfast saved"):
        af.load(path)
