"""Matrix products for loops that also call SciPy's LAPACK.

NumPy ships a BLAS of its own. The idle threads of each spin for a while, so a loop that alternates between the two
runs several times slower than on one thread. These keep to SciPy's, and release the GIL.
"""

import numpy as np

from armfast._native import blas, masks
from armfast.support.arrays import Bytes, Floats


def product(left: Floats, right: Floats) -> Floats:
    """Return left @ right, for matrices."""
    out = np.zeros((len(left), right.shape[1]))
    if left.size and right.size:
        blas.product(*_stored(left), *_stored(right), out)
    return out


def gram(matrix: Floats, out: Floats | None = None) -> Floats:
    """Return matrix @ matrix.T, added to `out` if that is given."""
    out = np.zeros((len(matrix), len(matrix))) if out is None else out
    if matrix.size:
        blas.gram(*_stored(matrix), out)
    return out


def add_role_totals(values: Floats, roles: Bytes, wanted: int, out: Floats) -> None:
    """Add values @ (roles & wanted != 0) to `out`, with no matrix of floats for the roles."""
    masks.add_totals(*_stored(values), roles, wanted, out)


def dot(values: Floats, vector: Floats) -> Floats:
    """Return values @ vector. Memory sets its pace, so it needs no BLAS."""
    return np.einsum("...i,i->...", values, vector)


def _stored(matrix: Floats) -> tuple[Floats, bool]:
    """Return the matrix or its transpose in C order, and whether it is the transpose."""
    return (matrix.T, True) if matrix.flags.fnc else (np.ascontiguousarray(matrix), False)
