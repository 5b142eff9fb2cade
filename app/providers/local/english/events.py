"""Reads what happened once, and what is planned."""

import re
from collections.abc import Iterator
from dataclasses import replace

from app.providers.local.english import lexicon
from app.providers.local.english.clauses import Clause
from app.providers.local.english.findings import Finding, lasting_state, value_type
from app.providers.local.english.objects import next_word, objects
from app.providers.local.english.phrases import lemma

# In the past, these tell of a stretch of life even without "for years".
_OCCUPYING = ("major", "study", "teach", "coach", "own", "intern")


_MILESTONES = ("graduate", "marry", "engage", "divorce", "retire", "die", "pass", "adopt")


def read_plan(clause: Clause) -> Iterator[Finding]:
    far_off = clause.when is not None and (clause.when.period.last - clause.today).days > 6
    if clause.passive and clause.lemma in lexicon.LIFE_VERBS and far_off:
        yield Finding("plans to get", clause.verb.lower_, "plan")
        return
    for joint, value in objects(clause):
        weighty = value.has_name or lemma(value.head) in lexicon.LIFE_NOUNS
        weighty |= lemma(value.head) in lexicon.SCHOOLING - {"test"}
        # "I'll be walking the Camino" is arranged; "I'll try Python" is only a thought.
        firm = (
            clause.when is not None
            or clause.lemma in lexicon.LIFE_VERBS
            or clause.verb.tag_ == "VBG"
        )
        if not value.is_passing and firm and (weighty or far_off) and clause.lemma != "be":
            verb_phrase = clause.lemma + joint
            yield Finding(
                f"plans to {verb_phrase}", value.text, "plan", value_type(verb_phrase, value)
            )


def read_event(clause: Clause) -> Iterator[Finding]:
    verb = clause.lemma
    said = clause.verb.lower_
    if clause.passive:
        said = f"{'got' if verb in ('marry', 'engage', 'divorce') else 'was'} {said}"
    elif clause.verb.tag_ == "VBG":
        return
    elif clause.tense == "perfect":
        said = f"has {said}"
    life = verb in lexicon.LIFE_VERBS or (verb, clause.particle or next_word(clause)) in (
        ("pass", "away"),
        ("pay", "off"),
    )
    dated = clause.when is not None and clause.when.period.first < clause.today
    found = list(objects(clause))
    if verb == "bear" and clause.when:
        when = clause.verb.doc.text[clause.when.start : clause.when.end]
        yield Finding("was born in", re.sub(r"^(?:in|on) ", "", when))
    elif life and verb in _MILESTONES and not found:
        milestone = "passed away" if verb == "pass" else clause.verb.lower_
        yield Finding("got" if clause.passive else "has", milestone, "event")
    for joint, value in found:
        weighty = (lemma(value.head) in lexicon.LIFE_NOUNS and value.head.tag_ != "NNS") or lemma(
            value.head
        ) in ("twin", "loan")
        schooling = lemma(value.head) in lexicon.SCHOOLING and (
            lemma(value.head) != "test" or verb == "pass"
        )
        if schooling and verb not in lexicon.UNEVENTFUL and not value.points_at_the_conversation:
            yield Finding(said + joint, value.text, "event")
            continue
        if verb == "raise" and not clause.passive:
            continue
        if value.is_passing or (
            verb in ("buy", "purchase")
            and not (weighty or value.has_name or value.determiner in ("a", "an"))
        ):
            continue
        if verb in _OCCUPYING or (verb in lexicon.STATIVE_VERBS | {"do"} and _lasted(clause)):
            yield from lasting_state(replace(clause, tense="past"), verb + joint, value)
        elif verb == "bear" and not any(char.isdigit() for char in value.text):
            yield Finding("was born in", value.text, "state", "PLACE")
        elif (
            life
            or (weighty and verb not in lexicon.UNEVENTFUL)
            or (
                verb not in lexicon.PASSING_VERBS - lexicon.EVENTFUL_AT_TIMES
                and (dated or (value.has_name and verb != "use"))
            )
        ):
            yield Finding(
                said + joint,
                value.text,
                "event",
                value_type(verb + joint, value),
                sure=life or weighty,
            )


def _lasted(clause: Clause) -> bool:
    words = {token.lower_ for token in clause.verb.subtree}
    return bool(words & {"years", "until", "college", "school", "university", "professionally"})
