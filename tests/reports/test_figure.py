import io
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from sklearn.linear_model import Ridge

import armfast as af

from fitted import SETTINGS, fitted, wear_table

matplotlib.use("agg")
X, y = wear_table()


@pytest.fixture(autouse=True)
def closing_figures():
    yield
    pyplot.close("all")


def panel(figure, x_label):
    return next(axes for axes in figure.axes if axes.get_xlabel().startswith(x_label))


@pytest.mark.parametrize("name", SETTINGS)
def test_every_model_shows_its_course_along_a_column(name):
    figure = fitted(name).plot(X, y)
    speed, fit = panel(figure, "speed").lines[0].get_data()
    assert (speed[0], speed[-1]) == (X["speed"].min(), X["speed"].max())
    assert np.ptp(fit) > 0.5


def test_a_mixture_shows_its_weights_its_interval_and_the_rows():
    x = X[["speed"]]
    model = af.ARM([af.Linear(), af.Polynomial(3), af.Polynomial(4)]).fit(x, y)
    figure = model.plot(x, y)
    assert [bar.get_width() for bar in panel(figure, "weight ±").patches] == sorted(model.weights_, reverse=True)
    points, band = panel(figure, "speed").collections
    np.testing.assert_allclose(points.get_offsets(), np.column_stack([x, y]))
    grid, fit = panel(figure, "speed").lines[0].get_data()
    np.testing.assert_allclose(fit, model.predict(grid[:, None]))
    outline = band.get_paths()[0].vertices
    np.testing.assert_allclose(
        np.unique(outline[outline[:, 0] == grid[50], 1]), model.predict_interval([[grid[50]]])[0]
    )


def test_air_shows_its_components_and_its_path():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, size=(300, 3))
    model = af.AIR().fit(x, x[:, 0] ** 2 + x[:, 1] * x[:, 2] + rng.normal(0, 0.05, 300))
    figure = model.plot()
    grid, curve = panel(figure, "x0").lines[0].get_data()
    np.testing.assert_allclose(curve, model.predict_components(np.outer(grid, [1, 0, 0]))[0,], atol=1e-12)
    assert ("x1", "x2") in [(axes.get_xlabel(), axes.get_ylabel()) for axes in figure.axes]
    assert panel(figure, "terms").lines[1].get_ydata() == pytest.approx(model.criterion_value_)


def test_names_are_drawn_as_they_are():
    name = r"$\cost_$"  # not valid as mathtext
    table = pd.DataFrame({name: X["speed"], "kind": X["alloy"].replace("zinc", name)})
    figure = af.ARM([af.Candidate(af.Linear(), name=name)], splits=2).fit(table, y).plot()
    figure.savefig(io.BytesIO(), dpi=20)
    assert sum(text.get_text() == name for text in figure.findobj(Text) if text.get_visible()) == 3


def test_of_many_columns_the_steepest_are_shown():
    x = np.random.default_rng(0).uniform(size=(100, 40))
    figure = af.Linear().fit(x, x[:, 20:32].sum(axis=1)).plot()
    assert [axes.get_xlabel() for axes in figure.axes] == [f"x{j}" for j in range(20, 32)]


def test_a_foreign_candidate_is_drawn_from_arrays_only():
    model, x = af.ARM([Ridge()], splits=2), X[["speed"]]
    assert len(model.fit(x, y).plot().axes) == 1
    grid, fit = panel(model.fit(x.to_numpy(), y).plot(), "x0").lines[0].get_data()
    np.testing.assert_allclose(fit, model.predict(grid[:, None]))


def test_without_matplotlib_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="`plot` extra"):
        fitted("Linear").plot()
