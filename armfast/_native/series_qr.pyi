from armfast.support.arrays import Floats, Indices

def gram_schmidt(q: Floats, lower: Floats, noise: Floats, start: int, stop: int) -> None: ...
def advance(
    q: Floats,
    effects: Floats,
    least_slack: Floats,
    least_scored: Floats,
    residual: Floats,
    slack: Floats,
    tallies: Floats,
) -> None: ...
def advance_groups(
    q: Floats, effects: Floats, start: int, edges: Indices, history: Floats, left_out: Floats, square_sums: Floats
) -> None: ...
def multiply_rows(table: Floats, slots: Indices, first: int, out: Floats) -> None: ...
