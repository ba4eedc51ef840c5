"""The residuals that a mixer asks of a least-squares fit."""

import numpy as np

from armfast.candidates.least_squares.basis import Basis
from armfast.candidates.least_squares.solve import Solution, design_with_y, row_chunks
from armfast.inputs.data import Data
from armfast.support.arrays import Floats

_LEAST_SLACK = 1e-8  # of 1 − leverage


def inflation(rows: int | np.ndarray, rank: float | np.ndarray) -> Floats:
    """Return n/(n − rank), which makes a mean squared residual unbiased. It is infinite where none are left."""
    spare = np.subtract(rows, rank)
    return np.divide(rows, spare, out=np.full(spare.shape, np.inf), where=spare > 0)


def training_residuals(basis: Basis, data: Data, solution: Solution) -> Floats:
    combination, residuals = np.append(-solution.coefficients, 1), np.empty(len(data))
    for rows in row_chunks(basis, len(data)):
        residuals[rows] = combination @ design_with_y(basis, data, solution.offset, rows, weighted=False)
    return residuals


def own_residuals(basis: Basis, data: Data, solution: Solution) -> Floats:
    if solution.rank >= len(data):
        return np.full(len(data), np.inf)
    return training_residuals(basis, data, solution) * np.sqrt(inflation(len(data), solution.rank))


def left_out_residuals(basis: Basis, data: Data, solution: Solution) -> Floats:
    """Return each row's residual from the fit without it. It is NaN where that fit cannot predict the row."""
    combination, whitening = np.append(-solution.coefficients, 1), solution.inverse_triangle().T
    residuals = np.empty(len(data))
    for rows in row_chunks(basis, len(data)):
        design = design_with_y(basis, data, solution.offset, rows)
        slack = 1 - np.square(whitening @ design[solution.kept]).sum(axis=0)
        residuals[rows] = combination @ design / np.where(slack > _LEAST_SLACK, slack, np.nan)
    return residuals / data.root_weight
