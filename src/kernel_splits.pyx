"""From kernel sums to estimates and residuals, for many splits at once.

The sums at one point are those of w, w y, w d, w y d and w d², where d is the distance; a local mean has the first two.
Where rounding could spoil a result, it is NaN. `floors` give the weight below which that is so at each point.

A *mask* is 1 on a split's training units. A pair of complementary splits shares one: the cells at which it equals
`flips_at` belong to the second split, whose sums are those of a last mask, of all rows, less the first split's.
"""

from libc.math cimport NAN, fabs, isnan
from libc.stdint cimport int64_t, uint8_t

from simd cimport vector_exp

cdef enum:
    MOST_SUMS = 5
    NEIGHBOURS = 24

cdef double LOWEST_EXPONENT = -450.0  # so that a kernel value times y is still a normal number


cdef inline double local_fit(bint is_linear, const double* sums, double floor) noexcept nogil:
    cdef double w = sums[0], wy = sums[1]
    if not is_linear:
        return wy / w if w > floor else NAN
    cdef double wd = sums[2], wyd = sums[3], wdd = sums[4], determinant = w * wdd - wd * wd
    return (wdd * wy - wd * wyd) / determinant if (w > floor) & (determinant > floor * (w + wdd)) else NAN


def estimate(const double[:, ::1] sums, bint is_linear, const double[::1] floors, double[::1] out):
    """Fit each row of sums, and return how many results are NaN."""
    cdef Py_ssize_t i, missing = 0
    with nogil:
        for i in range(out.shape[0]):
            out[i] = local_fit(is_linear, &sums[i, 0], floors[i])
            missing += out[i] != out[i]
    return missing


