"""AIR: the QR path, the two searches, and a fitted model's reports."""

import numpy as np

import armfast as af


def friedman(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(rows, columns))
    truth = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, truth + rng.normal(size=rows)


class SeriesPath:
    """Leave-one-out CV of every polynomial degree up to 60."""

    params = ([500, 100_000],)
    param_names = ("rows",)

    def setup(self, rows):
        self.X, self.y = friedman(rows, 5)
        self.model = af.AIR(basis="polynomial", max_truncation=60, search="exhaustive", columns=[0])

    def time_fit(self, rows):
        self.model.fit(self.X, self.y)

    def peakmem_fit(self, rows):
        self.model.fit(self.X, self.y)


class GreedySearch:
    params = ([(50, 5), (5000, 50), (100_000, 8)], ["plain", "groups"])
    param_names = ("shape", "rows")

    def setup(self, shape, rows):
        self.X, self.y = friedman(*shape)
        self.groups = np.arange(shape[0]) // 5 if rows == "groups" else None

    def time_fit(self, shape, rows):
        af.AIR().fit(self.X, self.y, groups=self.groups)

    def peakmem_fit(self, shape, rows):
        af.AIR().fit(self.X, self.y, groups=self.groups)


class FittedSeries:
    def setup(self):
        X, y = friedman(5000, 5)
        self.model, self.new = af.AIR().fit(X, y), friedman(200_000, 5)[0]
        self.model.predict_se(X[:1])

    def time_predict(self):
        self.model.predict(self.new)

    def time_gradient(self):
        self.model.gradient(self.new)

    def time_predict_se(self):
        self.model.predict_se(self.new)
