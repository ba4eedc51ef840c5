"""Real data sets and the peers that `accuracy.py` compares the default with."""
