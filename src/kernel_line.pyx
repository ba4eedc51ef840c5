"""Gaussian sums over sorted points on a line, and the estimates that they give."""

from libc.stdint cimport int64_t

from kernel_cells cimport local_fit
from line_sums cimport Kernel, fill_floors, sum_banded


def sum_directly(
    const double[::1] targets, const double[::1] sources, const double[:, ::1] charges, double bandwidth, double unit,
    double[:, ::1] out,
):
    """Sum kernel × ((source − target) / unit)^p × charge. A row of `out` holds all columns for p = 0, then 1, ..."""
    cdef Kernel kernel = Kernel(bandwidth, unit, <int>(out.shape[1] // charges.shape[1]), <int>charges.shape[1])
    with nogil:
        sum_banded(kernel, &targets[0], targets.shape[0], &sources[0], sources.shape[0], &charges[0, 0], &out[0, 0])


def sum_within(
    const int64_t[:, ::1] spans, const double[::1] points, const double[:, ::1] charges, double bandwidth, double unit,
    double[:, ::1] out,
):
    """As `sum_directly`, among the points of each span alone. A span is its first point and their number."""
    cdef Kernel kernel = Kernel(bandwidth, unit, <int>(out.shape[1] // charges.shape[1]), <int>charges.shape[1])
    cdef Py_ssize_t span, first, count
    with nogil:
        for span in range(spans.shape[0]):
            first, count = spans[span, 0], spans[span, 1]
            sum_banded(kernel, &points[first], count, &points[first], count, &charges[first, 0], &out[first, 0])


def weigh_nearby(
    const double[::1] targets, const double[::1] sources, const double[:] weight, double reach, double share,
    double[::1] out,
):
    with nogil:
        fill_floors(targets, sources, weight, reach, share, &out[0])


def estimate(const double[:, ::1] sums, bint is_linear, const double[::1] floors, double[::1] out):
    """Fit each row of sums, and return how many results are NaN."""
    cdef Py_ssize_t i, missing = 0
    with nogil:
        for i in range(out.shape[0]):
            out[i] = local_fit(is_linear, &sums[i, 0], floors[i])
            missing += out[i] != out[i]
    return missing
