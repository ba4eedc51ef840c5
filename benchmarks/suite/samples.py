"""The data that the cases run on."""

import numpy as np
import pandas as pd


def sample(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.random((rows, columns))
    return X, np.sin(3 * X[:, 0]) + X[:, 0] * X[:, -1] + 0.3 * rng.normal(size=rows)


def as_frame(X):
    """All but the last two columns stay numbers. Those become text and a categorical, of three levels each."""
    levels = np.array(["north", "south", "east"])[(3 * X[:, -2:].T).astype(int)]
    return pd.DataFrame(X[:, :-2]).add_prefix("x").assign(text=levels[0], kind=pd.Categorical(levels[1]))


def extras(kind, X):
    """Return the further arguments of `fit`."""
    if kind == "weights":
        return {"sample_weight": 0.5 + X[:, -1]}
    return {"groups": np.arange(len(X)) // 5} if kind == "groups" else {}
