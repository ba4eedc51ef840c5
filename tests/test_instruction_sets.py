"""The compiled loops are right in every build that this machine can run, not only in the one in use."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from armfast import _native

LOOPS = [Path(__file__).parent / each for each in ("candidates", "forms", "inputs", "mixing/test_arm.py")]


@pytest.mark.parametrize("name", sorted(set(_native.AVAILABLE) - {_native.INSTRUCTION_SET}))
def test_loops_equal_their_oracles(name, tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *LOOPS]
    run = subprocess.run(command, cwd=tmp_path, env=os.environ | {"ARMFAST_ISA": name}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-3000:]


def test_an_unknown_instruction_set_is_refused(tmp_path):
    command, environment = [sys.executable, "-c", "import armfast"], os.environ | {"ARMFAST_ISA": "mmx"}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "ARMFAST_ISA is 'mmx'" in run.stderr
