"""Projection pursuit regression."""

from armfast.candidates.pursuit.estimator import ProjectionPursuit

__all__ = ["ProjectionPursuit"]
