# A cubic smoothing spline is the mean of an integrated random walk that is seen with noise at the knots, so filters
# along the knots solve it. Unlike the usual banded equations they never divide by a gap between inner knots, and they
# build every variance from positive terms, so they stay accurate however close the knots and however large the penalty.

from simd cimport LANES


cdef struct Evidence:
    # What the knots on one side say of (value, slope): the precision [[value, -cross], [-cross, slope]], its
    # determinant, and the mean times each of those two. All zeros says nothing.
    double value, cross, slope, determinant
    double pull_value, pull_slope
    double scaled_value, scaled_slope


cdef struct Knot:
    double x, value, slope, quadratic, cubic  # Python reads these
    double last_x, y, weight  # of the knot's rows. Its x and y are their weighted means.
    double residual, slack  # y - value, and 1 - leverage
    Evidence earlier  # from the side that reached this knot first


cdef struct Spline:
    Knot* knots
    Py_ssize_t count, rows
    double scale  # takes x's range to 1. Penalties are on that scale.
    double y_origin, total_weight
    double fixed_squares, fixed_spare  # the scatter of rows about their knots, and its degrees of freedom


cdef inline void observe(Evidence* e, double weight, double y) noexcept nogil:
    e.scaled_value += weight * y * e.slope
    e.scaled_slope += weight * (y * e.cross + e.pull_slope)
    e.pull_value += weight * y
    e.determinant += weight * e.slope
    e.value += weight


cdef inline void advance(Evidence* e, double gap, double freedom) noexcept nogil:
    """Carry the evidence over a gap, in which the slope's variance grows by `freedom`, 1 / penalty, per unit."""
    cdef double q1 = freedom * gap, q2 = q1 * gap * 0.5, q3 = q2 * gap * (2.0 / 3.0)
    cdef double kept = 1 / (1 + q3 * e.value + 2 * q2 * e.cross + q1 * e.slope + 0.25 * q1 * q3 * e.determinant)
    cdef double ahead = e.scaled_value + gap * e.scaled_slope
    e.slope = kept * (e.slope + gap * (2 * e.cross + gap * e.value) + q3 * e.determinant)
    e.cross = kept * (e.cross + gap * e.value + q2 * e.determinant)
    e.value = kept * (e.value + q1 * e.determinant)
    e.determinant *= kept
    e.pull_slope = kept * (e.pull_slope - gap * e.pull_value - q2 * ahead + q3 * e.scaled_slope)
    e.pull_value = kept * (e.pull_value + q1 * ahead - q2 * e.scaled_slope)
    e.scaled_value = kept * ahead
    e.scaled_slope *= kept


cdef inline double settle(Knot* knot, const Evidence* left, const Evidence* right, double scale) noexcept nogil:
    """Join a knot's y with both sides, and return its slack. The right is mirrored, so its slopes change sign."""
    cdef double determinant = (
        left.determinant + right.determinant
        + left.value * right.slope + right.value * left.slope + 2 * left.cross * right.cross
    )
    cdef double value = (
        left.scaled_value + left.slope * right.pull_value - left.cross * right.pull_slope
        + right.scaled_value + right.slope * left.pull_value - right.cross * left.pull_slope
    )
    cdef double slope = (
        left.scaled_slope + left.cross * right.pull_value - left.value * right.pull_slope
        - right.scaled_slope - right.cross * left.pull_value + right.value * left.pull_slope
        + knot.weight * (knot.y * (left.cross - right.cross) + left.pull_slope - right.pull_slope)
    )
    cdef double inverse = 1 / (determinant + knot.weight * (left.slope + right.slope))
    knot.slack = determinant * inverse
    knot.residual = (knot.y * determinant - value) * inverse
    knot.value = knot.y - knot.residual
    knot.slope = slope * inverse * scale
    return knot.slack


cdef inline double smooth(Spline* spline, double penalty) noexcept nogil:
    """Fill in the fit at each knot, and return the residual degrees of freedom."""
    cdef Knot* knots = spline.knots
    cdef Py_ssize_t k, mirror, last = spline.count - 1
    cdef double freedom = 1 / penalty, spare = spline.rows - spline.count
    cdef Evidence left = Evidence(0, 0, 0, 0, 0, 0, 0, 0), right = left
    if last == 0:
        knots.value = knots.y
        knots.slope = knots.slack = knots.residual = 0
        return spare
    # Each side waits on its own divisions, so the two go together. Once they have crossed, knots can be settled.
    for k in range(last + 1):
        mirror = last - k
        if k < mirror:
            knots[k].earlier, knots[mirror].earlier = left, right
        elif k == mirror:
            spare += settle(knots + k, &left, &right, spline.scale)
        else:
            spare += settle(knots + k, &left, &knots[k].earlier, spline.scale)
            spare += settle(knots + mirror, &knots[mirror].earlier, &right, spline.scale)
        if mirror:
            observe(&left, knots[k].weight, knots[k].y)
            observe(&right, knots[mirror].weight, knots[mirror].y)
            advance(&left, (knots[k + 1].x - knots[k].x) * spline.scale, freedom)
            advance(&right, (knots[mirror].x - knots[mirror - 1].x) * spline.scale, freedom)
    return spare


