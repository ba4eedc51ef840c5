"""One logistic layer and a linear output, and Levenberg-Marquardt steps on its penalised sum of squares.

The parameters are each unit's slopes and offset, unit by unit, then the units' output weights, then the intercept.
"""

cimport cython
from libc.string cimport memcpy, memset
from scipy.linalg.cython_lapack cimport dposv

from matrices cimport Operand, add_gram
from simd cimport add_multiple, dot, vector_exp

import numpy as np

cdef enum:
    TILE = 128  # rows at a time, so that their derivatives stay in the first-level cache

cdef double WORK_PER_PAUSE = 2e8  # in multiplications


@cython.final
cdef class Loss:
    """The weighted sum of squared residuals, plus `decay` times that of all parameters but the intercept.

    `inputs` is features × rows. `pause` is called now and then, which gives Ctrl-C its turn. One thread may use this.
    """

    cdef const double[:, ::1] inputs
    cdef const double[::1] y, root_weight
    cdef double[:, ::1] tile  # the fit's derivatives and then the residuals, all weighted
    cdef object pause
    cdef Py_ssize_t hidden, size
    cdef double decay, work

    def __init__(self, inputs, y, root_weight, Py_ssize_t hidden, double decay, pause):
        self.inputs, self.y, self.root_weight = inputs, y, root_weight
        self.hidden, self.decay, self.pause = hidden, decay, pause
        self.size = hidden * (self.inputs.shape[0] + 2) + 1
        self.tile = np.empty((self.size + 1, TILE))

    def with_slope(self, const double[::1] parameters):
        """Return half the loss, and its gradient."""
        cdef double[::1] products = np.zeros(self.size + 1)
        with nogil:
            self.sum_products(&parameters[0], &products[0], NULL)
        return products[self.size] / 2, -np.asarray(products[:self.size])

    def descend(self, double[::1] parameters, Py_ssize_t steps, double slight_gain, Py_ssize_t patience):
        """Move the parameters in place, and return the loss there.

        It stops early once `patience` steps in a row have each gained less than `slight_gain` noise variances.
        """
        cdef Py_ssize_t size = self.size, cells = (size + 1) * (size + 1), slight_gains = 0, _step, j
        cdef double[:, ::1] room = np.empty((5, cells))
        cdef double* gram = &room[0, 0]
        cdef double* trial_gram = &room[1, 0]
        cdef double* step = &room[2, 0]
        cdef double* trial = &room[3, 0]
        cdef double gain, share, damping = 1e-3 * self.y.shape[0]
        with nogil:
            self.find_gram(&parameters[0], gram)
            for _step in range(steps):
                gain = 0
                if solve_damped(gram, size, damping, &room[4, 0], step):
                    for j in range(size):
                        trial[j] = parameters[j] + step[j]
                    self.find_gram(trial, trial_gram)
                    gain = gram[cells - 1] - trial_gram[cells - 1]
                if not gain > 0:
                    damping *= 4
                    continue
                slight_gains = slight_gains + 1 if gain * self.y.shape[0] < slight_gain * gram[cells - 1] else 0
                share = gain / (damping * dot(step, step, size) + dot(step, gram + size * (size + 1), size))
                damping *= max(1.0 / 3.0, 1 - (2 * min(share, 1) - 1) ** 3)  # Nielsen's rule
                add_multiple(&parameters[0], 1, step, size)
                gram, trial_gram = trial_gram, gram
                if slight_gains == patience:
                    break
        return gram[cells - 1]

    cdef int find_gram(self, const double* parameters, double* gram) except -1 nogil:
        """Write the lower triangle of the Gram matrix of the derivatives and the residuals, the penalty's too."""
        cdef Py_ssize_t size = self.size, j
        memset(gram, 0, (size + 1) * (size + 1) * sizeof(double))
        for j in range(size - 1):
            gram[j * (size + 2)] = self.decay
        return self.sum_products(parameters, gram + size * (size + 1), gram)

    cdef int sum_products(self, const double* parameters, double* with_residuals, double* gram) except -1 nogil:
        """Add to the Gram matrix, or to its last row alone if `gram` is NULL."""
        cdef Py_ssize_t size = self.size, first = 0, count, j
        while first < self.y.shape[0]:
            count = min(<Py_ssize_t>TILE, self.y.shape[0] - first)
            self.linearise(parameters, first, count)
            if gram == NULL:
                for j in range(size + 1):
                    with_residuals[j] += dot(&self.tile[j, 0], &self.tile[size, 0], count)
            else:
                add_gram(<int>size + 1, <int>count, Operand(&self.tile[0, 0], TILE, False), gram)
            first += count
            self.work += count * size * (10 if gram == NULL else size)
            if self.work > WORK_PER_PAUSE:
                self.work = 0
                with gil:
                    self.pause()
        add_multiple(with_residuals, -self.decay, parameters, size - 1)
        with_residuals[size] += self.decay * dot(parameters, parameters, size - 1)
        return 0

    cdef void linearise(self, const double* parameters, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t features = self.inputs.shape[0], outputs = self.hidden * (features + 1), unit, j, i
        cdef const double* root = &self.root_weight[first]
        cdef const double* y = &self.y[first]
        cdef const double* feature
        cdef double* target = &self.tile[self.size - 1, 0]
        cdef double residual[TILE]
        cdef double activation[TILE]
        cdef double slope[TILE]
        cdef double level, factor = parameters[self.size - 1]
        for i in range(count):
            target[i], residual[i] = root[i], (y[i] - factor) * root[i]
        for unit in range(self.hidden):
            factor = parameters[unit * (features + 1) + features]
            for i in range(count):
                activation[i] = factor
            for j in range(features):
                add_multiple(activation, parameters[unit * (features + 1) + j], &self.inputs[j, first], count)
            factor, target = parameters[outputs + unit], &self.tile[outputs + unit, 0]
            for i in range(count):
                level = 1.0 / (1.0 + vector_exp(-activation[i]))
                level = level if level > 1e-50 else 0.0  # products of smaller ones are subnormal, and slow
                target[i] = level * root[i]
                slope[i] = factor * target[i] * (1.0 - level)
                residual[i] -= factor * target[i]
            for j in range(features):
                feature, target = &self.inputs[j, first], &self.tile[unit * (features + 1) + j, 0]
                for i in range(count):
                    target[i] = slope[i] * feature[i]
            memcpy(&self.tile[unit * (features + 1) + features, 0], slope, count * sizeof(double))
        memcpy(&self.tile[self.size, 0], residual, count * sizeof(double))


cdef bint solve_damped(const double* gram, Py_ssize_t size, double damping, double* room, double* step) noexcept nogil:
    """Write the Gauss-Newton step, with `damping` added to the curvature, and return whether there is one."""
    cdef int order = <int>size, stride = order + 1, one = 1, failure, j
    memcpy(room, gram, size * stride * sizeof(double))
    memcpy(step, gram + size * stride, size * sizeof(double))
    for j in range(order):
        room[j * (stride + 1)] += damping
    dposv("U", &order, &one, room, &stride, step, &order, &failure)
    return not failure
