"""Which rows the kernel is centred on, when there are too many for all."""

import math

import numpy as np

from armfast.candidates.shrinkage.systems import Cholesky
from armfast.forms.matern import Kernel
from armfast.support.arrays import Floats, Indices, chunks

_FEWEST, _MOST_SMOOTH, _MOST_ROUGH = 300, 500, 1200
_WORK = 1.5e11  # rows × landmarks²
_OFFERED_PER_LANDMARK = 3


def landmark_count(rows: int, is_smooth: bool) -> int:
    """The rough kernel gains more from each further landmark."""
    return max(_FEWEST, min(_MOST_SMOOTH if is_smooth else _MOST_ROUGH, math.isqrt(int(_WORK / rows))))


def choose_landmarks(kernel: Kernel, points: Floats, count: int) -> Indices:
    """Return the points that are least like any before them. They spread out, and never repeat each other."""
    offered = min(points.shape[1], _OFFERED_PER_LANDMARK * count)
    novelty = np.empty(offered, dtype=np.float32)  # single precision keeps ties, so units do not break them
    for part in chunks(offered, 128):
        likeness = kernel.matrix(points[:, part], points[:, : part.stop])
        likeness[:, part] = np.tril(likeness[:, part], -1)
        novelty[part] = 1 - likeness.max(axis=1)
    order = np.argsort(-novelty, kind="stable")[:count]
    return order[novelty[order] > 1e-12]


def missed_variance(kernel: Kernel, landmarks: Floats, among_landmarks: Floats, points: Floats) -> float:
    """Return the share of the kernel's variance at these points that the landmarks cannot carry. It acts as noise."""
    carried = Cholesky.of(among_landmarks, 0).quadratic_forms(kernel.matrix(landmarks, points))
    return max(1 - float(carried.mean()), 0.0)
