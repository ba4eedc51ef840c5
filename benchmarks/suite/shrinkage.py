"""PenalizedAIR, MaternRidge and the default mixture."""

import armfast as af

from .mixing import sample


class Shrunk:
    params = (["penalized", "smooth", "rough"], [(50, 5), (5000, 50), (50_000, 5)])
    param_names = ("model", "shape")

    def setup(self, model, shape):
        self.X, self.y = sample(*shape)
        self.model = {"penalized": af.PenalizedAIR(), "smooth": af.MaternRidge(), "rough": af.MaternRidge(0.5)}[model]

    def time_fit(self, model, shape):
        self.model.fit(self.X, self.y)

    def peakmem_fit(self, model, shape):
        self.model.fit(self.X, self.y)


class MaternQueries:
    params = ([0.5, 1.5], [50, 100_000])
    param_names = ("smoothness", "rows")

    def setup(self, smoothness, rows):
        self.model, self.new = af.MaternRidge(smoothness).fit(*sample(1000, 5)), sample(rows, 5)[0]

    def time_predict(self, smoothness, rows):
        self.model.predict(self.new)

    def time_gradient(self, smoothness, rows):
        self.model.gradient(self.new)


class DefaultMixture:
    params = ([(50, 1), (500, 5), (5000, 50), (20_000, 5)],)
    param_names = ("shape",)

    def setup(self, shape):
        self.X, self.y = sample(*shape)

    def time_fit(self, shape):
        af.ARM().fit(self.X, self.y)

    def peakmem_fit(self, shape):
        af.ARM().fit(self.X, self.y)
