from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")

class cached(Generic[_T]):
    def __init__(self, compute: Callable[[Any], _T]) -> None: ...
    def __get__(self, instance: Any, owner: type | None = None) -> _T: ...

def positional_init(
    general: Callable[..., None], names: tuple[str, ...], required: int, check: Callable[[Any], None] | None
) -> Callable[..., None]: ...
