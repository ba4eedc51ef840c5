from armfast.support.arrays import Floats, Indices

SUMS_PER_TERM: int

def fill_design(x: Floats, low: float, slope: float, pieces: Floats, out: Floats) -> None: ...
def add_sums(
    x: Floats,
    low: float,
    slope: float,
    pieces: Floats,
    coefficients: Floats,
    y: Floats,
    weight: Floats,
    units: Indices,
    sums: Floats,
) -> None: ...
def solve(sums: Floats, coefficients: Floats, square_sums: Floats, least_pivots: Floats) -> None: ...
