from armfast.support.arrays import Bytes, Floats

class Simplex:
    def __init__(self, terms: int, most_rows: int) -> None: ...
    def start(self, design: Floats, y: Floats, cost: Floats) -> None: ...
    def advance(self, pivots: int) -> bool: ...
    def interpolate(self, y: Floats, coefficients: Floats) -> None: ...
    def fit_splits(
        self,
        design: Floats,
        y: Floats,
        jittered: Floats,
        cost: Floats,
        is_training: Bytes,
        pivots: int,
        coefficients: Floats,
    ) -> None: ...
