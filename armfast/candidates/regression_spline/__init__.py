"""Least squares on cubic B-splines."""

from armfast.candidates.regression_spline.estimator import RegressionSpline

__all__ = ["RegressionSpline"]
