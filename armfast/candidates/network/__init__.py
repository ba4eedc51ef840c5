"""A small neural network."""

from armfast.candidates.network.estimator import NeuralNet

__all__ = ["NeuralNet"]
