"""AIR by brute force: NumPy's polynomials, and one least-squares fit for each row or group left out."""

from itertools import product

import numpy as np
from numpy.polynomial import legendre


def picks(order, count):
    """The documented order of a component's terms."""
    every = product(range(1, count + 1), repeat=order)
    return sorted(every, key=lambda pick: (sum(pick), [-k for k in pick]))[:count]


def function(basis, s, k):
    """The kth function of a column at s in [−1, 1], up to a factor."""
    if basis == "polynomial" or (basis == "fourier" and k <= 2):
        return legendre.Legendre.basis(k)(s)
    k -= 2 * (basis == "fourier")
    return (np.sin if k % 2 else np.cos)((k + 1) // 2 * 0.8 * np.pi * s)


def design(X, truncation, basis="polynomial"):
    s = 2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1
    columns = [np.ones(len(X))]
    for component, count in truncation.items():
        for pick in picks(len(component), count):
            columns.append(np.prod([function(basis, s[:, j], k) for j, k in zip(component, pick, strict=True)], axis=0))
    return np.column_stack(columns)


def solve(Z, y, weight):
    return np.linalg.lstsq(Z * np.sqrt(weight)[:, None], y * np.sqrt(weight))[0]


def leverage(Z, weight):
    weighted = Z * np.sqrt(weight)[:, None]
    return np.einsum("ij,ji->i", weighted, np.linalg.pinv(weighted))


def left_out_residuals(Z, y, weight, groups=None):
    groups, residuals = np.arange(len(y)) if groups is None else groups, np.empty(len(y))
    for group in np.unique(groups):
        out = groups == group
        residuals[out] = y[out] - Z[out] @ solve(Z[~out], y[~out], weight[~out])
    return residuals


def criterion(name, Z, y, weight=None, groups=None, noise_variance=None):
    weight = np.ones(len(y)) if weight is None else weight / weight.mean()
    if name == "cv":
        return np.mean(weight * left_out_residuals(Z, y, weight, groups) ** 2)
    error = np.mean(weight * (y - Z @ solve(Z, y, weight)) ** 2)
    if name == "gcv":
        return error / (1 - np.linalg.matrix_rank(Z) / len(y)) ** 2
    return error + 2 * np.mean(leverage(Z, weight) * weight * noise_variance)


def stepwise(Z, y, edges, widths, price):
    """Forward selection in windows by refitting. Returns each move's window, and its terms in use by then."""
    heads, chosen, moves = list(edges[:-1]), [], []

    def square_sum(columns):
        return np.sum((y - Z[:, columns] @ np.linalg.lstsq(Z[:, columns], y)[0]) ** 2)

    while True:
        options = [(price, 0, 0)]
        for window, (head, width) in enumerate(zip(heads, widths, strict=True)):
            for stop in range(head + width, edges[window + 1] + 1, width):
                after = square_sum([*chosen, *range(head, stop)])
                variance = after / (len(y) - len(chosen) - (stop - head))
                options.append(((square_sum(chosen) - after) / variance / (stop - head), window, stop))
        _, window, stop = max(options)
        if not stop:
            return moves
        chosen += range(heads[window], stop)
        heads[window] = stop
        moves.append([window, stop - edges[window]])
