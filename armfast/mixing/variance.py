"""Reads the `variance` argument: which residuals set each candidate's scale."""

from collections.abc import Sequence

from armfast.inputs.arguments import one_of
from armfast.inputs.training import Training
from armfast.mixing.candidate import Entrant
from armfast.mixing.noise import NoiseFeatures, noise_inputs
from armfast.mixing.scoring import Judge, Rule
from armfast.mixing.watch import Watch
from armfast.support.arrays import Indices

VARIANCES = ("auto", "own", "holdout", "rice", "local")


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


def make_judge(rules: Sequence[Rule], training: Training, watch: Watch) -> Judge:
    x, schema = training.data.x, training.predictors.schema
    order = rice_order(training) if any(rule.source == "rice" for rule in rules) else None
    features = NoiseFeatures.of(noise_inputs(x, schema), x) if any(rule.is_local for rule in rules) else None
    return Judge(watch, order, features)


def rice_order(training: Training) -> Indices:
    schema = training.predictors.schema
    if len(schema.used) != 1 or schema.levels[schema.used[0]]:
        raise ValueError('variance="rice" orders the rows by x, so it needs the candidates to use one numeric column.')
    return training.data.x[:, schema.used[0]].argsort(kind="stable")
