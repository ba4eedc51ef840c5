"""Rerun Tables 1 to 6 of Yang's "Adaptive Regression by Mixing", and judge each cell against the printed one.

A cell agrees when the two are within three standard errors of their difference. Table 2 needs a folder that holds
geyser222.csv (duration, interval) and babinet355.csv (concentration, babinet), each with a header line.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.special import expit
from yang_printed import BANDWIDTHS, COLUMNS, PARENTHESES, VALUES

import armfast as af

SPLITS = 200
KSMOOTH_SCALE = 0.3706506  # S-PLUS's ksmooth puts the Gaussian's quartiles at ± h / 4
PARENTHESIS_IN_STANDARD_ERRORS = {3: 3.0, 4: 10.0}  # Table 4 prints standard deviations over 100 replications
WEIGHT_FLOOR = 0.002  # the printed weights never fall below 0.0015, however bad the bandwidth

SPLINE_CASES = {
    "Case 1": (lambda x: (x - 0.2) ** 2, 1.0),
    "Case 2": (lambda x: np.exp(-0.5 + 2 * x), 1.0),
    "Case 3": (lambda x: np.exp(-0.5 + 3 * x), 1.0),
    "Case 4": (lambda x: 1 + 2 * x**2 + 0.8 * np.exp(-200 * (x - 0.5) ** 2), 0.5),
}
KERNEL_CASES = {
    "Case 1": lambda x: np.exp(-x),
    "Case 2": lambda x: 1 + 2 * x**2 + np.exp(-5 * (x - 0.5) ** 2),
    "Case 3": lambda x: 1 + 2 * x**2 + np.exp(-200 * (x - 0.5) ** 2),
    "Case 4": lambda x: (np.exp(-200 * (x - 0.2) ** 2) + np.exp(-200 * (x - 0.8) ** 2)) / np.sqrt(0.005 * np.pi),
}

Random = np.random.Generator


def mix(candidates: list, X: np.ndarray, y: np.ndarray, random: Random, **options) -> af.ARM:
    return af.ARM(candidates, splits=SPLITS, random_state=random, progress=False, **options).fit(X, y)


def risks(models: list, X: np.ndarray, truth: np.ndarray) -> list[float]:
    return [np.mean((model.predict(X) - truth) ** 2) for model in models]


def splines(case: str, random: Random) -> list[float]:
    truth, noise = SPLINE_CASES[case]
    X, new = random.random((150, 1)), random.random((1000, 1))
    y = truth(X[:, 0]) + noise * random.normal(size=len(X))
    model = mix([af.Polynomial(2), af.RegressionSpline(), af.SmoothingSpline()], X, y, random, variance="own")
    return risks([*model.candidates_, model], new, truth(new[:, 0]))


def real_data(X: np.ndarray, y: np.ndarray, random: Random) -> list[float]:
    test, train = np.split(random.permutation(len(y)), [round(len(y) / 10)])
    model = mix([af.Linear(), af.SmoothingSpline()], X[train], y[train], random, variance="own")
    return risks([*model.candidates_, model], X[test], y[test])


def kernel_mix(case: str, random: Random) -> af.ARM:
    X = random.random((200, 1))
    y = KERNEL_CASES[case](X[:, 0]) + np.sqrt(0.5) * random.normal(size=len(X))
    return mix([af.KernelRegression(KSMOOTH_SCALE * h) for h in BANDWIDTHS], X, y, random, variance="rice")


def kernel_risks(case: str, random: Random) -> list[float]:
    model, new = kernel_mix(case, random), random.random((1000, 1))
    return risks([*model.candidates_, model], new, KERNEL_CASES[case](new[:, 0]))


def kernel_weights(case: str, random: Random) -> list[float]:
    return list(kernel_mix(case, random).weights_)


def ridges(case: str, random: Random) -> list[float]:
    def truth(X: np.ndarray) -> np.ndarray:
        return 2 * expit(X @ [1, 0.5, -0.8, 0.1]) - 3 * expit(X @ [0.5, 2, 0.1, 0.1])

    X, new = random.random((400, 4)), random.random((5000, 4))
    y = truth(X) + sigma_of(case) * random.normal(size=len(X))
    model = mix([af.NeuralNet(3, decay=1e-3), af.ProjectionPursuit(terms=1)], X, y, random, variance="holdout")
    return risks([*model.candidates_, model], new, truth(new))


def error_laws(case: str, random: Random) -> list[float]:
    slopes, X, new = np.array([1, 0.9, 0.7, 0, 0, 0]), random.random((50, 6)), random.random((1000, 6))
    y = X @ slopes + random.laplace(scale=sigma_of(case), size=len(X))
    normal, laplace = (
        [af.Linear(loss=loss, intercept=False, columns=range(k)) for k in range(1, 7)]
        for loss in ("squared", "absolute")
    )
    chosen = [af.Select(each, criterion=rule).fit(X, y) for rule in ("aic", "bic") for each in (normal, laplace)]
    mixed = [mix(each, X, y, random) for each in (normal, laplace, normal + laplace)]
    return risks(chosen + mixed, new, new @ slopes)


def sigma_of(case: str) -> float:
    return float(case.removeprefix("σ="))


SIMULATIONS: dict[int, Callable[[str, Random], list[float]]] = {
    1: splines,
    3: kernel_risks,
    4: kernel_weights,
    5: ridges,
    6: error_laws,
}


def replicate(table: int, case: str, random: Random, options: argparse.Namespace) -> np.ndarray:
    """Return replications × columns."""
    if table in SIMULATIONS:
        return np.array([SIMULATIONS[table](case, random) for _ in range(options.replications)])
    name = "geyser222.csv" if case == "Geyser" else "babinet355.csv"
    x, y = np.loadtxt(options.data / name, delimiter=",", skiprows=1, unpack=True)
    X = (x if case == "Geyser" else np.sqrt(x))[:, None]
    errors = np.array([real_data(X, y, random) for _ in range(3 * options.replications)])
    return errors if case == "Geyser" else np.sort(errors, axis=0)[: round(0.95 * len(errors))]


def verdicts(table: int, case: str, ours: np.ndarray, errors: np.ndarray) -> Iterator[str]:
    printed = np.array(VALUES[table][case])
    printed_errors = np.array(PARENTHESES[table][case]) / PARENTHESIS_IN_STANDARD_ERRORS.get(table, 1.0)
    distances = (ours - printed) / np.hypot(errors, printed_errors)
    for value, goal, distance in zip(ours, printed, distances, strict=True):
        if abs(distance) <= 3:
            yield "agrees"
        elif table == 4 and max(value, goal) < WEIGHT_FLOOR:
            yield "under the printed floor"
        else:
            yield f"{'higher' if distance > 0 else 'lower'} by {abs(distance):.1f} standard errors"


def pattern(case: str, ours: np.ndarray) -> list[str]:
    """Table 5's risks depend on the old software's optimisers, so only the winner and ARM's level are judged."""
    printed = VALUES[5][case]
    winner = "agrees on the winner" if np.argmin(ours[:2]) == np.argmin(printed[:2]) else "has another winner"
    return [winner, winner, "agrees: no worse than printed" if ours[2] <= printed[2] else "worse than printed"]


