"""Exact least absolute deviations."""
