"""Ridge regression, solved by rows when they are few and by features when they are many."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from armfast._native import positive
from armfast.candidates.shrinkage.target import Target
from armfast.support.arrays import Floats, Indices, chunks
from armfast.support.caching import cached
from armfast.support.interruption import checkpoint
from armfast.support.products import dot
from armfast.support.records import frozen

DesignOf = Callable[[Floats], Floats]  # from rows of x to a new matrix, features × rows

_JITTER = 1e-14  # of the trace: the least that must be added to a diagonal to outweigh its rounding error
_PENALTY_STEP, _CLEARLY_WORSE = 5, 1.02
_CHUNK_CELLS = 400_000
_LEVERAGE_WORK = 2e9  # multiplications
_LEVERAGE_ROWS = 512


@frozen
class Cholesky:
    """The Cholesky factor L of a matrix with `ridge` added to its diagonal."""

    lower: Floats
    ridge: float

    @staticmethod
    def of(matrix: Floats, penalty: float) -> "Cholesky":
        jitter = _JITTER * float(matrix.trace()) or _JITTER
        while np.isfinite(jitter):
            checkpoint()
            lower = matrix.copy()
            lower.reshape(-1)[:: len(lower) + 1] += penalty + jitter
            if positive.factor(lower):
                return Cholesky(lower, penalty + jitter)
            jitter *= 100
        raise FloatingPointError("A ridge regression met a value that is not finite.")

    def solve(self, vector: Floats) -> Floats:
        solution = vector.copy()
        positive.solve(self.lower, solution)
        return solution

    @cached
    def inverse(self) -> Floats:
        """L⁻¹"""
        inverse = self.lower.copy()
        positive.invert(inverse)
        return inverse

    def inverse_diagonal(self) -> Floats:
        """Return the diagonal of the matrix's inverse."""
        return np.einsum("ij,ij->j", self.inverse, self.inverse)

    def quadratic_forms(self, vectors: Floats) -> Floats:
        """Return vᵀ (L Lᵀ)⁻¹ v for each column v of a C-ordered matrix, which is overwritten."""
        positive.multiply(self.inverse, vectors)
        return np.einsum("ij,ij->j", vectors, vectors)


@frozen
class RidgeSolution:
    coefficients: Floats
    factor: Cholesky
    left_out: Callable[[], Floats]  # each row's residual, from the fit without it or without its group


@frozen
class FoldErrors:
    penalty: float
    error: float
    residuals: Callable[[], Floats]


class System:
    target: Target
    matrix: Floats

    def solve(self, penalty: float) -> RidgeSolution:
        raise NotImplementedError

    def _hold_out(self, penalty: float) -> FoldErrors:
        """Predict each fold from the others."""
        raise NotImplementedError

    def solve_for_new_rows(self, penalty: float) -> RidgeSolution:
        """Rows of one group share noise, which the evidence takes for signal. So groups may raise the penalty."""
        if len(self.target.folds) == 1:
            return self.solve(penalty)
        best = last = self._hold_out(penalty)
        enough = float(self.matrix.trace())  # to shrink everything
        while last.penalty < enough and last.error <= _CLEARLY_WORSE * best.error:
            last = self._hold_out(max(_PENALTY_STEP * last.penalty, 1e-9 * enough))
            best = min(best, last, key=lambda each: each.error)
        return replace(self.solve(best.penalty), left_out=best.residuals)


class ByRows(System):
    """`matrix` is the weighted kernel between the rows. The coefficients are those of its weighted columns."""

    def __init__(self, matrix: Floats, target: Target) -> None:
        self.matrix, self.target, self._y = matrix, target, target.y * target.root_weight

    def solve(self, penalty: float) -> RidgeSolution:
        factor = Cholesky.of(self.matrix, penalty)
        coefficients = factor.solve(self._y)
        # Computed now, so that no one keeps a rows × rows matrix for their sake.
        left_out = coefficients / factor.inverse_diagonal() / self.target.root_weight
        return RidgeSolution(coefficients, factor, lambda: left_out)

    def _hold_out(self, penalty: float) -> FoldErrors:
        errors, root_weight = self._y.copy(), self.target.root_weight
        for fold in self.target.folds:
            others = np.delete(np.arange(len(errors)), fold)
            with_others = self.matrix.take(others, axis=1)
            errors[fold] -= dot(with_others[fold], Cholesky.of(with_others[others], penalty).solve(self._y[others]))
        return FoldErrors(penalty, float(errors @ errors), lambda: errors / root_weight)


