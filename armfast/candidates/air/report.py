"""The summary of a fitted AIR model."""

import numpy as np

from armfast.candidates.air.criteria import CRITERIA
from armfast.candidates.air.fit import AIRFit
from armfast.inputs.schema import Schema
from armfast.reports.summary import Summary


def summarise(fit: AIRFit, schema: Schema) -> Summary:
    parts, leverage = fit.decomposition, fit.leverage
    terms = np.bincount(parts.owners[1:], minlength=len(fit.truncation))
    rows = []
    for place in np.flatnonzero(fit.truncation).tolist():
        name = " × ".join(
            schema.name(parts.series.terms.axes[axis].column) for axis in parts.members[place] if axis >= 0
        )
        rows.append(
            (name, str(fit.truncation[place]), str(terms[place]), "fixed" if fit.is_fixed[place] else "searched")
        )
    notes = [
        f"{CRITERIA[fit.criterion]} criterion: {fit.criterion_value:.6g}.",
        f"Largest leverage: {leverage.max():.3g}, which is {leverage.max() / leverage.mean():.3g} times the mean.",
    ]
    if fit.is_full:
        notes.append("The search stopped at its limit on terms, so more of them might fit better.")
    title = f"AIR: {len(rows)} of {len(terms):,} components, {len(parts.owners)} terms, {len(leverage):,} rows"
    return Summary(title, ("component", "truncation", "terms", "chosen"), rows, notes)
