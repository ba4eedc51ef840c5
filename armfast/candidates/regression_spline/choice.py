"""The rule that picks the number of knots. A single fit and a batch of splits both use it."""

import numpy as np

from armfast.support.arrays import Floats, Mask

CRITERIA = ("aic", "bic")

# A smaller pivot, per typical weight, leaves a coefficient with over 30 times the noise of one row.
_LEAST_PIVOT = 1e-3


def has_rows_for(size: Floats | int, rows: Floats | int) -> Mask | bool:
    """With few residuals to spare, both criteria favour the largest model by chance."""
    return rows >= 2 * size


def score(
    criterion: str,
    sizes: Floats,
    rows: Floats | int,
    square_sums: Floats,
    least_pivots: Floats,
    smallest_scale: float,
) -> Floats:
    """Return each basis's criterion: infinite where the rows do not pin down all its terms.

    Pivots are those of the terms' Gram matrix, over the geometric mean of the weights.
    """
    cost = 2 if criterion == "aic" else np.log(rows)
    values = rows * np.log(np.maximum(square_sums, rows * smallest_scale**2)) + cost * sizes
    return np.where((least_pivots >= _LEAST_PIVOT) & has_rows_for(sizes, rows), values, np.inf)
