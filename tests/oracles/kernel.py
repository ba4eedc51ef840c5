"""Kernel regression by its definition, one point at a time, in extended precision where the platform has it."""

import numpy as np


def smooth(x, y, points, bandwidths, degree=0, weight=None, categories=()):
    """Return the fit at each point. A local plane must be well determined, or have one number only."""
    x, y, points = (np.asarray(each, dtype=np.longdouble) for each in (x, y, points))
    weight = np.ones(len(y)) if weight is None else weight
    numbers = [j for j in range(x.shape[1]) if j not in categories]
    out = []
    for point in points:
        gaps = x - point
        gaps[:, list(categories)] = gaps[:, list(categories)] != 0
        exponents = np.log(weight) - ((gaps / bandwidths) ** 2).sum(axis=1) / 2
        shares = np.exp(exponents - exponents.max())
        shares /= shares.sum()
        heaviest = shares.argmax()
        value = shares @ y
        if degree and numbers:
            value += _climb(x[:, numbers] - x[heaviest, numbers], y - y[heaviest], gaps[heaviest, numbers], shares)
        out.append(value)
    return np.array(out, dtype=float)


def _climb(x, y, heaviest_gap, shares):
    """Return the plane's rise from the weighted mean of x to the point."""
    lever = -heaviest_gap - shares @ x
    x, y = x - shares @ x, y - shares @ y
    if x.shape[1] > 1:
        root = np.sqrt(shares).astype(float)
        return lever @ np.linalg.lstsq(root[:, None] * x.astype(float), root * y.astype(float))[0]
    variance = shares @ x[:, 0] ** 2
    return lever[0] * (shares @ (x[:, 0] * y)) / variance if variance > 1e-16 * lever[0] ** 2 else 0


def left_out_residuals(x, y, bandwidths, degree=0, weight=None, groups=None, categories=()):
    """Refit without each row, or each group."""
    groups = np.arange(len(y)) if groups is None else groups
    weight = np.ones(len(y)) if weight is None else weight
    out = np.empty(len(y))
    for group in np.unique(groups):
        kept = groups != group
        out[~kept] = y[~kept] - smooth(x[kept], y[kept], x[~kept], bandwidths, degree, weight[kept], categories)
    return out
