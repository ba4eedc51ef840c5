"""One logistic layer and a linear output.

The parameters are each unit's slopes and offset, unit by unit, then the units' output weights, then the intercept.
"""

from simd cimport dot, vector_exp


def linearise(const double[::1] parameters, const double[:, :] inputs, const double[::1] y,
              const double[::1] root_weight, double[:, ::1] out):
    """Fill `out`, (parameters + 1) × rows, with the fit's derivatives and then the residuals, all weighted.

    `inputs` is features × rows, and each of its rows is contiguous. Returns the sum of squared residuals.
    """
    cdef Py_ssize_t features = inputs.shape[0], rows = inputs.shape[1], count = parameters.shape[0]
    cdef Py_ssize_t hidden = (count - 1) // (features + 2), first_output = hidden * (features + 1), unit, j, i
    cdef const double* root = &root_weight[0]
    cdef const double* feature
    cdef double* residual = &out[count, 0]
    cdef double* activation
    cdef double* slope
    cdef double* target
    cdef double factor, level
    with nogil:
        factor = parameters[count - 1]
        for i in range(rows):
            out[count - 1, i] = root[i]
            residual[i] = (y[i] - factor) * root[i]
        for unit in range(hidden):
            activation, slope = &out[first_output + unit, 0], &out[unit * (features + 1) + features, 0]
            factor = parameters[unit * (features + 1) + features]
            for i in range(rows):
                activation[i] = factor
            for j in range(features):
                feature, factor = &inputs[j, 0], parameters[unit * (features + 1) + j]
                for i in range(rows):
                    activation[i] += factor * feature[i]
            factor = parameters[first_output + unit]
            for i in range(rows):
                level = 1.0 / (1.0 + vector_exp(-activation[i]))
                level = level if level > 1e-50 else 0.0  # products of smaller ones are subnormal, and slow
                activation[i] = level * root[i]
                slope[i] = factor * activation[i] * (1.0 - level)
                residual[i] -= factor * activation[i]
            for j in range(features):
                feature, target = &inputs[j, 0], &out[unit * (features + 1) + j, 0]
                for i in range(rows):
                    target[i] = slope[i] * feature[i]
        factor = dot(residual, residual, rows)
    return factor
