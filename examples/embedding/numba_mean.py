"""Calls a fitted model from a numba loop, without the GIL."""

import ctypes

import numba
import numpy as np

import armfast as af

# numba passes addresses as integers.
SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_size_t, ctypes.c_size_t)


@numba.njit(nogil=True)
def _mean(f, data, points):
    total = 0.0
    for point in points:
        total += f(point.ctypes.data, data)
    return total / len(points)


def mean_value(compiled, points):
    """Return the mean of `model.compiled()` over the rows of `points`."""
    points = np.ascontiguousarray(points, dtype=np.float64)
    if points.shape[1:] != (len(compiled.names),):
        raise ValueError("A point needs one value for each column.")
    return _mean(SIGNATURE(compiled.function), compiled.data, points)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(200, 2))
    model = af.ARM().fit(X, X[:, 0] * np.exp(X[:, 1]))
    print(f"mean {mean_value(model.compiled(), rng.uniform(size=(100_000, 2))):.3f}, exact {(np.e - 1) / 2:.3f}")
