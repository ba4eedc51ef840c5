import numpy as np

import armfast as af

from samples import wavy


def test_a_clear_winner_needs_only_the_first_splits():
    assert af.ARM([af.Polynomial(0), af.Polynomial(4)]).fit(*wavy(500)).n_splits_ == 4


def test_twins_do_not_prolong_the_search():
    assert af.ARM([af.Polynomial(3), af.Polynomial(3)]).fit(*wavy(100)).n_splits_ == 8


def test_close_rivals_that_predict_differently_get_more_splits_and_come_near_200():
    excess, counts = [], []
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(1300, 2))
        y, rivals = X.sum(axis=1), [af.Linear(columns=[0]), af.Linear(columns=[1])]
        models = [af.ARM(rivals, splits=splits).fit(X[:300], y[:300]) for splits in ("auto", 200)]
        automatic, many = (1 - model.score(X[300:], y[300:]) for model in models)
        excess.append(automatic / many)
        counts.append(models[0].n_splits_)
    assert np.mean(counts) > 8
    assert np.mean(excess) < 1.05
