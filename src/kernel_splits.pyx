"""From kernel sums to estimates and residuals, for many splits at once.

The sums at one point are those of w, w y, w d, w y d and w d², where d is the distance; a local mean has the first two.
Where rounding could spoil a result, it is NaN. `floors` give the weight below which that is so at each point.
"""

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t


cdef struct Ratio:
    double above, below
    bint is_sound


cdef inline Ratio local_fit(
    bint is_linear, const double* sums, Py_ssize_t stride, double sign, const double* base, const double* own,
    double has_own, double floor,
) noexcept nogil:
    """Fit the sums base + sign × sums − has_own × own."""
    cdef double w = base[0] + sign * sums[0] - has_own * own[0]
    cdef double wy = base[1] + sign * sums[stride] - has_own * own[1]
    if not is_linear:
        return Ratio(wy, w, w > floor)
    cdef double wd = base[2] + sign * sums[2 * stride] - has_own * own[2]
    cdef double wyd = base[3] + sign * sums[3 * stride] - has_own * own[3]
    cdef double wdd = base[4] + sign * sums[4 * stride] - has_own * own[4]
    cdef double determinant = w * wdd - wd * wd
    return Ratio(wdd * wy - wd * wyd, determinant, (w > floor) & (determinant > floor * (w + wdd)))


def estimate(const double[:, ::1] sums, bint is_linear, const double[::1] floors, double[::1] out):
    """Fit each row of sums, and return how many results are NaN."""
    cdef double[5] zeros = [0, 0, 0, 0, 0]
    cdef Ratio fit
    cdef Py_ssize_t i, missing = 0
    with nogil:
        for i in range(out.shape[0]):
            fit = local_fit(is_linear, &sums[i, 0], 1, 1.0, zeros, zeros, 0.0, floors[i])
            out[i] = fit.above / fit.below if fit.is_sound else NAN
            missing += not fit.is_sound
    return missing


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
    Py_ssize_t stride, masks
    double y, floor
    double skipped  # the mask of cells that no one reads, and that are set to 0


cdef inline Py_ssize_t single_residuals(bint is_linear, Row row, const double* own, double* out) noexcept nogil:
    cdef double[5] zeros = [0, 0, 0, 0, 0]
    cdef double residual
    cdef Ratio fit
    cdef Py_ssize_t k, missing = 0
    for k in range(row.masks):
        fit = local_fit(is_linear, row.sums + k, row.stride, 1.0, zeros, own, row.mask[k], row.floor)
        residual = row.y - fit.above / fit.below if fit.is_sound else NAN
        residual = 0.0 if row.mask[k] == row.skipped else residual
        out[k] = residual
        missing += residual != residual
    return missing


cdef inline Py_ssize_t paired_residuals(bint is_linear, Row row, const double* own, double* out) noexcept nogil:
    """The last mask picks all rows, so the sums of a complement are differences. One division serves both splits."""
    cdef double[5] zeros = [0, 0, 0, 0, 0]
    cdef double[5] totals = [0, 0, 0, 0, 0]
    cdef double mask, below, other_below, inverse, residual, other_residual
    cdef Ratio fit, other
    cdef Py_ssize_t k, missing = 0
    for k in range(5 if is_linear else 2):
        totals[k] = row.sums[k * row.stride + row.masks - 1]
    for k in range(row.masks - 1):
        mask = row.mask[k]
        fit = local_fit(is_linear, row.sums + k, row.stride, 1.0, zeros, own, mask, row.floor)
        other = local_fit(is_linear, row.sums + k, row.stride, -1.0, totals, own, 1 - mask, row.floor)
        below, other_below = fit.below if fit.is_sound else 1.0, other.below if other.is_sound else 1.0
        inverse = 1 / (below * other_below)
        residual = row.y - fit.above * (other_below * inverse) if fit.is_sound else NAN
        other_residual = row.y - other.above * (below * inverse) if other.is_sound else NAN
        residual = 0.0 if mask == row.skipped else residual
        other_residual = 0.0 if 1 - mask == row.skipped else other_residual
        out[2 * k], out[2 * k + 1] = residual, other_residual
        missing += (residual != residual) + (other_residual != other_residual)
    return missing


def find_residuals(
    const double[:, :, :] sums, const double[::1] floors, const double[::1] y, const double[:, ::1] own_sums,
    const int64_t[::1] units, const double[:, ::1] masks, bint is_paired, bint needs_own, double[:, ::1] out,
):
    """Turn rows × sums × masks into rows × splits, and return how many are NaN. The last axis must be contiguous.

    A row that trains is predicted without its `own_sums`.
    """
    cdef bint is_linear = sums.shape[1] > 2
    cdef Row row = Row(NULL, NULL, sums.strides[1] // sizeof(double), masks.shape[1], 0, 0, -1 if needs_own else 1)
    cdef double[5] own = [0, 0, 0, 0, 0]
    cdef Py_ssize_t i, k, missing = 0
    with nogil:
        for i in range(out.shape[0]):
            row.sums, row.mask, row.y, row.floor = &sums[i, 0, 0], &masks[units[i], 0], y[i], floors[i]
            for k in range(min(5, own_sums.shape[1])):
                own[k] = own_sums[i, k]
            # Constant arguments give each case a vector loop of its own.
            if is_paired and is_linear:
                missing += paired_residuals(True, row, own, &out[i, 0])
            elif is_paired:
                missing += paired_residuals(False, row, own, &out[i, 0])
            elif is_linear:
                missing += single_residuals(True, row, own, &out[i, 0])
            else:
                missing += single_residuals(False, row, own, &out[i, 0])
    return missing


def add_squares(
    const double[:, ::1] residuals, const double[::1] weight, const int64_t[::1] units, const uint8_t[:, ::1] is_in,
    double[::1] out,
):
    """Add each weighted square to its split's total, if its unit `is_in`."""
    cdef Py_ssize_t i, split
    cdef const uint8_t* flags
    cdef const double* row
    cdef double* totals = &out[0]
    cdef double w, square
    with nogil:
        for i in range(residuals.shape[0]):
            flags, row, w = &is_in[units[i], 0], &residuals[i, 0], weight[i]
            for split in range(residuals.shape[1]):
                square = w * row[split] * row[split]
                totals[split] += square if flags[split] else 0.0
