from collections.abc import Callable

from armfast.support.arrays import Floats

class Loss:
    def __init__(
        self, inputs: Floats, y: Floats, root_weight: Floats, hidden: int, decay: float, pause: Callable[[], None]
    ) -> None: ...
    def with_slope(self, parameters: Floats) -> tuple[float, Floats]: ...
    def descend(self, parameters: Floats, steps: int, slight_gain: float, patience: int) -> float: ...
