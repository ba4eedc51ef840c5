# Branch-free scalar functions that the C compiler inlines into vector loops.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

cdef enum:
    # Sums are kept in this many separate lanes: without -ffast-math the compiler may not reorder one sum.
    LANES = 16
    QUARTER = LANES // 4
    LOWEST_EXP2 = -600  # `rough_exp2` raises exponents to this, so that a result times y is still a normal number


cdef inline uint64_t to_bits(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline double only_if(bint condition, double value) noexcept nogil:
    """0 otherwise, even for NaN. A conditional would branch, and mispredict, past the last whole vector."""
    return from_bits(to_bits(value) & -<uint64_t>condition)


cdef inline double vector_exp(double x) noexcept nogil:
    """exp(x) to about 1 ulp, with x clamped to [-700, 700] so that the result is a normal number."""
    x = -700.0 if x < -700.0 else x
    x = 700.0 if x > 700.0 else x
    # Adding 1.5 * 2^52 rounds x / log(2) to an integer and leaves it in the low bits.
    cdef double shifted = x * 1.4426950408889634 + 6755399441055744.0
    cdef double k = shifted - 6755399441055744.0
    cdef double r = x - k * 6.93147180369123816490e-01 - k * 1.90821492927058770002e-10
    cdef double series = 1.0 / 6227020800.0
    series = series * r + 1.0 / 479001600.0
    series = series * r + 1.0 / 39916800.0
    series = series * r + 1.0 / 3628800.0
    series = series * r + 1.0 / 362880.0
    series = series * r + 1.0 / 40320.0
    series = series * r + 1.0 / 5040.0
    series = series * r + 1.0 / 720.0
    series = series * r + 1.0 / 120.0
    series = series * r + 1.0 / 24.0
    series = series * r + 1.0 / 6.0
    series = series * r + 0.5
    series = series * r + 1.0
    series = series * r + 1.0
    return from_bits(to_bits(series) + (to_bits(shifted) << 52))


cdef inline double rough_exp2(double x) noexcept nogil:
    """2^x to 1e-12, by a Chebyshev interpolant: two thirds of the work of `vector_exp`."""
    x = x if x > LOWEST_EXP2 else <double>LOWEST_EXP2
    cdef double shifted = x + 6755399441055744.0
    cdef double r = x - (shifted - 6755399441055744.0)
    cdef double series = 1.325497460306718e-06
    series = series * r + 1.531007807039615e-05
    series = series * r + 0.00015403457039410448
    series = series * r + 0.0013333450573018062
    series = series * r + 0.009618129157656703
    series = series * r + 0.055504109412010456
    series = series * r + 0.24022650695821055
    series = series * r + 0.6931471805459343
    series = series * r + 0.9999999999999997
    return from_bits(to_bits(series) + (to_bits(shifted) << 52))


cdef inline double vector_log(double x) noexcept nogil:
    """log(x) to a few ulp for a positive normal x. Infinity and NaN give NaN."""
    # Split x into 2^k * m with m in [sqrt(1/2), sqrt(2)), then sum the series of 2 atanh((m - 1) / (m + 1)).
    cdef uint64_t exponent = (to_bits(x) + 0x00095F619980C433ULL) >> 52
    cdef double m = from_bits(to_bits(x) - ((exponent - 1023) << 52))
    cdef double k = from_bits(exponent | 0x4330000000000000ULL) - 4503599627371519.0
    cdef double s = (m - 1.0) / (m + 1.0)
    cdef double square = s * s
    cdef double series = 2.0 / 19.0
    series = series * square + 2.0 / 17.0
    series = series * square + 2.0 / 15.0
    series = series * square + 2.0 / 13.0
    series = series * square + 2.0 / 11.0
    series = series * square + 2.0 / 9.0
    series = series * square + 2.0 / 7.0
    series = series * square + 2.0 / 5.0
    series = series * square + 2.0 / 3.0
    series = series * square + 2.0
    return k * 0.6931471805599453 + s * series + (x - x)


cdef inline Py_ssize_t count_missing(const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, missing = 0
    for i in range(count):
        missing += values[i] != values[i]
    return missing


cdef inline double lane_total(const double* lanes) noexcept nogil:
    """By halves, so that the additions do not each wait for the last."""
    cdef double quarters[QUARTER]
    cdef Py_ssize_t i
    for i in range(QUARTER):
        quarters[i] = (lanes[i] + lanes[i + 2 * QUARTER]) + (lanes[i + QUARTER] + lanes[i + 3 * QUARTER])
    return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])


cdef inline double total(const double* values, Py_ssize_t count) noexcept nogil:
    cdef double lanes[LANES]
    cdef double tail = 0.0
    cdef Py_ssize_t i, lane, runs = count // LANES
    for lane in range(LANES):
        lanes[lane] = 0.0
    for i in range(runs):
        for lane in range(LANES):
            lanes[lane] += values[i * LANES + lane]
    for i in range(runs * LANES, count):
        tail += values[i]
    return lane_total(lanes) + tail


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef double lanes[LANES]
    cdef double tail = 0.0
    cdef Py_ssize_t i, lane, runs = count // LANES
    for lane in range(LANES):
        lanes[lane] = 0.0
    for i in range(runs):
        for lane in range(LANES):
            lanes[lane] += a[i * LANES + lane] * b[i * LANES + lane]
    for i in range(runs * LANES, count):
        tail += a[i] * b[i]
    return lane_total(lanes) + tail


cdef inline void add_multiple(double* target, double factor, const double* source, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        target[i] += factor * source[i]
