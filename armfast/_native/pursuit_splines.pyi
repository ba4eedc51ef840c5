from armfast.support.arrays import Floats

def invert_root(gram: Floats, penalties: Floats, damping: float, root: Floats) -> bool: ...
def solve(
    gram: Floats,
    penalties: Floats,
    damping: float,
    root: Floats,
    current: Floats,
    amplitudes: Floats,
    effects: Floats,
    mode_df: Floats,
) -> tuple[float, float, float]: ...
