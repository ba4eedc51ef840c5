from armfast.support.arrays import Floats, Indices

LOWEST_EXPONENT: float
TARGETS_PER_TILE: int

def add_sums(
    sources: Floats, targets: Floats, penalties: Floats, labels: Floats | None, y: Floats, units: Indices, sums: Floats
) -> None: ...
