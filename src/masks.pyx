"""Splits as masks of 0 and 1, which BLAS can multiply. Roles are units × splits."""

from libc.stdint cimport int64_t, uint8_t

from matrices cimport Operand, multiply

import numpy as np

cdef enum:
    TILE = 64  # units at a time, so that their masks stay in cache


def add_totals(
    const double[:, ::1] values, bint turn, const uint8_t[:, ::1] roles, uint8_t wanted, double[:, ::1] out
):
    """Add each quantity's sum over the units that have a `wanted` role to quantities × splits.

    `values` is quantities × units, or its transpose if `turn`.
    """
    cdef Py_ssize_t first = 0, count, i, splits = roles.shape[1]
    cdef double[::1] room = np.empty(min(<Py_ssize_t>TILE, roles.shape[0]) * splits)
    cdef double* mask = &room[0]
    cdef const uint8_t* given
    cdef Operand left = Operand(NULL, <int>values.shape[1], turn), right = Operand(mask, <int>splits, False)
    with nogil:
        while first < roles.shape[0]:
            count, given = min(<Py_ssize_t>TILE, roles.shape[0] - first), &roles[first, 0]
            for i in range(count * splits):
                mask[i] = <int>(given[i] & wanted != 0)
            left.values = &values[first, 0] if turn else &values[0, first]
            multiply(<int>out.shape[0], <int>count, <int>splits, left, right, 1.0, &out[0, 0], <int>splits)
            first += count


def are_complements(const uint8_t[:, ::1] roles, uint8_t both):
    """Return whether the roles of each unit in splits 2k and 2k + 1 add up to `both`."""
    cdef const uint8_t* flat = &roles[0, 0]
    cdef uint8_t differences = roles.shape[1] % 2
    cdef Py_ssize_t pair
    for pair in range(roles.shape[0] * roles.shape[1] // 2):
        differences |= (flat[2 * pair] + flat[2 * pair + 1]) ^ both
    return differences == 0


def find_spares(const uint8_t[:, ::1] roles, uint8_t both, uint8_t neither, int64_t[::1] out):
    """Return whether each pair's roles add up to `both` but for one unit's, at `neither`. Write those units."""
    cdef Py_ssize_t unit, pair, found = 0
    cdef int total
    out[:] = -1
    for unit in range(roles.shape[0]):
        for pair in range(out.shape[0]):
            total = roles[unit, 2 * pair] + roles[unit, 2 * pair + 1]
            if total == both:
                continue
            if total != neither or out[pair] >= 0:
                return False
            out[pair] = unit
            found += 1
    return 2 * found == roles.shape[1]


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


def find_units(const uint8_t[:, :, ::1] bits, Py_ssize_t most, int64_t[::1] units):
    """Give one number to the rows that have the same role in every split, unless that takes over `most` numbers.

    `bits` is splits × 2 × packed rows, and `units` starts as zeros. Return whether they were few enough.
    """
    cdef int64_t[::1] parts = np.empty(4 * most, dtype=np.int64)  # the new number of each old one, by role
    cdef Py_ssize_t split, row, key, count = 0
    cdef int shift, role
    with nogil:
        for split in range(bits.shape[0]):
            parts[:] = -1
            count = 0
            for row in range(units.shape[0]):
                shift = 7 - (row & 7)
                role = (bits[split, 0, row >> 3] >> shift & 1) + 2 * (bits[split, 1, row >> 3] >> shift & 1)
                key = 4 * units[row] + role
                if parts[key] < 0:
                    parts[key], count = count, count + 1
                units[row] = parts[key]
            if count > most:
                break
    return count <= most


def list_cells(
    const uint8_t[:, :] roles, uint8_t wanted, const int64_t[::1] rows, const int64_t[::1] units, int64_t[:, ::1] out
):
    """Write the row and the split of each cell with a `wanted` role, split by split, and return their number.

    `units` holds the unit of each of the `rows`.
    """
    cdef Py_ssize_t split, i, count = 0
    with nogil:
        for split in range(roles.shape[1]):
            for i in range(rows.shape[0]):
                out[0, count], out[1, count] = rows[i], split
                count += roles[units[i], split] & wanted != 0
    return count
