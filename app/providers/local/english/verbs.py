"""Sends a clause with any verb but "to be" to the reader for its kind."""

from collections.abc import Iterator

from app.providers.local.english.changes import read_beginning, read_ending
from app.providers.local.english.clauses import Clause
from app.providers.local.english.events import read_event, read_plan
from app.providers.local.english.findings import Finding
from app.providers.local.english.states import (
    ROLES,
    is_continuing,
    read_habit,
    read_liking,
    read_roles,
)


def read_verb(clause: Clause) -> Iterator[Finding]:
    for reader in (read_liking, read_beginning, read_ending):
        if (findings := reader(clause)) is not None:
            yield from findings
            return
    if clause.lemma in ROLES and (roles := read_roles(clause)):
        yield from roles
    elif clause.tense == "future":
        yield from read_plan(clause)
    elif clause.former or clause.tense == "present" or is_continuing(clause):
        yield from read_habit(clause)
    elif clause.tense != "progressive" and not clause.negated:
        yield from read_event(clause)
