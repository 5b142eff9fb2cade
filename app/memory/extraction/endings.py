"""Finds the facts that a claim ends, and makes a claim that points at each of them.

Such a claim holds a digest of the value and not its words, so it outlives no erasure.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from app.database.models import Claim
from app.database.models.base import columns_of
from app.database.models.enums import ClaimKind
from app.memory.facts import names
from app.memory.facts.attributes import meaning
from app.memory.sources.derived import fact_text
from app.providers.protocols import KnownFact, Proposal, Said, Triple
from app.text import predicates
from app.text.people import INTRODUCES
from app.text.terms import terms

# These stay true of somebody who has left a town or sold a car.
_LASTING = (
    "taste",
    "origin",
    "birth",
    "name",
    "alias",
    "visited",
    "allergy",
    "eat",
    "drink",
    "standing request",
)
_CHANGE = re.compile(
    r"\b(?:not|no|never|now|instead|any ?more|again|sold|quit|stopped|left|died|forget|meant"
    r"|moved|switched|changed|upped|dropped)\b|n['’]t\b",
    re.IGNORECASE,
)


@dataclass
class Endings:
    claims: list[Claim] = field(default_factory=list)
    # Named by a language model on too little evidence. Each stands only if the judge agrees.
    doubtful: list[tuple[Claim, Said, Said]] = field(default_factory=list)
    # Endings that closed nothing. They are stored all the same: what they end may yet arrive.
    unmatched: int = 0


def resolve_endings(
    grounded: Sequence[tuple[Proposal, Claim]], known: Sequence[KnownFact]
) -> Endings:
    endings, held = Endings(), list(known)
    closed: dict[object, list[KnownFact]] = {}
    for proposal, claim in sorted(
        grounded, key=lambda pair: (pair[1].sequence_number, pair[1].position)
    ):
        named = [
            fact
            for fact in held
            if any(_is_same(fact, each) for each in proposal.replaces)
            and not _restates(claim, fact)
        ]
        certain = [fact for fact in named if proposal.from_rules or _is_evident(claim, fact)]
        endings.doubtful += [
            (
                _ending_of(fact, claim),
                as_said(claim),
                Said(fact_text(fact), fact.said_at.date(), fact.quote),
            )
            for fact in named
            if fact not in certain
        ]
        if claim.kind != ClaimKind.END:
            endings.claims.append(claim)
            if claim.kind == ClaimKind.STATE:
                held.append(
                    KnownFact(
                        subject=claim.subject,
                        predicate=claim.predicate,
                        object=claim.object,
                        said_at=claim.said_at,
                        quote=claim.source_quote,
                    )
                )
        elif not proposal.replaces:
            direct, certain = _by_value(claim, held)
            endings.claims.append(claim)
            closed.setdefault(claim.source_id, []).extend(direct)
        endings.claims += [_ending_of(fact, claim) for fact in certain]
        if claim.kind == ClaimKind.END:
            closed.setdefault(claim.source_id, []).extend(named + certain)
    endings.unmatched = sum(not facts for facts in closed.values())
    # "Sold the Fiat" is told by the fact that it closes. Only if there is none is it an event.
    endings.claims = [
        claim
        for claim in endings.claims
        if claim.kind != ClaimKind.EVENT
        or not any(
            set(terms(claim.object)) & set(terms(fact.object))
            for fact in closed.get(claim.source_id, ())
        )
    ]
    return endings


def _is_same(fact: KnownFact, named: Triple) -> bool:
    a, b = (
        meaning(fact.predicate, fact.object),
        meaning(names.predicate_name(named.predicate), named.object),
    )
    return fact.subject == names.entity_name(named.subject) and (a.slot, a.key) == (b.slot, b.key)


def _restates(claim: Claim, fact: KnownFact) -> bool:
    new, old = meaning(claim.predicate, claim.object), meaning(fact.predicate, fact.object)
    return claim.kind != ClaimKind.END and (claim.subject, new.key) == (fact.subject, old.key)


def _is_evident(claim: Claim, fact: KnownFact) -> bool:
    """The user's words tell of a change, and name the fact's value or give another for it."""
    quote = claim.source_quote or ""
    new, old = meaning(claim.predicate, claim.object), meaning(fact.predicate, fact.object)
    if new.group == old.group == "home" and claim.kind != ClaimKind.END:
        return False  # the gazetteer settles it, or else the judge
    names_it = not set(terms(quote)).isdisjoint(terms(fact.object))
    is_rival = claim.subject == fact.subject and new.group is not None and new.group == old.group
    return is_rival or (names_it and claim.subject == fact.subject and bool(_CHANGE.search(quote)))


def _by_value(ending: Claim, held: Sequence[KnownFact]) -> tuple[list[KnownFact], list[KnownFact]]:
    """The facts of its own slot that it names, which the timeline closes, and those of others."""
    sense, words = meaning(ending.predicate, ending.object), set(terms(ending.object))
    own = [
        (fact, meaning(fact.predicate, fact.object))
        for fact in held
        if fact.subject == ending.subject
    ]
    direct = [
        fact
        for fact, other in own
        if other.slot == sense.slot and other.negative == sense.negative and sense.names(other)
    ]
    others = []
    for fact, other in own:
        value = set(terms(fact.object))
        if fact in direct or not words or not value or not (words <= value or value <= words):
            continue
        in_own_words = fact.predicate in (predicates.SAID, predicates.DESCRIBED)
        if in_own_words or not (
            direct or other.attribute in _LASTING or INTRODUCES.fullmatch(fact.predicate)
        ):
            others.append(fact)
    return direct, others


def _ending_of(fact: KnownFact, claim: Claim) -> Claim:
    sense = meaning(fact.predicate, fact.object)
    pointing = {
        "id": None,
        "kind": ClaimKind.END,
        "subject": fact.subject,
        "slot": fact.slot or sense.slot,
        "rivals": [sense.key],
        "predicate": "ends",
        "object": "",
        "object_is_entity": False,
        "is_constraint": False,
        "valid_until": None,
        "holds_at": claim.said_at,
    }
    return Claim(
        **{
            name: value
            for name, value in (columns_of(claim) | pointing).items()
            if value is not None
        }
    )


def as_said(claim: Claim) -> Said:
    statement = fact_text(claim)
    return Said(
        f"no longer: {statement}" if claim.kind == ClaimKind.END else statement,
        claim.said_at.date(),
        claim.source_quote,
    )
