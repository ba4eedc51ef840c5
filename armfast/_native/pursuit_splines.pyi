from armfast.support.arrays import Floats

def invert_root(gram: Floats, penalties: Floats, damping_share: float, root: Floats) -> float: ...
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
def turn(
    gram: Floats, root: Floats, effects: Floats, scales: Floats, damping: float, directions: Floats, amplitudes: Floats
) -> float: ...
