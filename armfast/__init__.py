"""Adaptive regression by mixing, and additive interactive series models, on a compiled core."""

from armfast.candidates.air import AIR
from armfast.candidates.kernel import KernelRegression
from armfast.candidates.linear import Linear
from armfast.candidates.matern import MaternRidge
from armfast.candidates.network import NeuralNet
from armfast.candidates.penalized import PenalizedAIR
from armfast.candidates.polynomial import Polynomial
from armfast.candidates.pursuit import ProjectionPursuit
from armfast.candidates.regression_spline import RegressionSpline
from armfast.candidates.smoothing_spline import SmoothingSpline
from armfast.config import get_include, show_config
from armfast.mixing.arm import ARM
from armfast.mixing.candidate import Candidate
from armfast.mixing.laws import StudentT
from armfast.mixing.select import Select
from armfast.mixing.sequential import SequentialARM
from armfast.model.storage import load
from armfast.support.errors import NotFittedError

__version__ = "0.1.0"
__all__ = [
    "AIR",
    "ARM",
    "Candidate",
    "KernelRegression",
    "Linear",
    "MaternRidge",
    "NeuralNet",
    "NotFittedError",
    "PenalizedAIR",
    "Polynomial",
    "ProjectionPursuit",
    "RegressionSpline",
    "Select",
    "SequentialARM",
    "SmoothingSpline",
    "StudentT",
    "get_include",
    "load",
    "show_config",
]
