"""The error laws' loops: the scale and the log-likelihood of 200 splits."""

import numpy as np

import armfast as af
from armfast.mixing.cells import Cells
from armfast.mixing.laws import read_laws


class Density:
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
