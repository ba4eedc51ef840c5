"""ARM itself, the least-squares engine and the density loops."""

from itertools import combinations

import numpy as np
import pandas as pd

import armfast as af
from armfast.mixing.cells import Cells
from armfast.mixing.laws import read_laws


def sample(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(rows, columns))
    return X, np.sin(3 * X[:, 0]) + X[:, -1] ** 2 + 0.3 * rng.normal(size=rows)


class NestedLinear:
    """Every leading set of columns, on 200 splits."""

    params = ([(50, 5), (5000, 50), (500_000, 5)], ["plain", "weights", "groups"])
    param_names = ("shape", "rows")

    def setup(self, shape, rows):
        self.X, self.y = sample(*shape)
        extra = {"weights": {"sample_weight": 0.5 + self.X[:, 1]}, "groups": {"groups": np.arange(shape[0]) // 5}}
        self.extra = extra.get(rows, {})
        self.model = af.ARM([af.Linear(columns=range(k + 1)) for k in range(shape[1])], splits=200)

    def time_fit(self, shape, rows):
        self.model.fit(self.X, self.y, **self.extra)

    def peakmem_fit(self, shape, rows):
        self.model.fit(self.X, self.y, **self.extra)


class AllSubsets:
    def setup(self):
        self.X, self.y = sample(1000, 10)
        subsets = [subset for size in range(11) for subset in combinations(range(10), size)]
        self.candidates = [af.Candidate(af.Linear(columns=subset), prior=0.5 ** len(subset)) for subset in subsets]

    def time_fit(self):
        af.ARM(self.candidates, splits=200).fit(self.X, self.y)

    def peakmem_fit(self):
        af.ARM(self.candidates, splits=200).fit(self.X, self.y)


class Density:
    """The scale and log-likelihood of 200 splits."""

    params = (["normal", "laplace", "t"], [50, 20_000])
    param_names = ("law", "rows")

    def setup(self, law, rows):
        self.residuals = np.random.default_rng(0).standard_t(4, (rows, 200))
        self.law = read_laws(af.StudentT(4) if law == "t" else law)[0]

    def time_score(self, law, rows):
        cells = Cells.of(self.residuals)
        self.law.log_likelihood(cells, self.law.scale(cells, 1e-9))

    def peakmem_score(self, law, rows):
        self.time_score(law, rows)


class Intervals:
    params = ([50, 5000, 500_000],)
    param_names = ("rows",)

    def setup(self, rows):
        self.X, self.y = sample(rows, 5)
        self.model = af.ARM([af.Linear(), af.Polynomial(2)]).fit(self.X, self.y)
        self.model.predict_interval(self.X[:1])

    def time_fit_and_calibrate(self, rows):
        af.ARM([af.Linear(), af.Polynomial(2)]).fit(self.X, self.y).predict_interval(self.X[:1])

    def time_predict_interval(self, rows):
        self.model.predict_interval(self.X)

    def time_gradient(self, rows):
        self.model.gradient(self.X)


class Frames:
    """Four numbers, a text column and a categorical one."""

    params = ([50, 500_000],)
    param_names = ("rows",)

    def setup(self, rows):
        X, self.y = sample(rows, 4)
        levels = np.random.default_rng(1).choice(["north", "south", "east"], (2, rows))
        self.frame = pd.DataFrame(X, columns=list("abcd")).assign(text=levels[0], kind=pd.Categorical(levels[1]))
        self.model = af.Linear().fit(self.frame, self.y)

    def time_fit(self, rows):
        af.Linear().fit(self.frame, self.y)

    def time_predict(self, rows):
        self.model.predict(self.frame)
