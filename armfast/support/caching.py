"""A cached property that is quick, and takes no lock."""

from armfast._native import attributes

cached = attributes.cached
