from enum import IntEnum

from armfast.support.arrays import Bytes, Floats, Indices

class Summand(IntEnum):
    ABSOLUTE = 0
    LOG_ONE_PLUS_SQUARE = 1
    SQUARE_SHARE = 2
    SQUARE_SHARE_SLOPE = 3

def square_sums(residuals: Floats, roles: Bytes, weight: Floats, out: Floats) -> None: ...
def totals(values: Floats, roles: Bytes, out: Floats) -> None: ...
def accumulate(
    summand: Summand,
    residuals: Floats,
    roles: Bytes,
    role: int,
    root_weight: Floats,
    inverse_scale: Floats,
    out: Floats,
) -> None: ...
def rice_squares(
    y: Floats, variance: Floats | None, units: Indices, unit_roles: Bytes, sums: Floats, squares: Floats
) -> None: ...
