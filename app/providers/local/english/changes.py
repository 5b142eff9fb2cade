"""Reads verbs that begin or end a state: move, join, quit, sell."""

import re
from dataclasses import replace

from spacy.tokens import Token

from app.providers.local.english import lexicon
from app.providers.local.english.clauses import Clause
from app.providers.local.english.findings import Finding, third_person, value_type
from app.providers.local.english.objects import next_word
from app.providers.local.english.phrases import Phrase, child, children, lemma, relation
from app.providers.local.english.states import ROLES, activity_of, read_habit, read_roles
from app.text.lexicon import OCCUPATIONS

_WORK_NOUNS = ("job", "role", "position", "internship", "work")


def read_beginning(clause: Clause) -> list[Finding] | None:
    """A verb that starts a state: move, join, become, switch, start."""
    verb, direct = clause.lemma, clause.part("dobj", "attr", "oprd")
    links = dict(
        reversed(
            clause.prepositions() + (clause.prepositions(direct) if direct is not None else [])
        )
    )
    for helper in (clause.part("advmod", "prt"), links.get("from")):
        links = dict(clause.prepositions(helper) if helper is not None else []) | links
    begun: list[tuple[str, Token | None]] = []
    if verb in ("move", "relocate", "emigrate", "immigrate") and direct is None and "to" in links:
        begun = (
            [("live in", links["to"])]
            if links["to"].pos_ == "PROPN" or not child(links["to"], "det")
            else []
        )
    elif (
        verb in ("start", "begin", "get", "land", "take", "accept")
        and direct is not None
        and lemma(direct) in _WORK_NOUNS
    ):
        firm = links.get("at") or links.get("with")
        begun = [
            ("work at", None if firm is not None and relation(firm) else firm),
            ("work as", links.get("as")),
        ]
    elif verb in ("start", "begin") and direct is None and ("at" in links or "as" in links):
        begun = [("work at", links.get("at")), ("work as", links.get("as"))]
    elif (
        verb == "join"
        and "as" in links
        and direct is not None
        and clause.phrase(direct).is_name
        and not child(direct, "det")
    ):
        begun = [("work at", direct), ("work as", links.get("as"))]
    elif verb == "end" and clause.particle == "up":
        begun = [("work as", links.get("as"))]
    elif (
        verb == "turn"
        and (age := next(filter(lambda t: t.is_digit, clause.verb.rights), None)) is not None
    ):
        return [Finding("is", f"{age.text} years old", "change")] if clause.tense == "past" else []
    elif verb == "promote" and clause.passive:
        rank = links.get("to")
        if rank is None and (inner := clause.part("xcomp", "advcl")) is not None:
            return [Finding("works as", re.sub("^to ", "", clause.phrase(inner).text), "change")]
        begun = [("work as", rank)]
    elif (
        verb in ("become", "go", "turn")
        and (state := clause.part("attr", "acomp", "oprd", "dobj")) is not None
    ):
        lasting = state.lower_ in lexicon.LASTING_ADJECTIVES or lemma(state) in OCCUPATIONS
        begun = [("be", state)] if lasting else []
    elif verb == "switch" and "to" in links and clause.phrase(links["to"]).has_name:
        begun = [("use", links["to"])]
    elif (
        verb in ("start", "begin")
        and (inner := clause.part("xcomp")) is not None
        and clause.tense != "future"
    ):
        now = replace(clause, verb=inner, tense="progressive")
        states = (
            read_roles(now)
            if lemma(inner) in ROLES
            else list(read_habit(replace(now, tense="present"), known_only=True))
        )
        return [replace(state, kind="change") for state in states if not clause.negated]
    values = [
        (state, Phrase.of(head, clause.timing | {t.head.i for t in links.values()}))
        for state, head in begun
        if head is not None
    ]
    values = [
        (state, value)
        for state, value in values
        if not value.is_passing and not value.head.like_num
    ]
    if not values:
        return None
    if clause.negated:
        return []
    if clause.tense in ("future", "progressive", "present"):
        aims = [("move to" if state == "live in" else state, value) for state, value in values]
        return [Finding(f"plans to {aim}", v.text, "plan", value_type(aim, v)) for aim, v in aims]
    return [
        Finding(third_person(state), v.text, "change", value_type(state, v)) for state, v in values
    ]


def _links(clause: Clause) -> list[tuple[str, Token]]:
    """The verb's prepositions, and those that follow a word like "out"."""
    helpers = children(clause.verb, "prt", "prep", "advmod")
    return clause.prepositions() + [link for word in helpers for link in clause.prepositions(word)]


def read_ending(clause: Clause) -> list[Finding] | None:
    particle = clause.particle or ("out" if next_word(clause) == "out" else "")
    verb = f"{clause.lemma} {particle}".strip()
    if verb not in (
        "quit",
        "stop",
        "give up",
        "leave",
        "sell",
        "cancel",
        "resign",
        "move out",
        "drop out",
    ):
        return None
    if clause.tense not in ("past", "perfect") and clause.verb.lower_ != "quit":
        return None
    target = clause.part("dobj", "xcomp") or next(
        (t for w, t in _links(clause) if w in ("from", "of")), None
    )
    if target is None or clause.negated:
        return []
    value = clause.phrase(target)
    bare = re.sub(r"^(?:their|the|an?) (?:old )?", "", value.text)
    told = Finding(f"{clause.verb.lower_} {particle}".strip(), value.text, "event")
    if target.pos_ != "VERB" and value.is_passing and lemma(target) not in _WORK_NOUNS:
        return []
    if lemma(target) in _WORK_NOUNS and verb != "stop":
        employer = next(
            (t for w, t in clause.prepositions(target) + clause.prepositions() if w == "at"), None
        )
        return [
            Finding("works at", clause.phrase(employer).text if employer is not None else "", "end")
        ]
    if target.pos_ == "VERB" or target.lower_.endswith("ing"):
        inner = replace(clause, verb=target, tense="present", ended=True)
        ends = read_roles(inner) if lemma(target) in ROLES else list(read_habit(inner))
        return (
            ends
            if child(target, "dobj", "prep")
            else [Finding("does", bare, "end"), told]
            if activity_of(target)
            else []
        )
    if verb in ("resign", "drop out"):
        state = "works at" if verb == "resign" else "studies at"
        return [
            Finding(state, bare, "end"),
            replace(told, predicate=f"{told.predicate} {target.head.lower_}"),
        ]
    if verb in ("sell", "cancel"):
        owned = value.determiner in ("my", "our") or value.has_name or verb == "sell"
        vehicle = lemma(target) in lexicon.VEHICLES
        ended = Finding("drives", "", "end") if vehicle else Finding("has", bare, "end")
        return [ended, told] if owned else []
    if value.is_name:
        return [Finding(state, bare, "end", "THING") for state in ("works at", "lives in", "uses")]
    if verb in ("quit", "give up") and not value.determiner:
        return [*(Finding(state, bare, "end") for state in ("drinks", "eats", "plays")), told]
    return []
