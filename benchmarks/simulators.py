"""Standard test functions for surrogate models, with the ranges of their inputs."""

import numpy as np


def ishigami(a, b, c):
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


def borehole(radius, reach, upper_flow, upper_head, lower_flow, lower_head, length, conductivity):
    log_ratio = np.log(reach / radius)
    resistance = 1 + 2 * length * upper_flow / (log_ratio * radius**2 * conductivity) + upper_flow / lower_flow
    return 2 * np.pi * upper_flow * (upper_head - lower_head) / (log_ratio * resistance)


def piston(mass, area, first_volume, spring, pressure, ambient, filling):
    force = pressure * area + 19.62 * mass - spring * first_volume / area
    energy = pressure * first_volume * ambient / filling
    volume = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * energy) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * energy / volume**2))


def otl_circuit(base_1, base_2, feedback, collector_1, collector_2, gain):
    load = gain * (collector_2 + 9)
    base_voltage = 12 * base_2 / (base_1 + base_2)
    return ((base_voltage + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / collector_1) / (load + feedback)


# The lowest and the highest value of each input.
RANGES = {
    ishigami: ([-np.pi] * 3, [np.pi] * 3),
    borehole: ([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855], [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045]),
    piston: ([30, 0.005, 0.002, 1000, 90000, 290, 340], [60, 0.02, 0.01, 5000, 110000, 296, 360]),
    otl_circuit: ([50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]),
}


def run(simulator, rows, rng):
    """Return uniform inputs and the noise-free output."""
    low, high = RANGES[simulator]
    X = rng.uniform(low, high, (rows, len(low)))
    return X, simulator(*X.T)
