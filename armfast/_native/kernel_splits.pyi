from collections.abc import Callable

from armfast.support.arrays import Floats, Indices

MOST_FEW_ROWS: int

class Spares:
    def __init__(self, x: Floats, y: Floats, weight: Floats, total_weight: float) -> None: ...

class Tallies:
    def __init__(
        self,
        rows: MaskedRows,
        cells: int,
        totals: Floats,
        places: tuple[Indices, Indices],
        watched: Floats,
        at_spares: Floats,
    ) -> None: ...
    def finish(self, k: int) -> None: ...

class MaskedRows:
    def __init__(
        self,
        x: Floats,
        y: Floats,
        weight: Floats,
        total_weight: float,
        units: Indices,
        masks: Floats,
        roles: Floats,
        spares: Spares | None,
    ) -> None: ...
    def fill_charges(self, first: int, out: Floats) -> None: ...
    def find_residuals(
        self, first: int, sums: Floats, floors: Floats, own_sums: Floats, flips_at: float, bandwidth: float, out: Floats
    ) -> int: ...
    def tally(self, first: int, residuals: Floats, side: int, k: int, tallies: Tallies) -> None: ...
    def unfold(self, first: int, residuals: Floats, flips_at: float, order: Indices, out: Floats) -> None: ...

class FewRows:
    def __init__(
        self,
        rows: MaskedRows,
        tallies: Tallies,
        sides: tuple[float, ...],
        fill_exactly: Callable[[int, int, float, Floats], None],
        empty: Callable[[int, int], Floats],
    ) -> None: ...
    def tally(
        self, bandwidths: list[float], order: list[int], direct: tuple[float, float], interpolated: tuple[float, float]
    ) -> None: ...
