from armfast.support.arrays import Floats, Indices

def add_rows(
    triangle: Floats,
    design: Floats,
    noise: float,
    stops: Indices,
    coefficients: Floats,
    square_sums: Floats,
    ranks: Indices,
) -> None: ...
