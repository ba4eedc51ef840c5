from armfast.support.arrays import Floats, Indices

def add_mixed_means(
    x: Floats,
    charges: Floats,
    log_weight_range: float,
    mix: Floats,
    points: Floats,
    order: Indices,
    out: Floats,
) -> None: ...