def are_complements(const uint8_t[:, ::1] roles, uint8_t both):
    """Return whether the roles of each unit in splits 2k and 2k + 1 add up to `both`."""
    cdef const uint8_t* flat = &roles[0, 0]
    cdef uint8_t differences = roles.shape[1] % 2
    cdef Py_ssize_t pair
    for pair in range(roles.shape[0] * roles.shape[1] // 2):
        differences |= (flat[2 * pair] + flat[2 * pair + 1]) ^ both
    return differences == 0


def fill_masks(const uint8_t[:, ::1] roles, uint8_t train, bint is_paired, double[:, ::1] masks):
    """Write the mask of each split, or of each pair. Any masks after those pick all rows."""
    cdef Py_ssize_t unit, cell, step = 1 + is_paired, cells = roles.shape[1] // step
    cdef double[2] choices = [0, 1]
    cdef const uint8_t* given
    cdef double* mask
    with nogil:
        for unit in range(roles.shape[0]):
            given, mask = &roles[unit, 0], &masks[unit, 0]
            for cell in range(cells):
                mask[cell] = choices[given[step * cell] == train]
            for cell in range(cells, masks.shape[1]):
                mask[cell] = 1.0


def fill_charges(
    const double[:, ::1] masks, const int64_t[::1] units, const double[:, ::1] charges, double[:, ::1] out
):
    """Write each row's first charge times its unit's masks, and then its second charge times them."""
    cdef Py_ssize_t i, k, count = masks.shape[1]
    cdef const double* mask
    cdef double* row
    cdef double w, wy
    with nogil:
        for i in range(out.shape[0]):
            mask, row, w, wy = &masks[units[i], 0], &out[i, 0], charges[i, 0], charges[i, 1]
            for k in range(count):
                row[k] = w * mask[k]
                row[count + k] = wy * mask[k]


cdef struct Row:
    const double* sums
    const double* mask
    Py_ssize_t stride, cells
    double y, floor, flips_at
    double totals[MOST_SUMS]
    double own[MOST_SUMS]


cdef inline Py_ssize_t row_residuals(bint is_linear, Row row, double* out) noexcept nogil:
    cdef double sums[MOST_SUMS]
    cdef double given, trains, residual
    cdef bint is_flipped
    cdef Py_ssize_t cell, k, missing = 0
    for cell in range(row.cells):
        is_flipped = row.mask[cell] == row.flips_at
        trains = 1 - row.mask[cell] if is_flipped else row.mask[cell]
        for k in range(MOST_SUMS if is_linear else 2):
            given = row.sums[k * row.stride + cell]
            sums[k] = (row.totals[k] - given if is_flipped else given) - trains * row.own[k]
        residual = row.y - local_fit(is_linear, sums, row.floor)
        out[cell] = residual
        missing += residual != residual
    return missing


def find_residuals(
    const double[:, :, :] sums, const double[::1] floors, const double[::1] y, const double[:, ::1] own_sums,
    const int64_t[::1] units, const double[:, ::1] masks, double flips_at, double[:, ::1] out,
):
    """Turn rows × sums × masks, whose last axis is contiguous, into residuals. Return how many are NaN.

    A row that trains is predicted without its `own_sums`.
    """
    cdef Row row
    cdef Py_ssize_t i, k, missing = 0
    row.stride, row.cells, row.flips_at = sums.strides[1] // sizeof(double), out.shape[1], flips_at
    with nogil:
        for i in range(out.shape[0]):
            row.sums, row.mask, row.y, row.floor = &sums[i, 0, 0], &masks[units[i], 0], y[i], floors[i]
            for k in range(min(<Py_ssize_t>MOST_SUMS, sums.shape[1])):
                row.totals[k] = sums[i, k, sums.shape[2] - 1]
                row.own[k] = own_sums[i, k] if k < own_sums.shape[1] else 0.0
            # A constant argument gives each degree a vector loop of its own.
            if sums.shape[1] > 2:
                missing += row_residuals(True, row, &out[i, 0])
            else:
                missing += row_residuals(False, row, &out[i, 0])
    return missing


cdef inline double weigh_neighbours(
    const double* x, const double* weight, Py_ssize_t rows, Py_ssize_t row, Py_ssize_t start, Py_ssize_t count,
    double bandwidth, double* out,
) noexcept nogil:
    """Write the weights of `count` rows from `start`, and return the most that any other row's kernel value can be."""
    cdef double distance, per_bandwidth = 1 / bandwidth, beyond
    cdef Py_ssize_t j
    for j in range(count):
        distance = (x[start + j] - x[row]) * per_bandwidth
        out[j] = vector_exp(max(LOWEST_EXPONENT, -0.5 * distance * distance))
    beyond = max(out[0] if start > 0 else 0.0, out[count - 1] if start + count < rows else 0.0)
    for j in range(count):
        out[j] *= weight[start + j]
    out[row - start] = 0.0
    return max(beyond, vector_exp(LOWEST_EXPONENT))


def mend_from_neighbours(
    Py_ssize_t first, const double[::1] x, const double[::1] y, const double[::1] weight, double total_weight,
    double bandwidth, const int64_t[::1] units, const double[:, ::1] masks, double flips_at, double[:, ::1] out,
):
    """On a line, redo each NaN among a local mean's residuals from a few rows on each side, with no subtraction.

    Where rows are sparse, that is all that counts. Return how many are still NaN.
    """
    cdef double shares[NEIGHBOURS]
    cdef double least_sum = 0.0, other, share, w, wy
    cdef Py_ssize_t i, j, cell, row, start = 0, ready = -1, missing = 0, count = min(<Py_ssize_t>NEIGHBOURS, x.shape[0])
    with nogil:
        for i in range(out.shape[0]):
            row = first + i
            for cell in range(out.shape[1]):
                if not isnan(out[i, cell]):
                    continue
                if ready != row:
                    ready, start = row, max(0, min(row - count // 2, x.shape[0] - count))
                    least_sum = weigh_neighbours(&x[0], &weight[0], x.shape[0], row, start, count, bandwidth, shares)
                    least_sum *= 1e11 * total_weight
                other, w, wy = masks[units[row], cell] == flips_at, 0.0, 0.0
                for j in range(count):
                    share = shares[j] * fabs(masks[units[start + j], cell] - other)
                    w += share
                    wy += share * y[start + j]
                out[i, cell] = y[row] - wy / w if w > least_sum else NAN
                missing += not w > least_sum
    return missing


def add_squares(
    const double[:, ::1] residuals, const double[::1] weight, const int64_t[::1] units, const double[:, ::1] masks,
    double[:, ::1] out,
):
    """Add each weighted square to out[0] where its mask is 0, and to out[1] where it is 1."""
    cdef Py_ssize_t i, cell
    cdef const double* mask
    cdef const double* row
    cdef double* at_zero = &out[0, 0]
    cdef double* at_one = &out[1, 0]
    cdef double w, square
    with nogil:
        for i in range(residuals.shape[0]):
            mask, row, w = &masks[units[i], 0], &residuals[i, 0], weight[i]
            for cell in range(residuals.shape[1]):
                square = w * row[cell] * row[cell]
                at_zero[cell] += square if mask[cell] == 0 else 0.0
                at_one[cell] += square if mask[cell] == 1 else 0.0


def unfold(
    const double[:, ::1] residuals, const int64_t[::1] rows, const int64_t[::1] units, const double[:, ::1] masks,
    double flips_at, double[:, ::1] out,
):
    """Copy each residual to its row and its split, which is one of a pair if `out` is twice as wide."""
    cdef Py_ssize_t i, cell, step = out.shape[1] // residuals.shape[1]
    cdef const double* mask
    cdef double* row
    with nogil:
        for i in range(residuals.shape[0]):
            mask, row = &masks[units[i], 0], &out[rows[i], 0]
            for cell in range(residuals.shape[1]):
                row[step * cell + (mask[cell] == flips_at)] = residuals[i, cell]
