import numpy as np
import pytest
from scipy import integrate

import armfast as af
from armfast.mixing.noise import NoiseInput

from samples import wavy


def covered(model, X, y, **options):
    low, high = model.predict_interval(X, **options).T
    return (low <= y) & (y <= high)


def mixture():
    return af.ARM([af.Linear(), af.Polynomial(3)])


@pytest.mark.parametrize("law", ["standard_normal", "standard_exponential", "standard_cauchy"])
@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_intervals_cover_under_any_law(law, level):
    X, truth = wavy(23_000, noise=0)
    y = truth + 0.2 * getattr(np.random.default_rng(1), law)(len(X))
    share = covered(mixture().fit(X[:3000], y[:3000]), X[3000:], y[3000:], level=level).mean()
    assert share == pytest.approx(level, abs=3.5 * np.sqrt(level * (1 - level) / 2600))


@pytest.mark.parametrize("rows", [15, 60])
def test_intervals_cover_on_few_rows(rows):
    shares = []
    for seed in range(60):
        X, y = wavy(rows + 300, noise=0.3, seed=seed)
        shares.append(covered(mixture().fit(X[:rows], y[:rows]), X[rows:], y[rows:]).mean())
    assert 0.87 < np.mean(shares) < 0.93


def test_intervals_follow_noise_that_grows_tenfold():
    X, truth = wavy(32_000, 5, noise=0)
    y = truth + (0.05 + 0.45 * X[:, 2]) * np.random.default_rng(1).normal(size=len(X))
    is_covered = covered(af.ARM().fit(X[:2000], y[:2000]), X[2000:], y[2000:])
    for third in range(3):
        assert 0.86 < is_covered[(3 * X[2000:, 2]).astype(int) == third].mean() < 0.94


def test_weights_are_precisions():
    X, y = wavy(300)
    model = mixture().fit(X, y, np.tile([10.0, 30.0], 150))
    widths = [np.diff(model.predict_interval(X[:1], sample_weight=each)).item() for each in (None, [20], [80])]
    np.testing.assert_allclose(widths, np.array([1, 1, 0.5]) * widths[0])


@pytest.mark.parametrize("rows", [30, 500])
def test_density_integrates_to_the_level_over_the_interval(rows):
    X, y = wavy(rows)
    model = mixture().fit(X, y)
    grid = np.linspace(*model.predict_interval(X[:1], level=0.97)[0], 20_001)
    density = np.exp(model.log_density(X[:1].repeat(len(grid), axis=0), grid))
    assert integrate.trapezoid(density, grid) == pytest.approx(0.97, abs=1e-3)


def test_later_changes_to_the_users_arrays_do_not_reach_the_intervals():
    X, y = wavy(100)
    expected, model = mixture().fit(X, y).predict_interval(X), mixture().fit(X, y)
    X[:], y[:] = 0, 0
    np.testing.assert_array_equal(model.predict_interval(wavy(100)[0]), expected)


def test_intervals_cover_new_groups_when_the_rows_of_a_group_share_their_error():
    shares, groups = [], np.arange(25).repeat(10)
    for seed in range(20):
        X, y = wavy(525, noise=0.3, seed=seed)
        model = mixture().fit(X[groups], y[groups], groups=groups)
        shares.append(covered(model, X[25:], y[25:]).mean())
    assert 0.86 < np.mean(shares) < 0.94


def test_intervals_cover_when_the_fit_is_flat():
    shares = []
    for seed in range(40):
        X, y = np.random.default_rng(seed).normal(size=(2, 360, 1))
        shares.append(covered(af.ARM([af.Polynomial(0)]).fit(X[:60], y[:60, 0]), X[60:], y[60:, 0]).mean())
    assert 0.87 < np.mean(shares) < 0.93


@pytest.mark.parametrize(("rows", "distinct"), [(1, 1000), (257, 1000), (40, 3), (9, 1)])
def test_the_scales_features_are_legendre_polynomials_of_the_rank(rows, distinct):
    rng = np.random.default_rng(0)
    column, values = (
        NoiseInput.of(rng.integers(distinct, size=500) ** 2.0, 0, False),
        rng.normal(size=rows) * distinct**2,
    )
    degrees = np.arange(1, min(5, len(column.knots)))
    legendre = np.polynomial.legendre.legvander(np.interp(values, column.knots, column.ranks), len(degrees))[:, 1:]
    np.testing.assert_allclose(
        column.features(values).T, legendre * np.sqrt(2 * degrees + 1) / degrees**1.5, atol=1e-12
    )
