"""The compiled loops of `src/`, in the build for the widest instruction set that this processor has.

`from armfast._native import density` gives that build's module. The stubs beside this file describe them.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

if find_spec(f"{__name__}.cpu") is None:
    raise ImportError(
        "armfast was imported from its source folder, which holds no compiled code. Install it with `pip install .` "
        "and start Python in another folder, or as `python -P`."
    )

AVAILABLE: list[str] = [
    name for name in import_module(f"{__name__}.cpu").instruction_sets() if find_spec(f"{__name__}.{name}")
]
INSTRUCTION_SET = os.environ.get("ARMFAST_ISA") or AVAILABLE[-1]
if INSTRUCTION_SET not in AVAILABLE:
    raise ImportError(f"ARMFAST_ISA is {INSTRUCTION_SET!r}, but this machine and build have only {AVAILABLE}.")


def __getattr__(name: str) -> ModuleType:
    module = f"{__name__}.{INSTRUCTION_SET}.{name}"
    if find_spec(module) is None:
        raise AttributeError(name)
    return import_module(module)
