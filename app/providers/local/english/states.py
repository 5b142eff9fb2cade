"""Reads what holds for now: tastes, habits, and where someone lives or works."""

import re
from collections.abc import Iterator
from dataclasses import replace

from spacy.tokens import Token

from app.providers.local.english import lexicon
from app.providers.local.english.clauses import Clause
from app.providers.local.english.copula import read_taste
from app.providers.local.english.findings import Finding, lasting_state
from app.providers.local.english.objects import objects
from app.providers.local.english.phrases import Phrase, child, lemma, listed, relation

# Verbs that are usually about the moment, but not with one of these objects.
_LASTING_USES = {
    "keep": "bee chicken hen goat kosher halal journal diary garden fish",
    "hold": "licence license certificate certification degree passport citizenship belt visa phd",
    "get": "migraine hayfever seasick carsick eczema",
    "need": "cane wheelchair glass insulin crutch inhaler",
    "know": "python java rust sql javascript french spanish german english japanese chinese code",
    "see": "therapist psychiatrist physio counsellor counselor specialist",
}


# Each preposition of these verbs is a fact of its own: "I work at Acme as a welder".
ROLES = {
    "live": ("in", "with", "near", "on", "at"),
    "work": ("at", "for", "as", "in", "on", "from"),
}


def read_liking(clause: Clause) -> list[Finding] | None:
    cannot_stand = clause.lemma in ("stand", "bear") and clause.negated and clause.able
    if not cannot_stand and clause.lemma not in lexicon.LIKING | lexicon.DISLIKING:
        return None
    if clause.tense in ("past", "progressive", "future") and not clause.former:
        return []
    if clause.able and not cannot_stand:
        return []
    target = clause.part("dobj", "xcomp")
    if cannot_stand:
        clause = replace(clause, negated=False, able=False, ended=False)
    findings = []
    for value in map(clause.phrase, listed(target) if target is not None else []):
        inner = child(value.head, "dobj") if value.head.pos_ == "VERB" else None
        vague = value.is_passing and not _is_generic(value)
        vague |= inner is not None and Phrase.of(inner).points_at_the_conversation
        vague |= (
            value.head.pos_ == "VERB"
            and lemma(value.head) in lexicon.PASSING_VERBS
            and inner is None
        )
        # "I love the colours" is about something in view; "I love the sea" is too rare to tell.
        in_view = target is not None and clause.phrase(target).determiner in (
            "the",
            "his",
            "her",
            "their",
            "my",
            "our",
        )
        if not vague and (not in_view or value.has_name):
            findings += read_taste(clause, value, liking=clause.lemma in lexicon.LIKING)
    return findings


def _is_generic(value: Phrase) -> bool:
    """A bare, qualified plural speaks of a kind: "cold showers", "short answers"."""
    plural = value.head.tag_ == "NNS" and len(value.tokens) > 1
    return (
        plural
        and not value.determiner
        and not value.points_at_the_conversation
        and not child(value.head, "nummod")
    )


def read_roles(clause: Clause) -> list[Finding]:
    findings = []
    links = clause.prepositions()
    # The parser often hangs the second preposition on the first one's object.
    links += [
        link
        for _, target in links
        for link in clause.prepositions(target)
        if link[0] in ("as", "with", "at")
    ]
    links += [
        link
        for word, target in links
        if word == "with"
        for link in clause.prepositions(target)
        if link[0] == "in"
    ]
    taken = clause.timing | {target.head.i for _, target in links}
    for word, target in links:
        for head in listed(target):
            value = Phrase.of(head, taken)
            if word not in ROLES[clause.lemma] or value.is_passing:
                continue
            if (
                word == "on"
                and clause.tense == "progressive"
                and lemma(head) not in lexicon.UNDERTAKINGS
            ):
                continue
            findings += lasting_state(clause, f"{clause.lemma} {word}", value)
    return findings


def activity_of(verb: Token) -> str | None:
    """The -ing form, if the verb names a pastime or habit by itself."""
    word = verb.lower_
    stems = (lemma(verb), word[:-3], word[:-3] + "e", word[:-4])
    base = next(
        (stem for stem in stems[: 4 if word.endswith("ing") else 1] if stem in lexicon.ACTIVITIES),
        None,
    )
    if base is None or word.endswith("ing"):
        return base and word
    doubled = re.fullmatch(r"[^aeiou]*[aeiou][mnt]", base)
    return (base + base[-1] if doubled else base.removesuffix("e")) + "ing"


