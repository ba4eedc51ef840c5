"""Saving, loading and exporting, and calls on one point."""

import tempfile
from itertools import combinations
from pathlib import Path

import armfast as af

from .samples import sample

MODELS = {
    "AIR": af.AIR,
    "default": af.ARM,
    "1,023 subsets": lambda: af.ARM(
        [af.Linear(columns=chosen) for count in range(1, 11) for chosen in combinations(range(10), count)], splits=20
    ),
}


class Files:
    params = (list(MODELS),)
    param_names = ("model",)

    def setup(self, name):
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name) / "model"
        self.model = MODELS[name]().fit(*sample(1000, 10))
        self.model.save(self.path)

    def teardown(self, name):
        self.folder.cleanup()

    def time_save(self, name):
        self.model.save(self.path)

    def time_load(self, name):
        af.load(self.path)

    def peakmem_load(self, name):
        af.load(self.path)

    def time_export(self, name):
        self.model.export(self.path)


class OnePoint:
    params = (["AIR", "default"],)
    param_names = ("model",)

    def setup(self, name):
        X, y = sample(500, 3)
        self.model, self.row, self.point = MODELS[name]().fit(X, y), X[:1], X[0]
        self.compiled = self.model.compiled()

    def time_predict(self, name):
        self.model.predict(self.row)

    def time_compiled(self, name):
        self.compiled(self.point)