cdef struct Moments:
    # For each lane's penalty: the mean of (value, slope) given the knots so far, their covariance and its determinant.
    double value[LANES]
    double slope[LANES]
    double value_variance[LANES]
    double covariance[LANES]
    double slope_variance[LANES]
    double determinant[LANES]


cdef inline void start_moments(const Spline* spline, const double* penalty, Moments* m, Moments* d) noexcept nogil:
    """The first two knots fix a line. `d` holds the derivatives of `m` by the log penalty."""
    cdef const Knot* knots = spline.knots
    cdef double gap = (knots[1].x - knots[0].x) * spline.scale, per_gap = 1 / gap
    cdef double first, second, first_share = per_gap * per_gap / knots[0].weight, second_share = 1 / knots[1].weight
    cdef Py_ssize_t j
    for j in range(LANES):
        first, second = penalty[j] * first_share, penalty[j] * second_share
        m.value[j] = knots[1].y
        m.slope[j] = (knots[1].y - knots[0].y) * per_gap
        d.value[j] = d.slope[j] = 0
        m.value_variance[j] = d.value_variance[j] = second
        m.covariance[j] = d.covariance[j] = second * per_gap
        d.slope_variance[j] = first + second * per_gap * per_gap
        m.slope_variance[j] = d.slope_variance[j] + gap / 3
        m.determinant[j] = second * (first + gap / 3)
        d.determinant[j] = second * (2 * first + gap / 3)


cdef inline void drift(Moments* m, Py_ssize_t j, double gap, bint has_noise) noexcept nogil:
    """Carry one lane over a gap. The walk's own noise is free of the penalty, so derivatives get none."""
    cdef double square = gap * gap, third = square * gap * (1.0 / 3.0)
    cdef double covariance = m.covariance[j] + gap * m.slope_variance[j]
    m.value[j] += gap * m.slope[j]
    m.determinant[j] += gap * m.value_variance[j] + square * m.covariance[j] + third * m.slope_variance[j]
    m.value_variance[j] += gap * (m.covariance[j] + covariance)
    m.covariance[j] = covariance
    if has_noise:
        m.determinant[j] += 0.25 * gap * third
        m.value_variance[j] += third
        m.covariance[j] += 0.5 * square
        m.slope_variance[j] += gap


cdef inline void sweep(const Spline* spline, const double* penalty, double* slack, double* squares) noexcept nogil:
    """For a penalty in each lane, find the knots' total slack and their weighted sum of squared residuals.

    Those are the derivatives, by the log penalty, of the two terms of the walk's log-likelihood. So one pass of a
    Kalman filter that carries its own derivatives gives both, and stores nothing. It needs two knots.
    """
    cdef Moments m, d
    cdef double slack_sum[LANES]
    cdef double square_sum[LANES]
    cdef double gap, y, per_weight, noise, precision, kept, growth, error, pull, change, slope_variance
    cdef Py_ssize_t k, j
    start_moments(spline, penalty, &m, &d)
    for j in range(LANES):
        slack_sum[j] = square_sum[j] = 0
    for k in range(2, spline.count):
        gap = (spline.knots[k].x - spline.knots[k - 1].x) * spline.scale
        y, per_weight = spline.knots[k].y, 1 / spline.knots[k].weight
        for j in range(LANES):
            drift(&m, j, gap, True)
            drift(&d, j, gap, False)
            noise = penalty[j] * per_weight
            precision = 1 / (m.value_variance[j] + noise)
            kept = noise * precision
            growth = (d.value_variance[j] + noise) * precision  # of the log variance of the error
            error = y - m.value[j]
            pull = error * precision
            change = d.value[j] + error * growth
            slack_sum[j] += growth
            square_sum[j] += pull * (d.value[j] + change)

            m.value[j] = y - kept * error
            d.value[j] = kept * (change - error)
            m.slope[j] += m.covariance[j] * pull
            d.slope[j] = d.slope[j] + d.covariance[j] * pull - m.covariance[j] * precision * change

            slope_variance = (m.determinant[j] + noise * m.slope_variance[j]) * precision
            d.slope_variance[j] = (
                (d.determinant[j] + noise * (m.slope_variance[j] + d.slope_variance[j])) * precision
                - growth * slope_variance
            )
            m.slope_variance[j] = slope_variance
            shrink(m.value_variance + j, d.value_variance + j, kept, 1 - growth)
            shrink(m.covariance + j, d.covariance + j, kept, 1 - growth)
            shrink(m.determinant + j, d.determinant + j, kept, 1 - growth)
    for j in range(LANES):
        slack[j] = slack_sum[j]
        squares[j] = square_sum[j] * penalty[j]


cdef inline void shrink(double* moment, double* derivative, double factor, double log_derivative) noexcept nogil:
    derivative[0] = factor * (derivative[0] + log_derivative * moment[0])
    moment[0] *= factor