@frozen
class FoldMoments:
    """The weighted products of the features in each fold, with each other and with y."""

    design: DesignOf
    grams: Floats  # folds × features × features; only the lower triangles are filled
    products: Floats  # folds × features

    @staticmethod
    def of(design: DesignOf, size: int, target: Target) -> "FoldMoments":
        grams, products = np.zeros((len(target.folds), size, size)), np.zeros((len(target.folds), size))
        for fold, gram, product in zip(target.folds, grams, products, strict=True):
            for rows in _row_chunks(fold, size):
                features = design(target.data.x[rows])
                product += features @ (target.y[rows] * target.weight[rows])
                if target.data.weight is not None:
                    features *= target.root_weight[rows]
                positive.add_square(features, gram)
        return FoldMoments(design, grams, products)

    def scaled(self, scales: Floats) -> "FoldMoments":
        design, grams = self.design, self.grams * scales
        grams *= scales[:, None]
        return FoldMoments(lambda x: design(x) * scales[:, None], grams, self.products * scales)


class ByFeatures(System):
    """The penalty is on the coefficients' squares, or on their quadratic form with `roughness`."""

    def __init__(self, moments: FoldMoments, target: Target, roughness: Floats | None = None) -> None:
        self.target, self._moments, self._roughness = target, moments, roughness
        self.matrix = moments.grams[0] if len(moments.grams) == 1 else moments.grams.sum(axis=0)
        self.product = moments.products.sum(axis=0)

    def solve(self, penalty: float) -> RidgeSolution:
        factor = self._factor(self.matrix, penalty)
        coefficients = factor.solve(self.product)
        left_out = partial(_left_out, self._moments.design, self.target, coefficients, factor)
        return RidgeSolution(coefficients, factor, left_out)

    def _factor(self, gram: Floats, penalty: float) -> Cholesky:
        if self._roughness is None:
            return Cholesky.of(gram, penalty)
        return Cholesky.of(gram + penalty * self._roughness, 0)

    def _hold_out(self, penalty: float) -> FoldErrors:
        fits, error = [], float(self.target.weight @ self.target.y**2)
        for gram, product in zip(self._moments.grams, self._moments.products, strict=True):
            fits.append(fit := self._factor(self.matrix - gram, penalty).solve(self.product - product))
            error += fit @ (2 * dot(gram, fit) - gram.diagonal() * fit - 2 * product)
        return FoldErrors(penalty, error, partial(_residuals, self._moments.design, self.target, fits))


def _row_chunks(rows: Indices, features: int) -> Iterator[Indices]:
    return (rows[part] for part in chunks(len(rows), max(256, _CHUNK_CELLS // features)))


def _residuals(design: DesignOf, target: Target, fits: list[Floats]) -> Floats:
    """Return y less each fold's own fit."""
    residuals = target.y.copy()
    for fold, coefficients in zip(target.folds, fits, strict=True):
        for rows in _row_chunks(fold, len(coefficients)):
            residuals[rows] -= coefficients @ design(target.data.x[rows])
    return residuals


def _left_out(design: DesignOf, target: Target, coefficients: Floats, factor: Cholesky) -> Floats:
    """Where all leverages would cost as much as a large fit, the mean of a sample's stands for each, as in GCV."""
    size = len(coefficients)
    is_exact = len(target) * size**2 <= _LEVERAGE_WORK
    measured = np.arange(len(target)) if is_exact else target.sample[-_LEVERAGE_ROWS:]
    forms = [factor.quadratic_forms(design(target.data.x[rows])) for rows in _row_chunks(measured, size)]
    slack = np.maximum(1 - np.concatenate(forms) * target.weight[measured], 1e-12)
    return _residuals(design, target, [coefficients] * len(target.folds)) / (slack if is_exact else slack.mean())
