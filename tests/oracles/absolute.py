"""Least absolute deviations as a linear program."""

import numpy as np
from scipy.optimize import linprog


def least_loss(design, y, root_weight=1.0):
    """Return the least sum of root_weight × |y − design @ b|, which is the optimum of the dual program."""
    bounds = np.broadcast_to(root_weight, y.shape)[:, None] * [-1, 1]
    return -linprog(-y, A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=bounds).fun
