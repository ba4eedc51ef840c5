"""Fit the default mixture to a noisy simulator, and export it.  usage: python export_model.py model.armfast"""

import sys

import numpy as np
import pandas as pd

import armfast as af

rng = np.random.default_rng(0)
runs = pd.DataFrame(
    {
        "speed": rng.uniform(0, 3, 200),
        "load": rng.uniform(1, 2, 200),
        "alloy": rng.choice(["brass", "steel"], 200),
    }
)
wear = np.sin(runs["speed"]) * runs["load"] + (runs["alloy"] == "brass") + rng.normal(0, 0.05, 200)

model = af.ARM().fit(runs, wear)
model.export(sys.argv[1])
