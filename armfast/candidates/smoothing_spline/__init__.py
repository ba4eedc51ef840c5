"""The cubic smoothing spline."""

from armfast.candidates.smoothing_spline.estimator import SmoothingSpline

__all__ = ["SmoothingSpline"]
