"""Prints the time of one prediction from Python and from C, and the time of an import.  Needs a C compiler, `cc`."""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from sklearn.linear_model import LinearRegression

import armfast as af


def call_time(function, argument):
    return min(timeit.repeat(lambda: function(argument), number=200, repeat=30)) / 200


def import_time(statement):
    """In a new interpreter, without its own start-up."""
    program = f"import time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-P", "-c", program])) for _ in range(3))


def build_c_timer(folder):
    include, program = Path(af.get_include()), folder / "latency"
    sources = [Path(__file__).with_name("latency.c"), include / "armfast.c"]
    subprocess.run(["cc", "-std=c99", "-O2", f"-I{include}", *sources, "-lm", "-o", program], check=True)
    return program


def main(folder):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(500, 3))
    y = np.sin(3 * X[:, 0]) + X[:, 1] ** 2 + X[:, 0] * X[:, 2] + rng.normal(0, 0.05, len(X))
    peer = call_time(LinearRegression().fit(X, y).predict, X[:1])
    print(f"One point, 3 columns, fitted on 500 rows. scikit-learn's LinearRegression.predict: {peer * 1e6:.1f} µs\n")

    timer = build_c_timer(folder)
    print("| model | `predict` | against scikit-learn | `compiled()` | `armfast_eval` | `armfast_gradient` |")
    print("|---|---|---|---|---|---|")
    for model in (af.Linear(), af.AIR(), af.AIR(basis="polynomial"), af.PenalizedAIR(), af.ARM()):
        model.fit(X, y).export(folder / "model")
        value, gradient = map(int, subprocess.check_output([timer, folder / "model"]).split())
        predict, compiled = call_time(model.predict, X[:1]), call_time(model.compiled(), X[0])
        print(
            f"| `{model!r}` | {predict * 1e6:.1f} µs | {peer / predict:.0f}× | {compiled * 1e6:.1f} µs "
            f"| {value:,} ns | {gradient:,} ns |"
        )

    print("\n| statement | time |\n|---|---|")
    for statement in ("import armfast", "import sklearn.linear_model"):
        print(f"| `{statement}` | {import_time(statement) * 1e3:.0f} ms |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
