"""Which of the user's rules are in force."""

from collections.abc import Sequence
from functools import lru_cache

from ..store.standing import REVOCATION, RULE_KIND, Marked, StandingTable
from ..understand.choices import replaces

_LOOKED_AT = 100


def given(table: StandingTable, project: str | None) -> list[Marked]:
    """Return the rules and revocations that were given for a project, oldest first. None stands for every project."""
    return table.latest((RULE_KIND, REVOCATION), project, _LOOKED_AT)


def in_force(said: Sequence[Marked]) -> tuple[Marked, ...]:
    """Return the rules that still hold, oldest first. Dropping one does not bring back the one that it replaced."""
    return _in_force(tuple(said))


def by_project(said: Sequence[Marked]) -> dict[str, tuple[Marked, ...]]:
    """Return the rules that hold in each project that has any. The empty name stands for everywhere."""
    projects = sorted({each.project for each in said})
    return {project: in_force([each for each in said if each.project in ("", project)]) for project in projects}


def in_force_where_given(table: StandingTable) -> list[Marked]:
    """Return the rules that hold in the scope and project that they were given in, even if another overrides them."""
    return [
        rule
        for scope in table.scopes()
        for project, held in by_project(given(table.in_scope(scope), None)).items()
        for rule in held
        if (rule.scope, rule.project) == (scope, project)
    ]


@lru_cache(maxsize=16)
def _in_force(said: tuple[Marked, ...]) -> tuple[Marked, ...]:
    rules: list[Marked] = []
    for each in said:
        if each.kind == RULE_KIND:
            rules = [*(rule for rule in rules if not _gives_way(rule, each)), each]
        elif each.state == "kept":
            ended = {rule.text for rule in said if rule.uid in (each.ends or "").split()}
            rules = [rule for rule in rules if rule.text not in ended]
    return tuple(rule for rule in rules if rule.state == "kept")


def _gives_way(rule: Marked, later: Marked) -> bool:
    # One that the user has brought back stays beside the one that had replaced it.
    return rule.text == later.text or (replaces(later.text, rule.text) and not rule.is_restored)
