"""Exact least absolute deviations on a terms × rows design whose terms are orthonormal.

Two tiny, fixed disturbances make the optimum unique and the path to it short. Each row's cost differs from 1 by a few
parts in a billion, which chooses among tied fits by row order alone, whatever the units. Jitter in y keeps the search
from stalling where many rows lie on one fit; the answer passes through the undisturbed y.
"""

import numpy as np

from armfast._native import simplex, simplex_start
from armfast.support.arrays import Bytes, Floats, Indices, chunks
from armfast.support.interruption import checkpoint

COST_SPREAD = 1e-8
JITTER = 1e-12  # relative to a typical residual
ROWS_PER_TERM_TO_NARROW = 900
_BAND = 3.0  # in standard errors of the pilot fit
_PILOT_SEED = 0x6C_61_64  # under a seed that simulations use, the rows drawn could be those of least x
_WORK_PER_CALL = 200_000_000


def solve(design: Floats, y: Floats) -> Floats:
    """Return the coefficients. Take any large offset out of y first."""
    terms, rows = design.shape
    jittered, cost = _disturbed(design, y)
    if rows > ROWS_PER_TERM_TO_NARROW * terms:
        return _solve_narrowed(design, y, jittered, cost)
    return _through(_optimum(design, jittered, cost), y, terms)


def solve_splits(design: Floats, y: Floats, is_training: Bytes) -> Floats:
    """Return splits × terms coefficients: NaN where a split's rows leave the terms dependent, or nearly so."""
    (terms, rows), splits = design.shape, is_training.shape[1]
    search, (jittered, cost) = simplex.Simplex(terms, rows), _disturbed(design, y)
    coefficients = np.full((splits, terms), np.nan)
    pivots = 20 * (terms + 5)  # several times the usual number
    for part in chunks(splits, 5 * _WORK_PER_CALL // (pivots * design.size)):
        search.fit_splits(design, y, jittered, cost, is_training[:, part], pivots, coefficients[part])
    return coefficients


def _disturbed(design: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the y for the search, and the costs."""
    out = np.empty((2, len(y)))
    simplex_start.disturb(design, y, JITTER, COST_SPREAD, out)
    return out[0], out[1]


def _optimum(design: Floats, jittered: Floats, cost: Floats) -> simplex.Simplex:
    terms, rows = design.shape
    search = simplex.Simplex(terms, rows)
    search.start(design, jittered, cost)
    pivots = 1 + _WORK_PER_CALL // (terms * (rows + terms) + 1000)
    for _ in range(0, 1000 * (terms + 10), pivots):
        if search.advance(pivots):
            return search
        checkpoint()
    raise ArithmeticError("The search for the least absolute deviations did not end.")


def _through(search: simplex.Simplex, y: Floats, terms: int) -> Floats:
    coefficients = np.empty(terms)
    search.interpolate(y, coefficients)
    return coefficients


def _solve_narrowed(design: Floats, y: Floats, jittered: Floats, cost: Floats) -> Floats:
    """Portnoy and Koenker's preprocessing: rows far from a pilot fit keep their side, so they add up to one row.

    That row's loss is at most theirs, and equal if none changes side. So a solution that moves none is the optimum.
    """
    terms, rows = design.shape
    count = round((_BAND**2 * terms * rows**2) ** (1 / 3))  # balances the pilot's rows against those in its band
    leverage = np.einsum("ij,ij->j", design, design)
    residuals = jittered - _pilot(design, jittered, leverage, count) @ design
    distance = np.abs(residuals) / np.sqrt(leverage + 1e-300)
    side = np.copysign(cost, residuals)
    while True:
        side[distance <= np.partition(distance, count)[count]] = 0
        near = np.flatnonzero(side == 0)
        target = _with_sum(residuals, near, side)  # so the search starts from the last fit
        search = _optimum(_with_sum(design, near, side), target, np.append(cost[near], 1.0))
        moved = residuals - _through(search, target, terms) @ design
        has_crossed = side * moved < 0
        crossings = np.count_nonzero(has_crossed)
        if not crossings:
            return _through(search, _with_sum(y, near, side), terms)
        if crossings < count // 4:
            side[has_crossed], residuals = 0, moved
        count = min(rows - 1, count + count // 4 if crossings < count // 100 else 2 * count)


def _pilot(design: Floats, jittered: Floats, leverage: Floats, count: int) -> Floats:
    """Fit about `count` rows. Rows of high leverage, such as a rare level's, are likelier to be among them."""
    terms, rows = design.shape
    chance = np.minimum(1, count / 2 * (1 / rows + leverage / terms))
    drawn = np.flatnonzero(np.random.default_rng(_PILOT_SEED).random(rows) < chance)
    search = _optimum(design.take(drawn, axis=1), jittered[drawn], count / rows / chance[drawn])
    return _through(search, jittered[drawn], terms)


def _with_sum(values: Floats, near: Indices, side: Floats) -> Floats:
    """Return the values at the near rows, and then the signed sum over all others."""
    return np.concatenate([values.take(near, axis=-1), (values @ side)[..., None]], axis=-1)
