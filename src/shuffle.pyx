"""Random splits. Each has its own stream, so any batch of them can be drawn again, on any NumPy."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from splitmix cimport GOLDEN, mix

import numpy as np


cdef inline uint64_t stream(uint64_t seed, uint64_t number) noexcept nogil:
    return mix(mix(seed + GOLDEN) + number * GOLDEN)


cdef void permute(uint64_t state, int64_t* out, Py_ssize_t count) noexcept nogil:
    """Fisher and Yates's shuffle, from the inside out."""
    cdef Py_ssize_t i, j
    for i in range(count):  # drawn apart from the swaps, so that this runs across the vector lanes
        out[i] = ((mix(state + (i + 1) * GOLDEN) >> 28) * <uint64_t>(i + 1)) >> 36
    for i in range(count):
        j = out[i]
        out[i] = out[j]
        out[j] = i


def permutation(uint64_t seed, int64_t[::1] out):
    permute(stream(seed, 0), &out[0], out.shape[0])


def seeds(uint64_t seed, Py_ssize_t first, int64_t[::1] out):
    """Write seeds below 2^31 for the splits from `first` on."""
    cdef Py_ssize_t i
    for i in range(out.shape[0]):
        out[i] = stream(~seed, first + i) >> 33


def deal(uint64_t seed, Py_ssize_t blocks, int64_t[::1] out):
    """Deal items into blocks like cards, in a new order on every round."""
    cdef Py_ssize_t first = 0
    with nogil:
        while first < out.shape[0]:
            permute(stream(seed, ~<uint64_t>first), &out[first], min(blocks, out.shape[0] - first))
            first += blocks


def draw(
    uint64_t seed, Py_ssize_t first, const int64_t[::1] sizes, int64_t wanted, uint8_t train, uint8_t[:, ::1] roles
):
    """Give the role `train` to random units whose sizes sum as near to `wanted` as they can, and never to all or none.

    Splits 2k and 2k + 1 take their units from opposite ends of one shuffle, so that their errors partly cancel.
    """
    cdef Py_ssize_t units = sizes.shape[0], split, place, unit
    cdef int64_t[::1] order = np.empty(units, dtype=np.int64)
    cdef int64_t total
    cdef bint is_mirror
    with nogil:
        for split in range(roles.shape[1]):
            is_mirror = (first + split) % 2
            if split == 0 or not is_mirror:
                permute(stream(seed, (first + split) // 2), &order[0], units)
            total = 0
            for place in range(units - 1):
                unit = order[units - 1 - place if is_mirror else place]
                if place and 2 * total + sizes[unit] > 2 * wanted:
                    break
                roles[unit, split] = train
                total += sizes[unit]
