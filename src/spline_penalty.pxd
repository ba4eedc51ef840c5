# Chooses a smoothing spline's penalty. Log penalties are of the penalty over the total weight.

from libc.math cimport INFINITY, exp, log

from simd cimport LANES, vector_exp
from spline_filter cimport Spline, sweep

cdef enum:
    MOST_STEPS = 6 * LANES  # enough to resolve any gap between knots
    # The steps around a dip that locate its bottom. GCV bends sharply on the smoother side, so that has fewer.
    SMOOTHER_STEPS = 2
    ROUGHER_STEPS = 4


cdef inline void sweep_grid(
    const Spline* spline, double top, double step, double* slack, double* squares
) noexcept nogil:
    cdef double penalty[LANES]
    cdef int j
    for j in range(LANES):
        penalty[j] = spline.total_weight * vector_exp(top - j * step)
    sweep(spline, penalty, slack, squares)


cdef inline double penalty_by_gcv(const Spline* spline) noexcept nogil:
    """Scan from a straight line towards interpolation for the best dip of GCV, and interpolate its bottom."""
    cdef double spare[MOST_STEPS]
    cdef double gcv[MOST_STEPS]
    cdef double top = -3, step = 1.25, least = INFINITY
    cdef int j, count = 0
    while count < MOST_STEPS:
        sweep_grid(spline, top - count * step, step, spare + count, gcv + count)
        for j in range(count, count + LANES):
            spare[j] += spline.fixed_spare
            # The tilt, which is far above rounding error, gives a tie to the smoother fit.
            gcv[j] = (gcv[j] + spline.fixed_squares) / (spare[j] * spare[j]) * (1 + 1e-9 * j)
            least = min(least, gcv[j])
        count += LANES
        j = count - 1
        if spare[j] - spline.fixed_spare < 0.7 * spline.count and not gcv[j] == least < 0.999 * gcv[j - 1]:
            break
    while count > 1 and spare[count - 1] < 0.01:
        count -= 1
    j = best_dip(gcv, spare, count, spline.count + spline.fixed_spare)
    return spline.total_weight * exp(top - step * bottom(gcv, count, j))


cdef inline int best_dip(const double* gcv, const double* spare, int count, double rows) noexcept nogil:
    """Near interpolation, GCV rests on a few residuals and often dips by chance. So such a dip must be far deeper."""
    cdef double least = INFINITY, odds, merit
    cdef int j, best = 0
    for j in range(count):
        if gcv[j] <= gcv[max(j - 1, 0)] and gcv[j] <= gcv[min(j + 1, count - 1)]:
            odds = (rows - spare[j]) / (1 + spare[j])
            merit = gcv[j] * (1 + odds * odds * odds)
            if merit < least:
                best, least = j, merit
    return best


cdef inline double bottom(const double* gcv, int count, int dip) noexcept nogil:
    """Return where a polynomial through the log GCV around a dip is least, by Newton's method."""
    cdef int i, j, before = min(<int>SMOOTHER_STEPS, dip), degree = before + min(<int>ROUGHER_STEPS, count - 1 - dip)
    cdef double differences[SMOOTHER_STEPS + ROUGHER_STEPS + 1]
    cdef double value, slope, curvature, place = before
    if not (0 < dip < count - 1 and gcv[dip] > 0):
        return dip
    for j in range(degree + 1):
        differences[j] = log(gcv[dip - before + j] / gcv[dip])
    for i in range(1, degree + 1):
        for j in range(degree, i - 1, -1):
            differences[j] = (differences[j] - differences[j - 1]) * (1.0 / i)
    for _ in range(3):
        value = slope = curvature = 0
        for j in range(degree, -1, -1):
            curvature = curvature * (place - j) + 2 * slope
            slope = slope * (place - j) + value
            value = value * (place - j) + differences[j]
        if curvature > 0:
            place = min(max(place - slope / curvature, before - 1), before + 1)
    return dip - before + place


cdef inline double penalty_for_df(const Spline* spline, double df) noexcept nogil:
    """Narrow a bracket of the log penalty to one step of a grid, again and again, and then interpolate."""
    cdef double slack[LANES]
    cdef double squares[LANES]
    cdef double wanted = max(spline.count - df, 1e-10), top = 30, step = 140, share
    cdef int j = 0
    for _ in range(6):
        step /= LANES - 1
        sweep_grid(spline, top, step, slack, squares)
        j = 0
        while j < LANES - 2 and slack[j + 1] > wanted:
            j += 1
        top -= j * step
    share = (slack[j] - wanted) / (slack[j] - slack[j + 1]) if slack[j] > slack[j + 1] else 0
    return spline.total_weight * exp(top - step * min(max(share, 0), 1))
