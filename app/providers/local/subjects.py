"""Whom a tagged clause is about, if not its writer."""

import re
from collections.abc import Callable
from dataclasses import replace

from app.providers.local.clause_checks import FIRST_PERSON
from app.providers.local.dialogue import Dialogue
from app.providers.local.introductions import mention_of, role_in
from app.providers.local.tagger.labels import Topic
from app.providers.local.tagger.tagging import TaggedClause
from app.text.lexicon import RELATIONS
from app.text.people import Mention, plain_role

ABOUT_PEOPLE = (Topic.PERSON, Topic.PARTNER, Topic.PET)

_ASKS_NAME = re.compile(r"\b(?:his|her|their|\w+['’]s) name\b|\b(?:he|she) called", re.IGNORECASE)
_PRONOUN = re.compile(r"\b(?:he|she|him|her|his)\b", re.IGNORECASE)
_RELATIVE = re.compile(rf"(?:my|our) (?:\w+ )?({'|'.join(sorted(RELATIONS))})\b", re.IGNORECASE)
# Said without a subject, these are the writer's own whoever was mentioned before.
_OWN_TOPICS = (Topic.HOME, Topic.TOOL, Topic.VEHICLE, Topic.NAME, Topic.MEDICATION)
_SURE_PET = 0.95
_REACH = 80


def people_in(
    dialogue: Dialogue, clause: TaggedClause, is_common: Callable[[str], bool]
) -> list[Mention]:
    said = dialogue.text[clause.start : clause.end]
    found = []
    for who in clause.who:
        before = dialogue.text[: clause.start + said.find(who)]
        parts = re.split(r",? (?:and|&) ", who)
        found += [mention for part in parts if (mention := mention_of(part, before))]
    # "My biggest customer" names nobody.
    found = [
        who
        for who in found
        if not (
            who.name
            and who.name.islower()
            and is_common(who.name)
            and who.role
            and who.role not in RELATIONS
        )
    ]
    if clause.topic not in ABOUT_PEOPLE:
        # With nothing to say that it is a person, a bare word has to look like a name.
        return [
            who
            for who in found
            if who.role
            or not who.name
            or dialogue.people.called(who.name)
            or (who.name[0].isupper() and not is_common(who.name.lower()))
        ]
    if not found and dialogue.is_answered_at(clause.start) and _ASKS_NAME.search(dialogue.question):
        found = [Mention(name=value) for value in clause.values[:1]]
    if all(who.role or not who.name for who in found):
        return found
    pet = clause.topic is Topic.PET
    recent = dialogue.recent(clause.start)
    # A name that stands alone goes with what was said just before it.
    texts = [said, dialogue.question, *(recent if pet else recent[: len(said.split()) == 1])]
    roles = (role for text in texts if (role := role_in(text, pet=pet)))
    role = next(roles, "pet" if pet and clause.topic_confidence > _SURE_PET else None)
    return [replace(who, role=who.role or role) for who in found if who.name]


def carried_on(dialogue: Dialogue, clause: TaggedClause) -> Mention | None:
    """For a clause with no subject: in "gift for my aunt, mad about birds", it is the aunt."""
    if pronoun := _PRONOUN.search(dialogue.own, clause.start, clause.end):
        return Mention(pronoun=pronoun[0].lower())
    before = dialogue.own[max(0, clause.start - _REACH) : clause.start]
    for word in reversed([*FIRST_PERSON.finditer(before)]):
        if word[0].lower() not in ("my", "our") or clause.topic in _OWN_TOPICS:
            break
        if relative := _RELATIVE.match(before, word.start()):
            return Mention(role=plain_role(relative[1].lower()))
    return None
