import numpy as np
from numpy.typing import NDArray

from armfast.support.arrays import Floats, Indices

def drop_dependent(factor: Floats, noise: Floats, kept: Indices, rank: int, start: int, stop: int) -> int: ...
def solve_nested(
    train: Floats,
    test: Floats,
    chain: Indices,
    target: Floats,
    least_pivots: Floats,
    lengths: Indices,
    combinations: Floats,
    square_sums: Floats,
) -> None: ...
def add_unit_grams(columns: Floats, units: NDArray[np.uint16], out: Floats) -> None: ...
