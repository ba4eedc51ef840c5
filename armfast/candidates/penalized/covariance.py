"""The covariance of shrunk coefficients."""

import numpy as np

from armfast.candidates.explain.sandwich import sandwich_root
from armfast.candidates.shrinkage.features import Expansion, Features
from armfast.candidates.shrinkage.systems import FoldMoments
from armfast.candidates.shrinkage.target import Target
from armfast.forms.function import Function
from armfast.support.arrays import Floats

_MOST_COMPLETE_FEATURES = 1200


def covariance_root(
    features: Features, expansion: Expansion, deviations: Floats, ridge: float, target: Target, function: Function
) -> Floats:
    """Return F such that FᵀF is the covariance of the expanded terms' coefficients.

    It is the posterior's, which allows for the bias of shrinking. In the directions that the rows settle, the part that
    comes from the noise is replaced by a sandwich, so the noise may vary between rows or be shared within groups.
    """
    data = target.data
    strengths, directions = _principal_directions(features, deviations, target)
    determined = strengths / (strengths + ridge)
    whitener = expansion.to_terms((directions * deviations[:, None] / np.sqrt(strengths + ridge)).T)

    residuals = data.y - function.values(data.x)
    noise = target.unit * np.sqrt(
        target.weight @ (residuals / target.unit) ** 2 / max(len(data) - determined.sum(), 0.5)
    )
    is_settled = determined > 0.5
    if not 0 < is_settled.sum() < len(data):
        return noise * whitener
    unweighted = whitener[is_settled] / np.sqrt(data.weight_or_ones.mean())
    sandwich = sandwich_root(expansion.terms, unweighted, residuals, data)
    rest = noise * np.sqrt(1 - determined * is_settled)[:, None] * whitener
    return np.asarray(np.linalg.qr(np.vstack([sandwich, rest]), mode="r"))


def _principal_directions(features: Features, deviations: Floats, target: Target) -> tuple[Floats, Floats]:
    """Return the eigenvalues and eigenvectors of the scaled features' Gram matrix.

    Of very many features on fewer rows, only the directions that the rows span are kept, to keep memory linear.
    """
    if len(features) > max(len(target), _MOST_COMPLETE_FEATURES):
        design = features.design(target.data.x) * np.outer(deviations, target.root_weight)
        directions, roots, _ = np.linalg.svd(design, full_matrices=False)
        return roots**2, directions
    gram = FoldMoments.of(features.design, len(features), target).scaled(deviations).grams.sum(axis=0)
    strengths, directions = np.linalg.eigh(gram)
    return strengths.clip(0), directions
