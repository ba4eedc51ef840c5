"""Fast Gaussian sums for `Smoother`. Each method leaves NaN where it cannot reach 1e-9, for the exact loop to fill."""