def is_continuing(clause: Clause) -> bool:
    """ "I've played chess for years" and "I've never owned a car" speak of the present."""
    if clause.tense != "perfect":
        return False
    words = {token.lower_ for token in clause.verb.subtree}
    lasting = clause.lemma in lexicon.STATIVE_VERBS | lexicon.ACTIVITIES | lexicon.PURSUITS | {
        "have"
    }
    return lasting and (
        clause.verb.tag_ == "VBG" or bool(words & {"since", "for", "always", "never"})
    )


def read_habit(clause: Clause, *, known_only: bool = False) -> Iterator[Finding]:
    verb = (
        {"get": "have"}.get(clause.lemma, clause.lemma)
        if clause.verb.lower_ == "got"
        else clause.lemma
    )
    if clause.passive:
        for word, target in clause.prepositions():
            if f"{clause.verb.lower_} {word}" in lexicon.ATTITUDES:
                state = (
                    "live in" if verb in ("base", "locate") else f"be {clause.verb.lower_} {word}"
                )
                yield from lasting_state(clause, state, clause.phrase(target))
                return
        if clause.verb.lower_ in lexicon.LASTING_ADJECTIVES:
            yield from lasting_state(clause, "be", clause.verb.lower_)
        return
    known = verb in lexicon.STATIVE_VERBS | lexicon.ACTIVITIES | lexicon.PURSUITS
    if (known_only and not known) or (clause.able and verb not in lexicon.ABILITIES):
        return
    if clause.particle and verb == "work" and clause.direct_object is not None:
        return  # "work out the total"
    known |= clause.able
    found = list(objects(clause))
    bare = not found or clause.negated or clause.ended or found[0][1].is_passing
    if bare and not clause.part("dobj", "xcomp") and (activity := activity_of(clause.verb)):
        yield from lasting_state(clause, "do", activity)
        return
    for joint, value in found:
        if _is_lasting(clause, verb, value, known=known):
            yield from lasting_state(clause, verb + joint, value, sure=known or verb == "have")


def _is_lasting(clause: Clause, verb: str, value: Phrase, *, known: bool) -> bool:
    head = lemma(value.head)
    if head in _LASTING_USES.get(verb, "").split() and value.determiner not in (
        "the",
        "this",
        "my",
    ):
        return True
    if (
        value.is_passing
        and value.has_name
        and not value.determiner
        and verb not in lexicon.PASSING_VERBS
    ):
        return not value.points_at_the_conversation  # "I edit video in Resolve"
    if value.points_at_the_conversation or (
        clause.when and clause.when.lead not in ("for", "since", "until")
    ):
        return False
    if value.is_passing and not (
        known and (_is_generic(value) or value.head.lower_ in lexicon.HABIT_WORDS)
    ):
        routine = clause.habitual or (known and clause.negated)
        return routine and head in lexicon.MEALS | {"shower", "nap"}
    if verb == "have":
        if clause.verb.tag_ == "VBG" or value.determiner in ("some", "my", "our"):
            return False
        named = any(lemma(token) in ("name", "call") for token in value.head.children)
        return (
            value.determiner != "the"
            and not clause.part("xcomp", "ccomp")
            and not (named and relation(value.head))
        )
    if verb in lexicon.PASSING_VERBS:
        own = "own" in value.text.split() or (verb, value.head.head.lower_) == ("believe", "in")
        return own or (
            clause.habitual
            and verb in ("make", "call", "keep", "spend", "get", "see", "help", "sleep", "skip")
        )
    if verb == "use" and clause.negated and not value.has_name:
        return False
    if known or clause.habitual or value.has_name:
        return True
    # An unknown verb after "we" is usually a story told in the present tense.
    return value.determiner != "the" and (
        clause.subject.lower_ != "we"
        or bool(clause.when)
        or (clause.verb.dep_ == "ROOT" and not clause.verb.conjuncts)
    )
