"""Adaptive regression by mixing, and additive interactive series models."""
