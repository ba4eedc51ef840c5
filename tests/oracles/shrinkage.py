"""Ridge regression and Matérn kernels, written out from their definitions."""

import numpy as np


def matern_matrix(points, others, gaps, is_smooth):
    """Both sets are columns × points, and end with the codes of `len(gaps)` categories."""
    differences = points[:, :, None] - others[:, None, :]
    numbers, levels = np.split(differences, [len(points) - len(gaps)])
    radius = np.sqrt((numbers**2).sum(axis=0))
    of_numbers = (1 + radius) * np.exp(-radius) if is_smooth else np.exp(-np.abs(numbers).sum(axis=0))
    return of_numbers * np.exp(-np.tensordot(gaps, levels != 0, axes=1))


def ridge(features, y, weight, penalty):
    """`features` is features × rows."""
    return np.linalg.solve((features * weight) @ features.T + penalty * np.eye(len(features)), features @ (weight * y))


def refitted_residuals(features, y, weight, penalty, folds):
    """Return each fold's residuals from a fit on the other rows."""
    residuals = np.empty(len(y))
    for fold in folds:
        rest = np.delete(np.arange(len(y)), fold)
        residuals[fold] = y[fold] - ridge(features[:, rest], y[rest], weight[rest], penalty) @ features[:, fold]
    return residuals


def log_likelihood(process, block):
    points = process.kernel.scale(block.points)
    covariance = process.signal * matern_matrix(points, points, process.kernel.gaps, process.kernel.is_smooth)
    covariance += (
        process.trend * block.trend + process.shared * block.same_group + 1 + np.diag(process.noise / block.weight)
    )
    return -(block.y @ np.linalg.solve(covariance, block.y) + np.linalg.slogdet(covariance)[1]) / 2
