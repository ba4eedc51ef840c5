"""Tables and figures, made from plain data."""
