import os
import shutil
import subprocess
from pathlib import Path

import pytest

import armfast as af

STRICT_C99 = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wvla", "-Werror"]


@pytest.fixture(scope="session")
def run():
    """Run a program, and return what it prints. It does not inherit the runtime that `.ci/sanitize` preloads."""
    environment = {name: value for name, value in os.environ.items() if name not in ("LD_PRELOAD", "ASAN_OPTIONS")}

    def run(*command, **options):
        if shutil.which(command[0]) is None:
            pytest.skip(f"{command[0]} is not installed")
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment, **options).stdout.decode()

    return run


@pytest.fixture(scope="session")
def include():
    return Path(af.get_include())


@pytest.fixture(scope="session")
def compile_c(run, include):
    return lambda *arguments: run("cc", *STRICT_C99, f"-I{include}", *arguments)
