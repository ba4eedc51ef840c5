"""One least-squares engine for any basis: on given rows, and on all splits at once."""
