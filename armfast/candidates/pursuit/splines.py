"""The penalised splines along fixed directions, and the choice of their penalties."""

import math

import numpy as np

from armfast._native import pursuit_splines
from armfast.candidates.pursuit.ridges import FREE_MODES, Ridges
from armfast.candidates.pursuit.sample import Sample
from armfast.support.arrays import Floats
from armfast.support.records import frozen

# The ridges share their constant, and may share more, so every solve is damped by this share of the trace.
_DAMPING = 1e-12
# Per row. The least outweighs the damping, so that it is the roughness that bridges a gap between rows.
_LEAST_PENALTY, _MOST_PENALTY = 1e-10, 1e3


@frozen
class Splines:
    penalties: Floats  # of each ridge
    amplitudes: Floats  # ridges × modes
    square_sum: float
    objective: float  # with the penalty
    mode_df: Floats  # ridges × modes
    df: float  # with the directions'
    variance: float  # of the noise
    # What a step of the directions needs: the Gram matrix's leading block is (root rootᵀ)⁻¹, and `effects` is rootᵀ
    # times the objective's pull on the amplitudes.
    root: Floats
    effects: Floats

    @staticmethod
    def solve(sample: Sample, ridges: Ridges, gram: Floats, penalties: Floats) -> "Splines":
        """Solve for the change from the ridges' own amplitudes, so that repeated solves refine each other."""
        shape, current = ridges.amplitudes.shape, ridges.amplitudes.ravel()
        by_mode = np.zeros(shape)
        by_mode[:, FREE_MODES:] = penalties[:, None]
        diagonal, effects = by_mode.ravel(), np.zeros(len(current))
        amplitudes, mode_df = np.empty(shape), np.empty(shape)
        root = np.empty((len(current), len(current)))
        damping = pursuit_splines.invert_root(gram, diagonal, _DAMPING, root)
        square_sum, penalty, df = pursuit_splines.solve(
            gram, diagonal, damping, root, current, amplitudes.ravel(), effects, mode_df.ravel()
        )
        df += len(ridges) * (sample.width - 1)
        variance = max(square_sum / max(len(sample) - df, 1), sample.least_variance)
        return Splines(penalties, amplitudes, square_sum, square_sum + penalty, mode_df, df, variance, root, effects)

    def tuned(self, sample: Sample, ridges: Ridges, gram: Floats) -> "Splines":
        """Raise the marginal likelihood by MacKay's updates of the penalties, until the degrees of freedom settle."""
        splines = self
        for _ in range(10):
            rough, rough_df = splines.amplitudes[:, FREE_MODES:], splines.mode_df[:, FREE_MODES:].sum(axis=1).tolist()
            penalties, largest_change, olds = [], 0.0, splines.penalties.tolist()
            for df, roughness, old in zip(rough_df, np.vecdot(rough, rough).tolist(), olds, strict=True):
                per_row = splines.variance * df / (roughness + 1e-100) / len(sample)
                penalties.append(len(sample) * min(max(per_row, _LEAST_PENALTY), _MOST_PENALTY))
                largest_change = max(largest_change, df * abs(math.log(penalties[-1] / old)))
            if largest_change < 0.5:
                break
            splines = Splines.solve(sample, ridges, gram, np.array(penalties))
        return splines
