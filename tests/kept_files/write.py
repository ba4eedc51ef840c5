"""Writes a saved and an exported file of each estimator, with its predictions, into a folder named for this release.

Run it once for each release, from `tests/`, as `python -m kept_files.write`. Keep the earlier folders as they are:
`test_release.py` opens them all.
"""

import json
from importlib.metadata import version
from pathlib import Path

from fitted import SETTINGS, fitted, wear_table

folder = Path(__file__).with_name(version("armfast"))
folder.mkdir(exist_ok=True)
X, _ = wear_table(rows=12, seed=1)
for name in SETTINGS:
    fitted(name).save(folder / f"{name}.npz")
    fitted(name).export(folder / f"{name}.armfast")

table = X.astype({"day": str}).to_dict("list")
predictions = {name: fitted(name).predict(X).tolist() for name in SETTINGS}
(folder / "expected.json").write_text(json.dumps({"X": table, "predictions": predictions}) + "\n")
