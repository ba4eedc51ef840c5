"""Nadaraya-Watson and local linear regression."""

from armfast.candidates.kernel.estimator import KernelRegression

__all__ = ["KernelRegression"]
