"""What every wheel must do. These tests need only pytest and pandas, so they run in each environment of a release."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import armfast as af
from armfast.forms.exported import Compiled

from fitted import SETTINGS, as_points, fitted, wear_table

KEPT = sorted(Path(__file__).parent.glob("kept_files/*/*.npz"))


def test_there_is_a_kept_file_of_each_estimator():
    assert {path.stem for path in KEPT} >= set(SETTINGS)


@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_files_of_every_release_still_open(path):
    expected = json.loads(path.with_name("expected.json").read_text())
    X = pd.DataFrame(expected["X"]).astype({"day": "datetime64[s]"})
    predictions = pytest.approx(expected["predictions"][path.stem], abs=1e-9)
    exported = Compiled(path.with_suffix(".armfast").read_bytes())
    assert af.load(path).predict(X) == predictions
    assert [exported(point) for point in as_points(X)] == predictions


@pytest.mark.parametrize("name", SETTINGS)
def test_every_estimator_learns_and_survives_a_file(name, tmp_path):
    X, y = wear_table(200, seed=2)
    fitted(name).save(tmp_path / "model")
    assert af.load(tmp_path / "model").score(X, y) > 0.4


def test_the_files_for_embedding_are_installed():
    assert set(os.listdir(af.get_include())) >= {"armfast.h", "armfast.c", "armfast.pxd", "armfast.f90"}


def test_show_config_names_the_instruction_set(capsys):
    af.show_config()
    assert f"instruction set: {af._native.INSTRUCTION_SET} " in capsys.readouterr().out


def test_a_new_process_loads_and_fits_without_the_heavy_packages(tmp_path):
    X = np.random.default_rng(0).uniform(size=(40, 2))
    af.ARM().fit(X, X[:, 0]).save(tmp_path / "model")
    program = """
import sys
import numpy as np
import armfast as af
model, X = af.load(sys.argv[1]), np.random.default_rng(1).uniform(size=(40, 2))
model.fit(X, model.predict(X)).predict_interval(X)
print(sorted({"matplotlib", "pandas", "scipy.stats", "sklearn"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-P", "-c", program, tmp_path / "model"]).strip() == b"[]"
