"""Reads the `splits` argument."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from armfast.inputs.arguments import is_whole, number_between, whole_number
from armfast.inputs.training import Training
from armfast.mixing.splits import GivenSplits, RandomSplits, Splits
from armfast.support import limits
from armfast.support.arrays import Bytes, Mask

MOST_AUTOMATIC_SPLITS = 200
_WAY_OUT = "A few hundred are enough."


def read_splits(
    splits: Any, train_fraction: Any, training: Training, y: Any, groups: Any, seed: int, has_holdout: bool
) -> Splits:
    """`y` and `groups` are as the user gave them, for a splitter. "auto" gives the most splits that it may use."""
    data, fraction = training.data, number_between(train_fraction, "train_fraction", 0, 1)
    shared = len(data), None if len(data) == training.given_rows else data.rows, data.groups, seed, has_holdout
    if is_whole(splits) or (isinstance(splits, str) and splits == "auto"):
        count = MOST_AUTOMATIC_SPLITS if splits == "auto" else whole_number(splits, "splits", 1)
        limits.refuse_above(count, limits.SPLITS, "splits", _WAY_OUT)
        _check_sides(len(data), fraction, has_holdout)
        return RandomSplits(count, *shared, fraction)
    if hasattr(splits, "split") and not isinstance(splits, str):
        splits = splits.split(training.predictors.source, y, *[groups] * (groups is not None))
    if isinstance(splits, str) or not isinstance(splits, Iterable):
        raise ValueError(f'splits must be "auto", a count, a splitter or (train, test) pairs, not {splits!r}.')
    bits = []
    for number, pair in enumerate(splits):
        limits.refuse_above(number + 1, limits.SPLITS, "splits", _WAY_OUT)
        bits.append(_read_pair(pair, f"Split {number} of splits", training, has_holdout))
    if not bits:
        raise ValueError("splits holds no pairs. A generator can be used for one fit only: make it a list.")
    return GivenSplits(len(bits), *shared, np.array(bits))


def _check_sides(rows: int, fraction: float, has_holdout: bool) -> None:
    def fits(rows: int) -> bool:
        return int(rows * fraction) >= 2 and rows - int(rows * fraction) >= 1 + has_holdout

    if not fits(rows):
        needed = max(int(2 / fraction), int(has_holdout / (1 - fraction)))
        needed = next(count for count in range(needed, needed + 4) if fits(count))
        raise ValueError(
            f"Mixing with train_fraction={fraction:g} needs at least {needed} rows, but got {rows} "
            f"sample{'s' * (rows != 1)}."
        )


def _read_pair(pair: Any, label: str, training: Training, has_holdout: bool) -> Bytes:
    if not isinstance(pair, Iterable) or len(pair := list(pair)) != 2:
        raise ValueError(f"{label} is no (train, test) pair.")
    sides = np.array([_read_side(side, label, training.given_rows) for side in pair])
    if (sides[0] & sides[1]).any():
        raise ValueError(f"{label} has row {np.argmax(sides[0] & sides[1])} on both sides.")
    sides = sides[:, training.data.rows]
    if not sides[0].any() or sides[1].sum() < 1 + has_holdout:
        raise ValueError(f"{label} needs at least 1 training row and {1 + has_holdout} test rows of positive weight.")
    return np.packbits(sides, axis=1)


def _read_side(side: Any, label: str, rows: int) -> Mask:
    positions = np.asarray(side)
    if positions.dtype == bool and positions.shape == (rows,):
        return positions
    is_fine = positions.ndim == 1 and (positions.dtype.kind in "iu" or not positions.size)
    if not is_fine or (positions.size and not 0 <= positions.min() <= positions.max() < rows):
        raise ValueError(f"{label} must hold row positions from 0 to {rows - 1}.")
    mask = np.zeros(rows, dtype=bool)
    mask[positions.astype(np.int64)] = True
    if mask.sum() < len(positions):
        raise ValueError(f"{label} lists a row twice.")
    return mask
