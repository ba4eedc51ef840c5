"""Independent answers: naive NumPy twins of the compiled loops, and the plain loop over splits."""
