"""The flat buffer that `src/evaluator/model.c` reads, and a handle to one that is open in this process."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from armfast._native import evaluator
from armfast.forms.function import Function
from armfast.forms.words import Words
from armfast.inputs.schema import Schema
from armfast.inputs.vectors import UNUSED
from armfast.support.arrays import Floats

MAGIC = b"ARMFAST\0"


def exported_bytes(schema: Schema, function: Function) -> bytes:
    words = Words()
    words.integer(schema.width)
    for column, levels in enumerate(schema.levels):
        words.text(schema.name(column))
        words.integer(schema.kinds[column] != UNUSED)
        words.real(schema.low[column], schema.high[column])
        words.integer(len(levels))
        for level in levels:
            words.text(level)
    function.write(words)
    return with_header(bytes(words))


def with_header(body: bytes) -> bytes:
    header = (evaluator.FORMAT_VERSION, evaluator.checksum(body))
    return MAGIC + b"".join(word.to_bytes(8, "little") for word in header) + body


class Compiled:
    """A fitted function, open in the C evaluator. It never changes, and any number of threads may call it.

    A point holds every column given to `fit`, in order: a level as its code, a date as Unix seconds. Values are not
    checked: NaN in gives NaN out.

    Attributes:
        function: The address of `double f(const double *x, void *data)`, which needs no GIL.
        data: The address to pass as its second argument. It is valid while this object lives.
        names: The name of each column.
        levels: For each column, its levels in the order of their codes; empty unless it is a category.
    """

    def __init__(self, buffer: bytes) -> None:
        self._buffer = buffer
        self._model = evaluator.Exported(buffer)
        self.function, self.data = self._model.function, self._model.data
        self.names, self.levels = self._model.names, self._model.levels
        self._shape = (len(self.names),)

    def __call__(self, x: ArrayLike) -> float:
        return self._model.value(self._point(x))

    def gradient(self, x: ArrayLike) -> Floats:
        """Return the derivative in each column at one point."""
        out = np.empty(self._shape)
        self._model.gradient(self._point(x), out)
        return out

    def in_range(self, x: ArrayLike) -> bool:
        """Say whether every used column is within the training data's bounds, or is a known level."""
        return self._model.in_range(self._point(x))

    def integrand(self) -> Any:
        """Return a `scipy.LowLevelCallable` for `quad` and `nquad`. It keeps this object alive."""
        import ctypes as c

        from scipy import LowLevelCallable

        signature = c.CFUNCTYPE(c.c_double, c.c_int, c.POINTER(c.c_double), c.c_void_p)
        data = c.c_void_p(self.data)
        vars(data)["owner"] = self
        return LowLevelCallable(signature(self._model.integrand), data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self._buffer,)

    def _point(self, x: ArrayLike) -> Floats:
        point = np.asarray(x, np.float64, order="C")
        if point.shape != self._shape:
            raise ValueError(f"x must be one point of {len(self.names)} numbers, but has shape {point.shape}.")
        return point if point.flags.aligned else point.copy()
