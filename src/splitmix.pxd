# SplitMix64: the state rises by GOLDEN, and `mix` turns it into random bits.

from libc.stdint cimport uint64_t

cdef extern from *:
    const uint64_t GOLDEN "UINT64_C(0x9E3779B97F4A7C15)"


cdef inline uint64_t scramble(uint64_t z) noexcept nogil:
    """Its high bits are random already."""
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    return (z ^ (z >> 27)) * 0x94D049BB133111EBULL


cdef inline uint64_t mix(uint64_t z) noexcept nogil:
    z = scramble(z)
    return z ^ (z >> 31)
