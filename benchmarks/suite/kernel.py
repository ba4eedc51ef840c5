"""Kernel regression: on a line, in several columns, and over many splits."""

import numpy as np

import armfast as af


def draw(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.random((rows, columns))
    return X, np.sin(6 * X[:, 0]) + 0.5 * rng.normal(size=rows)


class OnALine:
    params = ((1_000, 1_000_000), (0, 1))
    param_names = ("rows", "degree")

    def setup(self, rows, degree):
        self.X, self.y = draw(rows, 1)

    def time_fit_and_predict(self, rows, degree):
        af.KernelRegression(0.01, degree=degree).fit(self.X, self.y).predict(self.X)

    def peakmem_fit_and_predict(self, rows, degree):
        self.time_fit_and_predict(rows, degree)

    def time_cross_validation(self, rows, degree):
        af.KernelRegression(degree=degree).fit(self.X, self.y)


class InFiveColumns:
    params = ((200, 5_000), (0, 1))
    param_names = ("rows", "degree")

    def setup(self, rows, degree):
        self.X, y = draw(rows, 5)
        self.model = af.KernelRegression(0.2, degree=degree).fit(self.X, y)

    def time_predict(self, rows, degree):
        self.model.predict(self.X)

    def time_gradient(self, rows, degree):
        self.model.gradient(self.X)


class OverSplits:
    params = ((200, 10_000), (1, 3))
    param_names = ("rows", "columns")

    def setup(self, rows, columns):
        self.X, self.y = draw(rows, columns)

    def time_four_bandwidths(self, rows, columns):
        af.ARM([af.KernelRegression(h) for h in (0.01, 0.03, 0.1, 0.3)], splits=200).fit(self.X, self.y)

    def peakmem_four_bandwidths(self, rows, columns):
        self.time_four_bandwidths(rows, columns)
