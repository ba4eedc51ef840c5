"""The two splines, alone and on many splits at once, and projection pursuit."""

import numpy as np

import armfast as af


def draw(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.random((rows, columns))
    return X, np.sin(3 * (X[:, 0] + X[:, -1])) + (X[:, columns // 2] - X[:, 0]) ** 2 + 0.3 * rng.normal(size=rows)


class Splines:
    params = (("SmoothingSpline", "RegressionSpline"), (150, 200_000))
    param_names = ("estimator", "rows")

    def setup(self, estimator, rows):
        self.X, self.y = draw(rows, 1)
        self.model = getattr(af, estimator)()

    def time_fit_and_predict(self, estimator, rows):
        self.model.fit(self.X, self.y).predict(self.X)

    def time_fit_with_groups(self, estimator, rows):
        self.model.fit(self.X, self.y, groups=np.arange(rows) // 5)

    def time_mix(self, estimator, rows):
        af.ARM([self.model, af.Linear()], splits=100).fit(self.X, self.y)

    def peakmem_mix(self, estimator, rows):
        self.time_mix(estimator, rows)


class Pursuit:
    params = ((2_000, 100_000), (5, 50))
    param_names = ("rows", "columns")

    def setup(self, rows, columns):
        self.X, self.y = draw(rows, columns)

    def time_fit(self, rows, columns):
        af.ProjectionPursuit().fit(self.X, self.y)

    def peakmem_fit(self, rows, columns):
        self.time_fit(rows, columns)
