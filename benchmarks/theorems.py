"""Show Theorems 1 to 5 of Andrews and Whang by simulation, and draw docs/figures/theorems.png.

usage: python benchmarks/theorems.py [--replications N] [--figure FILE]

Every error is the average squared error against the true function at the training rows, averaged over replications.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

import armfast as af

COLOURS = ("#0072b2", "#d55e00", "#009e73")


def kink(x):
    """Its polynomial series of k terms has a squared bias of order k⁻³, so the best k grows as n^(1/4)."""
    return np.abs(x - 0.4)


def error(model, X, truth, noise):
    return np.mean((model.fit(X, truth + noise).predict(X) - truth) ** 2)


def joint_and_separate(rng, replications):
    """Theorem 1: three components on correlated columns, fitted together and each to its own data."""
    rows, truncations = 400, [1, 2, 3, 4, 6, 8, 11, 15, 20]
    X = (rng.uniform(size=(rows, 3)) * 2 + rng.uniform(size=(rows, 1))) / 3
    parts = {(0,): np.sin(8 * X[:, 0]), (1,): 4 * kink(X[:, 1]), (1, 2): np.sin(5 * X[:, 1] * X[:, 2])}
    joint, separate = np.zeros((2, len(truncations)))
    for _ in range(replications):
        noises = 0.3 * rng.normal(size=(len(parts), rows))
        for place, count in enumerate(truncations):
            models = [af.AIR(components=c, basis="polynomial", truncation=count) for c in [parts, *zip(parts)]]
            joint[place] += error(models[0], X, sum(parts.values()), noises.sum(axis=0)) / replications
            separate[place] += sum(map(error, models[1:], [X] * 3, parts.values(), noises)) / replications
    # The components' noises have one variance, so the theorem's factor is their number.
    return truncations, {"bound": len(parts) * separate, "joint fit": joint, "sum of separate fits": separate}


def rates(rng, replications):
    """Theorem 2: an additive function, with a truncation of n^(1/4) for each column."""
    truncations, errors = [4, 5, 6, 7, 8], {}
    for columns in (2, 5, 10):
        series, kernel = errors["AIR", columns], errors["kernel", columns] = np.zeros((2, len(truncations)))
        for place, count in enumerate(truncations):
            draws = []
            for _ in range(replications):
                X = rng.uniform(size=(count**4, columns))
                draws.append((X, 4 * kink(X).sum(axis=1), rng.normal(size=len(X))))
            series[place] = np.mean([error(af.AIR(1, basis="polynomial", truncation=count), *each) for each in draws])
            kernel[place] = np.mean([error(af.KernelRegression(), *each) for each in draws[: replications // 20 + 1]])
    return [count**4 for count in truncations], errors


def efficiency(rng, replications, deviation):
    """Theorems 3 to 5: the error at the chosen truncation over that at the best one for the same draw."""
    sizes = [400, 1600, 6400, 25600]
    ratios = {name: np.zeros(len(sizes)) for name in ("CV", "GCV", "C_L")}
    for place, rows in enumerate(sizes):
        X, most = np.linspace(0, 1, rows)[:, None], round(0.7 * rows**0.5)
        # For a jump the best truncation grows as √n, so the limit shows at sizes within reach.
        truth, spread = 0.2 * (X[:, 0] > 0.4), deviation(X[:, 0])
        basis = np.linalg.qr(np.polynomial.legendre.legvander(2 * X[:, 0] - 1, most))[0]
        bias = truth @ truth - np.cumsum((truth @ basis) ** 2)
        for _ in range(replications):
            noise = spread * rng.normal(size=rows)
            errors = bias + np.cumsum((noise @ basis) ** 2)
            for name, criterion in zip(ratios, ("cv", "gcv", "cl"), strict=True):
                model = af.AIR(basis="polynomial", criterion=criterion, search="exhaustive", max_truncation=most)
                model.fit(X, truth + noise, noise_variance=spread**2 if criterion == "cl" else None)
                ratios[name][place] += errors[model.truncation_[0,]] / errors.min() / replications
    return sizes, ratios


def show(panel, title, x_label, y_label, x, curves, styles=None):
    """Print the curves as a table, and draw them on logarithmic scales."""
    print(f"\n{title}\n{x_label:>28}", *(f"{value:>8}" for value in x))
    for place, (name, values) in enumerate(curves.items()):
        print(f"{name:>28}", *(f"{value:8.3g}" for value in values))
        colour, line = styles[place] if styles else (COLOURS[place], "-")
        panel.loglog(x, values, line, color=colour, marker="o", markersize=3, label=name)
    panel.set(title=title, xlabel=x_label, ylabel=y_label)
    panel.set_xticks(x, map(str, x))
    panel.xaxis.set_minor_formatter(NullFormatter())
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False, fontsize=8)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--figure", type=Path, default=Path(__file__).parent.parent / "docs/figures/theorems.png")
    options = parser.parse_args()
    rng, replications = np.random.default_rng(0), options.replications
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    bound, rate, *optimality = figure.subplots(2, 2).flat

    title = "Theorem 1: the joint fit is within the bound"
    show(bound, title, "terms per component", "error", *joint_and_separate(rng, replications))

    sizes, errors = rates(rng, replications)
    curves = {
        f"{method}, d = {columns}: slope {np.polyfit(np.log(sizes), np.log(values), 1)[0]:.2f}": values
        for (method, columns), values in errors.items()
    }
    styles = [(colour, line) for colour in COLOURS for line in ("-", ":")]
    show(rate, "Theorem 2: the rate does not depend on d", "rows", "error", sizes, curves, styles)
    rate.legend(frameon=False, fontsize=8, ncols=2, loc="lower left")
    rate.set_ylim(bottom=rate.get_ylim()[0] / 2.5)

    # A polynomial's leverage is highest at the ends of the column.
    deviations = {
        "constant noise": lambda x: np.full(len(x), 0.3),
        "noise grows with leverage": lambda x: np.where(np.abs(x - 0.5) > 0.45, 1.0, 0.1),
    }
    for panel, (name, deviation) in zip(optimality, deviations.items(), strict=True):
        ratios = efficiency(rng, replications, deviation)
        show(panel, f"Theorems 3 to 5: {name}", "rows", "error over that of the best truncation", *ratios)
        panel.set(yscale="linear", ylim=(1, None))
    figure.savefig(options.figure, dpi=100)


if __name__ == "__main__":
    main()
