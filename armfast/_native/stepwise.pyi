from armfast.support.arrays import Floats, Indices

class Stepwise:
    def __init__(
        self,
        gram: Floats,
        targets: Floats,
        least_pivots: Floats,
        edges: Indices,
        widths: Indices,
        tolls: Floats,
        is_adding: bool,
    ) -> None: ...
    def run(
        self, square_sum: float, spare: float, least_variance: float, price: float, room: int, moves: Indices
    ) -> int: ...
