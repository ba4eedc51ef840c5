"""Builds and runs the programs of `examples/embedding/` on the default mixture."""

import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "embedding"
POINTS = np.array([[0.5, 1.2, 1], [1.5, 1.2, 1], [2.5, 1.2, 1], [3.5, 1.2, 1]])
FRAME = pd.DataFrame({"speed": POINTS[:, 0], "load": 1.2, "alloy": "steel"})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("embedding")


@pytest.fixture(scope="module")
def model(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["", str(folder / "model.armfast")])
        return runpy.run_path(str(EXAMPLES / "export_model.py"))["model"]


@pytest.fixture(scope="module")
def evaluator(folder, include, compile_c):
    compile_c("-O1", "-c", include / "armfast.c", "-o", folder / "evaluator.o")
    return folder / "evaluator.o"


def test_c(folder, model, evaluator, compile_c, run):
    compile_c(EXAMPLES / "evaluate.c", evaluator, "-lm", "-o", folder / "evaluate")
    lines = run(folder / "evaluate", folder / "model.armfast", "0.5", "1.2", "steel").splitlines()
    names, values = zip(*map(str.split, lines), strict=True)
    assert names == ("value", "in_range", "d/dspeed", "d/dload", "d/dalloy")
    assert list(map(float, values)) == pytest.approx([model.predict(FRAME)[0], 1, *model.gradient(FRAME)[0]], abs=1e-9)
    with pytest.raises(subprocess.CalledProcessError, match="status 1"):
        run(folder / "evaluate", EXAMPLES / "evaluate.c", "0.5", "1.2", "steel")


@pytest.mark.skipif(shutil.which("gfortran") is None, reason="needs gfortran")
def test_fortran(folder, model, evaluator, include, run):
    sources = include / "armfast.f90", EXAMPLES / "sweep.f90"
    run("gfortran", "-std=f2008", "-Wall", "-Werror", *sources, evaluator, "-o", "sweep", cwd=folder)
    table = np.loadtxt(run(folder / "sweep", folder / "model.armfast").splitlines(), skiprows=1)
    expected = [POINTS[:, 0], model.predict(FRAME), model.gradient(FRAME)[:, 0], [1, 1, 1, 0]]
    np.testing.assert_allclose(table.T, expected, atol=1e-9)


def test_cython(folder, model, include, run):
    source, library = folder / "cython_mean.c", folder / "cython_mean.so"
    run(sys.executable, "-P", "-m", "cython", "-3", "-I", include, EXAMPLES / "cython_mean.pyx", "-o", source)
    linking = ["-shared", "-fPIC", *["-undefined", "dynamic_lookup"] * (sys.platform == "darwin")]
    run("cc", *linking, f"-I{include}", f"-I{sysconfig.get_path('include')}", source, "-o", library)
    spec = spec_from_file_location("cython_mean", library)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    assert module.mean_value(model.compiled(), POINTS) == pytest.approx(model.predict(FRAME).mean(), abs=1e-9)


def test_numba(model):
    mean_value = runpy.run_path(str(EXAMPLES / "numba_mean.py"))["mean_value"]
    assert mean_value(model.compiled(), POINTS) == pytest.approx(model.predict(FRAME).mean(), abs=1e-9)


def test_low_level_callable(model):
    mean = runpy.run_path(str(EXAMPLES / "scipy_integral.py"))["mean_over_first_column"]
    midpoints = pd.DataFrame({"speed": 1 + (np.arange(1000) + 0.5) / 1000, "load": 1.2, "alloy": "steel"})
    assert mean(model.compiled(), 1, 2, [1.2, 1]) == pytest.approx(model.predict(midpoints).mean(), abs=1e-4)


def test_the_bindings_declare_every_function_of_the_header(include):
    functions = set(re.findall(r"\barmfast_\w+(?=\()", (include / "armfast.h").read_text()))
    for binding, left_out in ("armfast.pxd", set()), ("armfast.f90", {"armfast_callback", "armfast_integrand"}):
        assert functions - set(re.findall(r"\barmfast_\w+(?=\()", (include / binding).read_text())) == left_out
