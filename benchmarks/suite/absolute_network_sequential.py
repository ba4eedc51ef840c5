"""Absolute loss, the network, and the sequential and selecting mixers."""

import numpy as np

import armfast as af


def draw(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.random((rows, columns))
    return X, X[:, 0] + np.sin(4 * X[:, 1]) + 0.3 * rng.laplace(size=rows)


class Fitting:
    params = (1_000, 100_000)
    param_names = ("rows",)

    def setup(self, rows):
        self.X, self.y = draw(rows, 6)
        self.nested = [af.Linear(columns=range(k)) for k in range(1, 7)]

    def time_absolute(self, rows):
        af.Linear(loss="absolute").fit(self.X, self.y)

    def peakmem_absolute(self, rows):
        self.time_absolute(rows)

    def time_network(self, rows):
        af.NeuralNet().fit(self.X, self.y)

    def time_select(self, rows):
        af.Select(self.nested).fit(self.X, self.y)

    def time_sequential(self, rows):
        af.SequentialARM(self.nested).fit(self.X, self.y)

    def peakmem_sequential(self, rows):
        self.time_sequential(rows)


class Streaming:
    def setup(self):
        self.X, self.y = draw(10_000, 6)
        self.model = af.SequentialARM([af.Linear(), af.Polynomial(2)]).fit(self.X, self.y)

    def time_one_more_row(self):
        self.model.partial_fit(self.X[:1], self.y[:1])


class AbsoluteSplits:
    def setup(self):
        self.X, self.y = draw(200, 6)

    def time_mix(self):
        af.ARM([af.Linear(loss="absolute", columns=range(k)) for k in range(1, 7)], splits=200).fit(self.X, self.y)
