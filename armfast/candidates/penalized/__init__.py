"""AIR's components with many terms, shrunk instead of truncated."""

from armfast.candidates.penalized.estimator import PenalizedAIR

__all__ = ["PenalizedAIR"]
