"""A cached property for the paths where microseconds count."""

from armfast._native import attributes

cached = attributes.cached
