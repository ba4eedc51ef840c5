"""Exceptions and warnings, which are scikit-learn's own when the program has imported it."""

import sys
import warnings
from pathlib import Path
from types import FrameType
from typing import TypeVar

E = TypeVar("E", bound=Exception)

_PACKAGE = str(Path(__file__).parent.parent)


class NotFittedError(ValueError, AttributeError):
    """The model needs a call to `fit` first."""


class DataConversionWarning(UserWarning):
    """An input was reshaped."""


def as_in_sklearn(own: type[E]) -> type[E]:
    return getattr(sys.modules.get("sklearn.exceptions"), own.__name__, own)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's code that called armfast."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
