"""How each candidate is scored: its laws, and which residuals the `variance` argument has set their scale."""

from collections.abc import Sequence
from typing import NamedTuple

from armfast.inputs.arguments import one_of
from armfast.mixing.candidate import Entrant
from armfast.mixing.laws import Law

VARIANCES = ("auto", "own", "holdout", "rice", "local")


class Rule(NamedTuple):
    laws: tuple[Law, ...]
    source: str  # of its calibration residuals: "own", "holdout" or "rice"
    is_local: bool  # whether they are fitted by a function of x

    @property
    def needs_only_squares(self) -> bool:
        return not self.is_local and self.source != "holdout" and all(law.needs_only_squares for law in self.laws)


def read_rules(entrants: Sequence[Entrant], variance: str) -> list[Rule]:
    """Both "auto" and "local" use own residuals if all their candidates have some, and else held-out ones."""
    one_of(variance, "variance", VARIANCES)
    wishes = [one_of(each.candidate.variance or variance, "variance", VARIANCES) for each in entrants]
    lacking = [wish for each, wish in zip(entrants, wishes, strict=True) if not each.learner.has_own_residuals]
    automatic = "holdout" if {"auto", "local"} & set(lacking) else "own"
    rules = []
    for entrant, wish in zip(entrants, wishes, strict=True):
        if wish == "own" and not entrant.learner.has_own_residuals:
            raise ValueError(f'variance is "own", but {entrant.name} has no residuals of its own. Use "holdout".')
        rules.append(Rule(entrant.laws, automatic if wish in ("auto", "local") else wish, wish == "local"))
    return rules


def needs_holdout(rules: Sequence[Rule]) -> bool:
    return any(rule.source == "holdout" for rule in rules)
