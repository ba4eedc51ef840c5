"""What every estimator has in common, and the protocol through which mixers use them."""
