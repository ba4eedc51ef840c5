from armfast.support.arrays import Bytes, Floats, Indices

def estimate(sums: Floats, is_linear: bool, floors: Floats, out: Floats) -> int: ...
def fill_charges(masks: Floats, units: Indices, charges: Floats, out: Floats) -> None: ...
def find_residuals(
    sums: Floats,
    floors: Floats,
    y: Floats,
    own_sums: Floats,
    units: Indices,
    masks: Floats,
    is_paired: bool,
    needs_own: bool,
    out: Floats,
) -> int: ...
def add_squares(residuals: Floats, weight: Floats, units: Indices, is_in: Bytes, out: Floats) -> None: ...
