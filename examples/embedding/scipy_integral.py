"""Integrates a fitted model through `scipy.LowLevelCallable`, so that the quadrature never calls Python."""

import numpy as np
from scipy.integrate import quad

import armfast as af


def mean_over_first_column(compiled, low, high, others):
    """Return the mean of `model.compiled()` as its first column runs from low to high, and the others stay fixed."""
    integral, _ = quad(compiled.integrand(), low, high, args=tuple(others), epsabs=1e-5, epsrel=1e-5, limit=200)
    return integral / (high - low)


if __name__ == "__main__":
    X = np.random.default_rng(0).uniform(size=(200, 2))
    model = af.ARM().fit(X, X[:, 0] * np.exp(X[:, 1]))
    print(f"mean {mean_over_first_column(model.compiled(), 0, 1, [0.5]):.3f}, exact {np.exp(0.5) / 2:.3f}")
