"""ARM that refits after each row: equations 1 and 2 of Yang's section 5."""

from armfast.mixing.sequential.estimator import SequentialARM

__all__ = ["SequentialARM"]
