"""Compare each named case of the asv suite with its cost in operations and bytes.

usage: python benchmarks/costs.py [CASE ...]

A case's floor is its operations at the rate of a large matrix product, plus its bytes at the rate of a large copy.
"""

import os
import sys
from timeit import Timer

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from suite.cases import CASES

import armfast as af


def seconds(run):
    """The least of about a second's worth of timings, and of three at least."""
    timer = Timer(run)
    return min(timer.repeat(int(np.clip(1 / timer.timeit(1), 3, 1000)), 1))


def machine_rates():
    square, long = np.ones((1000, 1000)), np.ones(25_000_000)
    return 2 * len(square) ** 3 / seconds(lambda: square @ square), 2 * long.nbytes / seconds(long.copy)


if __name__ == "__main__":
    af.show_config()
    flop_rate, byte_rate = machine_rates()
    print(f"{flop_rate / 1e9:.0f} Gflop/s, {byte_rate / 1e9:.1f} GB/s")
    print("| case | call | size | Mflop | MB | ms | over its floor |\n" + "|---" * 7 + "|")
    for name in sys.argv[1:] or CASES:
        case = CASES[name]
        flops, time = case.flops(case.rows, case.columns), seconds(case.prepared())
        floor = flops / flop_rate + case.bytes / byte_rate
        ratio = f"{time / floor:.1f}" if case.rows > 100 else "fixed costs"
        sizes = f"{case.rows:,} × {case.columns} | {flops / 1e6:,.0f} | {case.bytes / 1e6:,.0f}"
        print(f"| {name} | `{case.call}` | {sizes} | {1e3 * time:.4g} | {ratio} |", flush=True)
