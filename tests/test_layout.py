"""Imports point one way, and stay light."""

import ast
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import armfast as af

LAYERS = ["_native", "support", "inputs", "forms", "reports", "model", "candidates", "mixing"]
ROOT = Path(__file__).parent.parent


def test_no_layer_imports_a_later_one():
    for rank, layer in enumerate(LAYERS):
        for file in (ROOT / "armfast" / layer).rglob("*.py"):
            imports = [
                node.module for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.ImportFrom)
            ]
            layers = {module.split(".")[1] for module in imports if module.startswith("armfast.")}
            assert layers <= set(LAYERS[: rank + 1]), file


def test_heavy_modules_wait_for_first_use(tmp_path):
    program = "import sys, armfast; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True, text=True)
    assert not {"sklearn", "narwhals", "tqdm", "matplotlib", "scipy.stats", "scipy.optimize"} & set(
        loaded.stdout.split()
    )


def test_the_version_is_the_distributions():
    assert af.__version__ == version("armfast")


def test_compiled_modules_take_no_top_level_name():
    ours = {name for name, module in list(sys.modules.items()) if getattr(module, "__name__", "").startswith("armfast")}
    assert {name.partition(".")[0] for name in ours} <= {"armfast", "_cyutility"}  # the second is Cython's own
