from armfast.support.arrays import Floats, Indices

SLOPE_LIMIT: int

class Exact:
    work_on_residuals: int
    def __init__(
        self,
        x: Floats,
        y: Floats,
        log_weight: Floats,
        log_weight_range: float,
        bounds: Floats,
        rates: Floats,
        numbers: int,
        slopes: int,
    ) -> None: ...
    def fill_values(self, points: Floats, out: Floats) -> bool: ...
    def fill_gradients(self, points: Floats, out: Floats) -> bool: ...
    def fill_residuals(
        self, first: int, groups: Indices | None, units: Indices, masks: Floats, flips_at: float, out: Floats
    ) -> bool: ...
