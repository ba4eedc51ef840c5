"""The peers, each with its package's default settings, on one thread."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor, StackingRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler
from sklearn.svm import SVR

from real_data.sets import FOLDS, Problem

CACHE = Path(__file__).parents[2] / ".asv" / "peers"


def stack() -> StackingRegressor:
    """Linear, additive, kernel and boosted models under a non-negative linear blend."""
    ridge = RidgeCV(np.geomspace(1e-3, 1e3, 13))
    kernel = TransformedTargetRegressor(make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler())
    members = {
        "linear": make_pipeline(StandardScaler(), ridge),
        "additive": make_pipeline(SplineTransformer(n_knots=6), ridge),
        "kernel": kernel,
        "boosted": HistGradientBoostingRegressor(random_state=0),
    }
    return StackingRegressor(list(members.items()), LinearRegression(positive=True))


IN_PYTHON: dict[str, Callable[[], Any]] = {
    "CatBoost": lambda: CatBoostRegressor(thread_count=1, verbose=False, allow_writing_files=False),
    "LightGBM": lambda: LGBMRegressor(n_jobs=1, verbose=-1),
    "forest": lambda: RandomForestRegressor(random_state=0),
    "linear": LinearRegression,
}
IN_R = ("mgcv", "earth")


def cross_validate(make: Callable[[], Any], X: Any, y: np.ndarray, fold: np.ndarray) -> tuple[float, float]:
    """Return the mean squared error, and the CPU seconds of one fit and prediction."""
    predicted, start = np.empty(len(y)), time.process_time()
    for k in range(FOLDS):
        predicted[fold == k] = make().fit(X[fold != k], y[fold != k]).predict(X[fold == k])
    return float(np.mean((y - predicted) ** 2)), (time.process_time() - start) / FOLDS


def cross_validate_in_r(peer: str, x: np.ndarray, y: np.ndarray, fold: np.ndarray) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        pd.DataFrame(x).add_prefix("x").assign(y=y, fold=fold).to_csv(path, index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), peer, path]
        error, seconds = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()
    return float(error), float(seconds)


def peer_results(problem: Problem) -> dict[str, tuple[float, float]]:
    """Return each peer's error and time. The stack is timed beside armfast; the others are kept in `CACHE`."""
    path, (X, y, fold) = CACHE / f"{problem.name}.json", problem.load()
    x = pd.get_dummies(X, drop_first=True).to_numpy(float)
    if not path.exists():
        results = {peer: cross_validate_in_r(peer, x, y, fold) for peer in IN_R}
        results |= {peer: cross_validate(make, x, y, fold) for peer, make in IN_PYTHON.items()}
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(results))
    return json.loads(path.read_text()) | {"stack": cross_validate(stack, x, y, fold)}
