"""Kernel ridge regression with learned length scales."""

from armfast.candidates.matern.estimator import MaternRidge

__all__ = ["MaternRidge"]
