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
