"""From log-likelihoods to each candidate's share of each split."""

from libc.math cimport INFINITY, log
from libc.stdint cimport int64_t

from simd cimport only_if, total, vector_exp

import numpy as np


def share_out(
    const double[:, ::1] log_likelihood, const int64_t[::1] law_starts, const double[::1] priors,
    double[:, ::1] shares, double[::1] means,
):
    """Normalise prior × likelihood within each split, and average over the splits that have any.

    `log_likelihood` is laws × splits, and a candidate's laws share its prior equally. `shares` is candidates × splits,
    and starts as zeros.
    """
    cdef Py_ssize_t splits = shares.shape[1], scored = 0, j, law, split
    cdef double[:, ::1] room = np.zeros((2, splits))
    cdef double* best = &room[0, 0]
    cdef double* totals = &room[1, 0]
    cdef double log_prior, gap, share
    with nogil:
        for split in range(splits):
            best[split] = -INFINITY
        for j in range(priors.shape[0]):
            log_prior = log(priors[j] / (law_starts[j + 1] - law_starts[j]))
            for law in range(law_starts[j], law_starts[j + 1]):
                for split in range(splits):
                    best[split] = max(best[split], log_likelihood[law, split] + log_prior)
        for j in range(priors.shape[0]):
            log_prior = log(priors[j] / (law_starts[j + 1] - law_starts[j]))
            for law in range(law_starts[j], law_starts[j + 1]):
                for split in range(splits):
                    gap = log_likelihood[law, split] + log_prior - best[split]
                    share = only_if(gap > -700, vector_exp(gap))
                    shares[j, split] += share
                    totals[split] += share
        for split in range(splits):
            scored += totals[split] > 0
            totals[split] = only_if(totals[split] > 0, 1 / totals[split])
        for j in range(priors.shape[0]):
            for split in range(splits):
                shares[j, split] *= totals[split]
            means[j] = total(&shares[j, 0], splits) / max(scored, 1)