def report(table: int, options: argparse.Namespace) -> None:
    start, found = time.perf_counter(), []
    print(f"Table {table:<18}{'armfast':<24}{'printed':<20}verdict")
    for number, case in enumerate(VALUES[table]):
        results = replicate(table, case, np.random.default_rng([options.seed, table, number]), options)
        ours, errors = results.mean(axis=0), results.std(axis=0, ddof=1) / np.sqrt(len(results))
        for j, verdict in enumerate(pattern(case, ours) if table == 5 else verdicts(table, case, ours, errors)):
            measured = f"{ours[j]:.4g} ({errors[j]:.2g})"
            printed = f"{VALUES[table][case][j]} ({PARENTHESES[table][case][j]})"
            print(f"{case:<10}{COLUMNS[table][j]:<14}{measured:<24}{printed:<20}{verdict}", flush=True)
            found.append(verdict.startswith("agrees"))
    print(f"{sum(found)} of {len(found)} cells agree, in {time.perf_counter() - start:.1f} s\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder with Table 2's files")
    parser.add_argument("--tables", nargs="+", type=int, choices=list(VALUES), default=list(VALUES))
    parser.add_argument("--replications", type=int, default=100, help="Table 2 takes three times as many")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for each in arguments.tables:
        if each == 2 and arguments.data is None:
            print("Table 2 is skipped: give the folder that holds its data.\n")
        else:
            report(each, arguments)
