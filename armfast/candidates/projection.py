"""Inputs for models that project the point on a direction: pursuit and the network."""

from typing import Any

import numpy as np

from armfast.forms.axis import Axis
from armfast.forms.curve import Curve
from armfast.forms.ridge import Ridge
from armfast.inputs.data import Data
from armfast.inputs.schema import Schema
from armfast.support import limits
from armfast.support.arrays import EPSILON, Floats, Indices, Mask
from armfast.support.records import frozen

_COPY_CORRELATION = 1 - 1e-12
_MOST_INDICATORS = 200_000_000  # they are held dense


@frozen
class Inputs:
    """The chosen columns, by kind. A learner keeps this, and standardises the rows of each fit."""

    numbers: Indices
    categories: tuple[tuple[int, int], ...]  # (column, number of levels)

    @staticmethod
    def of(schema: Schema, selection: Any) -> "Inputs":
        columns = schema.find(selection).tolist()
        numbers = [column for column in columns if not schema.levels[column]]
        categories = tuple((column, len(schema.levels[column])) for column in columns if schema.levels[column])
        inputs = Inputs(np.array(numbers, dtype=np.int64), categories)
        limits.refuse_above(inputs.count, limits.TERMS, "numeric columns and levels", "Choose fewer with columns=.")
        return inputs

    @property
    def count(self) -> int:
        return len(self.numbers) + sum(levels for _, levels in self.categories)

    def standardise(self, data: Data) -> "Standardised":
        cells = len(data) * (self.count - len(self.numbers))
        limits.refuse_above(
            cells, _MOST_INDICATORS, "rows × levels", "Merge rare levels, or use fewer rows or columns."
        )
        share = data.weight_or_ones / data.weight_or_ones.sum()
        axes = tuple(Axis.of_levels(column, data.level_shares(column, levels)) for column, levels in self.categories)
        numbers, centres, scales = _standardise_numbers(data.x.T[self.numbers], share)
        matrix = np.concatenate([numbers, *(_centred_indicators(axis, data.x) for axis in axes)]) if axes else numbers
        is_kept = _is_new(matrix, share)
        return Standardised(matrix if is_kept.all() else matrix[is_kept], is_kept, self.numbers, centres, scales, axes)


@frozen
class Standardised:
    """Numbers with weighted mean 0 and variance 1, then each level's indicator less its share.

    Constant features and copies of earlier ones are left out, so `matrix` may have no rows at all.
    """

    matrix: Floats  # features × rows, C-ordered
    is_kept: Mask  # of each numeric column, then of each level
    columns: Indices
    centres: Floats
    scales: Floats
    categories: tuple[Axis, ...]

    def ridge(self, direction: Floats, offset: float, shape: Curve | None) -> Ridge:
        """Return the form shape(offset + direction @ matrix), in terms of the user's columns."""
        full = np.zeros(len(self.is_kept))
        full[self.is_kept] = direction
        start, effects = len(self.columns), []
        slopes = full[:start] / self.scales
        for axis in self.categories:
            assert axis.shares is not None
            own = full[start : start + len(axis.shares)]
            effects.append(own - own @ axis.shares)
            start += len(own)
        return Ridge(float(offset), self.columns, self.centres, slopes, shape, self.categories, tuple(effects))


def _standardise_numbers(values: Floats, share: Floats) -> tuple[Floats, Floats, Floats]:
    first = values[:, :1]
    centres = first[:, 0] + (values - first) @ share  # exact for a constant, and safe under a large offset
    centred = np.subtract(values, centres[:, None], order="C")
    scales = np.sqrt((centred * centred) @ share)
    scales[scales <= 4 * EPSILON * np.abs(centres)] = np.inf
    centred /= scales[:, None]
    return centred, centres, scales


def _centred_indicators(axis: Axis, x: Floats) -> Floats:
    assert axis.shares is not None
    return (x[:, axis.column] == np.arange(len(axis.shares))[:, None]) - axis.shares[:, None]


def _is_new(matrix: Floats, share: Floats) -> Mask:
    """Return which features vary, and are no multiple of an earlier one."""
    products = (matrix * share) @ matrix.T
    norms = np.sqrt(products.diagonal())
    is_copy = np.abs(products) > _COPY_CORRELATION * np.outer(norms, norms)
    return (norms > 0) & ~np.tril(is_copy, -1).any(axis=1)
