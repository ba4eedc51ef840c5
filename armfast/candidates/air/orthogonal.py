"""Making a block of new terms orthonormal to the old ones."""

import numpy as np

from armfast._native import series_qr
from armfast.support import products
from armfast.support.arrays import CELLS_IN_CACHE, Floats
from armfast.support.interruption import checkpoint

_LONGEST_BLOCK = 64
# A pass through the Gram matrix magnifies rounding errors by its growth. A second pass repairs moderate damage.
_HARMLESS_GROWTH, _REPAIRABLE_GROWTH = 300.0, 1e9


def orthonormalise(q: Floats, lower: Floats, noise: Floats, start: int, stop: int) -> None:
    """Do what `series_qr.gram_schmidt` does. Large blocks go through BLAS, which reads the old terms only twice."""
    checkpoint()
    if stop == start + 1 or stop * q.shape[1] <= CELLS_IN_CACHE:
        series_qr.gram_schmidt(q, lower, noise, start, stop)
    elif stop - start > _LONGEST_BLOCK or not _by_cholesky(q, lower, noise, start, stop):
        middle = (start + stop) // 2
        orthonormalise(q, lower, noise, start, middle)
        orthonormalise(q, lower, noise, middle, stop)


def _by_cholesky(q: Floats, lower: Floats, noise: Floats, start: int, stop: int) -> bool:
    """Return False, with nothing changed, if the block is too close to dependent."""
    old, new = q[:start].T, q[start:stop].T
    shared, triangle, inverse, growth = _factorise(old, new)
    if not (growth < _REPAIRABLE_GROWTH and triangle.diagonal().min() > 1e3 * noise[:stop].max()):
        return False
    _apply(old, new, shared, inverse)
    if growth > _HARMLESS_GROWTH:
        shared_again, triangle_again, inverse, _ = _factorise(old, new)
        _apply(old, new, shared_again, inverse)
        shared, triangle = shared + shared_again @ triangle, triangle_again @ triangle
    lower[start:stop, :start], lower[start:stop, start:stop] = shared.T, triangle.T
    return True


def _factorise(old: Floats, new: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Write `new` as `old @ shared` plus orthonormal columns times `triangle`. Return its inverse and growth too."""
    from scipy.linalg import blas, lapack

    shared, gram = blas.dgemm(1.0, old, new, trans_a=True), blas.dsyrk(1.0, new, trans=True)
    triangle, failure = lapack.dpotrf(gram - products.gram(shared.T))
    if failure:
        return shared, triangle, triangle, np.inf
    inverse = lapack.dtrtri(triangle)[0]
    with np.errstate(over="ignore", invalid="ignore"):
        return shared, triangle, inverse, float((gram.diagonal() @ inverse**2).max())


def _apply(old: Floats, new: Floats, shared: Floats, inverse: Floats) -> None:
    from scipy.linalg import blas

    checkpoint()
    blas.dgemm(-1.0, old, shared, beta=1.0, c=new, overwrite_c=True)
    blas.dtrmm(1.0, inverse, new, side=True, overwrite_b=True)
