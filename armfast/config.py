"""Where the files for embedding are, and which build is in use."""

import platform
from pathlib import Path

from armfast import _native


def get_include() -> str:
    """Return the folder that holds `armfast.h`, `armfast.c`, `armfast.pxd` and `armfast.f90`."""
    from importlib.resources import files

    # Found through a file, as an editable install keeps them in its build folder.
    return str(Path(str(files("armfast") / "include" / "armfast.c")).parent)


def show_config() -> None:
    """Print the instruction set in use, and the versions that a bug report needs."""
    from importlib.metadata import version

    print(f"armfast {version('armfast')} on {platform.system()} {platform.machine()}")
    print(f"instruction set: {_native.INSTRUCTION_SET} (available: {', '.join(_native.AVAILABLE)})")
    print(f"Python {platform.python_version()}, NumPy {version('numpy')}, SciPy {version('scipy')}")
