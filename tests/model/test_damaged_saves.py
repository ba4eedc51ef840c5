"""`load` on damaged copies of the project's own files. Under `.ci/sanitize`, a stray read ends the run."""

import contextlib
import copy
import json
import os
import random
import warnings

import numpy as np
import pytest

import armfast as af
from armfast.model.storage.archive import write_archive
from armfast.model.storage.flattening import flatten
from armfast.model.storage.rebuilding import rebuild

from fitted import SETTINGS, fitted, wear_table

X, _ = wear_table(20, seed=1)
TRIALS = 60 * int(os.environ.get("ARMFAST_FUZZ_FACTOR", "1"))
ODD_VALUES = [0, 1, -1, 2, 3, 7, 300, 2**31, 2**63, -(2**63), 0.5, None, "levels", True, [0], [], {}]


def test_changed_or_missing_bytes_are_refused_or_change_nothing(tmp_path):
    model, path, rng = fitted("ARM-laws"), tmp_path / "model", random.Random(0)
    model.save(path)
    sound, refusals = path.read_bytes(), 0
    for trial in range(300):
        damaged = bytearray(sound[: rng.randrange(len(sound))] if trial % 5 == 0 else sound)
        # The archive's directory is at its end.
        damaged[-1 - rng.randrange(len(damaged) if trial % 2 else min(500, len(damaged)))] ^= 1 << rng.randrange(8)
        path.write_bytes(damaged)
        try:
            loaded = af.load(path)
        except ValueError:
            refusals += 1
        else:
            np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert refusals > 200


def test_an_edited_or_missing_member_is_refused(tmp_path):
    path = tmp_path / "model.npz"
    fitted("AIR").save(path)
    with np.load(path) as archive:
        members = dict(archive)
    for name, array in members.items():
        others = {key: value for key, value in members.items() if key != name}
        for edit in {}, {name: array + 1}, {name: array.ravel()[:-1]}, {name: array.astype(object)}:
            np.savez(path, **others, **edit)
            with pytest.raises(ValueError, match=r"damaged|newer"):
                af.load(path)


def test_deep_nesting_is_refused(tmp_path):
    with open(tmp_path / "model", "wb") as file:
        write_archive(file, [["tuple"], *(["tuple", [place]] for place in range(1000))], {})
    with pytest.raises(ValueError, match="nested too deeply"):
        af.load(tmp_path / "model")


def slots_of(container):
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        yield container, key
        if isinstance(value, list | dict):
            yield from slots_of(value)


def damage(entries, pools, rng):
    if rng.random() < 0.3:
        pool = rng.choice([pool for pool in pools.values() if pool.size])
        odd = [np.nan, np.inf, 0, -1, 1e300, 1e-300, 2.5] if pool.dtype.kind == "f" else [-1, 0, 1, 5, 300, 2**40]
        pool[rng.randrange(pool.size)] = np.array(rng.choice(odd)).astype(pool.dtype)
        return
    entry = rng.choice([entry for entry in entries if entry[0] != "tuple" or rng.random() < 0.1])
    if entry[0] == "array" and rng.random() < 0.5:
        entry[3] = rng.choice([entry[3][::-1], [int(np.prod(entry[3]))], [*entry[3], 1], [n // 2 for n in entry[3]]])
        return
    container, key = rng.choice(list(slots_of(entry)))
    is_nudged = type(container[key]) is int and rng.random() < 0.7
    container[key] = container[key] + rng.choice([-2, -1, 1, 2]) if is_nudged else rng.choice(ODD_VALUES)


@contextlib.contextmanager
def any_safe_failure():
    """Such a file may describe nonsense, so any exception will do, but not one that only a build with checks raises."""
    try:
        yield
    except Exception as error:
        if "Out of bounds on buffer access" in str(error):
            raise


@pytest.mark.parametrize("name", SETTINGS)
def test_damage_behind_a_repaired_checksum_crashes_nothing(name):
    entries, sound_pools = flatten(fitted(name))
    text, rng, opened = json.dumps(entries), random.Random(name), 0
    for _ in range(TRIALS):
        entries, pools = json.loads(text), copy.deepcopy(sound_pools)
        damage(entries, pools, rng)
        with warnings.catch_warnings(action="ignore"), any_safe_failure():
            model = rebuild(entries, pools)
            opened += 1
            for method in ("predict", "gradient", "predict_interval", "predict_se", "predict_components"):
                with any_safe_failure():
                    getattr(model, method)(X)
    assert 0 < opened < TRIALS
