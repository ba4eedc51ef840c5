"""Candidates that share their work."""

from collections import defaultdict
from collections.abc import Sequence

from armfast.inputs.data import Data
from armfast.mixing.candidate import Entrant
from armfast.mixing.rules import Rule, needs_holdout
from armfast.model.learner import Family
from armfast.support.records import frozen


@frozen
class Team:
    """A family, with its learners' places among the candidates and their rules."""

    family: Family
    places: list[int]
    rules: list[Rule]
    needs_only_squares: bool


def form_teams(entrants: Sequence[Entrant], rules: Sequence[Rule], data: Data) -> list[Team]:
    place_of = {id(entrant.learner): place for place, entrant in enumerate(entrants)}
    has_holdout = needs_holdout(rules)  # which then takes its rows from every candidate's test set
    kin = defaultdict(list)
    for entrant in entrants:
        kin[entrant.learner.family].append(entrant.learner)
    teams = []
    for family_type, learners in kin.items():
        for family in family_type.gather(learners, data):
            places = [place_of[id(learner)] for learner in family.learners]
            own = [rules[place] for place in places]
            teams.append(Team(family, places, own, not has_holdout and all(rule.needs_only_squares for rule in own)))
    return teams
