"""Additive interactive regression: series least squares with a truncation for each component."""

from armfast.candidates.air.estimator import AIR

__all__ = ["AIR"]
