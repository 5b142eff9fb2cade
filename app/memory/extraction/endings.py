"""Finds the facts that a claim is meant to end, and acts on what `evidence.py` says of each.

A claim that points at a fact holds a digest of its value and not its words, so it outlives no
erasure.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from app.database.models import Claim
from app.database.models.base import columns_of
from app.database.models.enums import ClaimKind
from app.extractor.protocols import KnownFact, Said, Triple
from app.memory.extraction.evidence import Evidence, evidence, is_vital
from app.memory.extraction.grounding import Grounded
from app.memory.facts import names
from app.memory.facts.attributes import meaning
from app.memory.sources.derived import fact_text
from app.text import predicates
from app.text.people import INTRODUCES
from app.text.terms import terms

# These stay true of somebody who has left a town or sold a car.
_LASTING = ("taste", "origin", "birth", "name", "alias", "visited", "allergy", "eat", "drink")


@dataclass
class Endings:
    claims: list[Claim] = field(default_factory=list)
    # Named by a language model on too little evidence. Each stands only if the judge agrees.
    doubtful: list[tuple[Claim, Said, Said]] = field(default_factory=list)
    # Those that there was no evidence for at all.
    refused: list[tuple[Said, Said]] = field(default_factory=list)
    # Endings that closed nothing. They are stored all the same: what they end may yet arrive.
    unmatched: int = 0


def resolve_endings(grounded: Sequence[Grounded], known: Sequence[KnownFact]) -> Endings:
    endings, held = Endings(), list(known)
    closed: dict[object, list[KnownFact]] = {}
    for each in sorted(grounded, key=lambda g: (g.claim.sequence_number, g.claim.position)):
        claim = each.claim
        # An ending that is stored closes its value in the timeline, whenever that arrives.
        is_stored = not each.is_ending or (
            not (each.proposal.replaces or each.proposal.doubts) and _may_be_stored(each)
        )
        own_slot, others = _by_value(claim, held) if each.is_ending else ([], [])
        named = _among(held, each.proposal.replaces, claim) or others + own_slot * (not is_stored)
        ended = _settle(each, named, _among(held, each.proposal.doubts, claim), endings)
        if is_stored:
            endings.claims.append(claim)
        if each.is_ending or ended:
            closed.setdefault(claim.source_id, []).extend(ended + own_slot * is_stored)
        if claim.kind == ClaimKind.STATE and is_stored:
            held.append(as_known(claim))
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


def _may_be_stored(ending: Grounded) -> bool:
    """Its words are weighed against the very fact that it would close. A plain denial, such as a
    dislike, needs no more than its own words, unless it is of an allergy or a medicine."""
    fact = as_known(ending.claim)
    is_denial = ending.claim.kind != ClaimKind.END and not is_vital(fact)
    return is_denial or evidence(ending, fact) is Evidence.ENOUGH


def _settle(
    ending: Grounded, named: Sequence[KnownFact], doubted: Sequence[KnownFact], endings: Endings
) -> list[KnownFact]:
    """Returns the facts that it ends."""
    claim, ended, unsettled = ending.claim, [], list(doubted)
    for fact in named:
        verdict = evidence(ending, fact)
        pair = as_said(claim), Said(fact_text(fact), fact.said_at.date(), fact.quote)
        if verdict is Evidence.ENOUGH:
            ended.append(fact)
        elif ending.proposal.from_rules:
            unsettled.append(fact)
        elif verdict is Evidence.DOUBTFUL:
            endings.doubtful.append((_pointing(claim, predicates.ENDS, fact), *pair))
        else:
            endings.refused.append(pair)
            # One medicine in place of another: both are shown, with their dates.
            unsettled += [fact] * (meaning(fact.predicate, fact.object).slot == claim.slot)
    endings.claims += [_pointing(claim, predicates.ENDS, fact) for fact in ended]
    # A fact in doubt still holds. A constraint stays in the profile, beside the later words.
    endings.claims += [_pointing(claim, predicates.DOUBTS, fact) for fact in unsettled]
    successors = unsettled + ended * (claim.kind == ClaimKind.STATE)
    if predicates.is_quote(claim) and any(fact.is_constraint for fact in successors):
        claim.is_constraint, claim.kind = True, ClaimKind.STATE
    return ended


def _among(held: Sequence[KnownFact], triples: Sequence[Triple], claim: Claim) -> list[KnownFact]:
    """Those that the triples mean. A claim does not end what it says again."""

    def identity(subject: str, predicate: str, value: str) -> tuple[str, str, str]:
        sense = meaning(predicate, value)
        return subject, sense.slot, sense.key

    meant = {
        identity(names.entity_name(t.subject), names.predicate_name(t.predicate), t.object)
        for t in triples
    }
    if claim.kind != ClaimKind.END:
        meant.discard(identity(claim.subject, claim.predicate, claim.object))
    return [f for f in held if meant and identity(f.subject, f.predicate, f.object) in meant]


def _by_value(ending: Claim, held: Sequence[KnownFact]) -> tuple[list[KnownFact], list[KnownFact]]:
    """The triples of its own slot that have its value, and else those of other slots that do."""
    sense, words = meaning(ending.predicate, ending.object), set(terms(ending.object))
    own_slot, others = [], []
    for fact in held:
        if fact.subject != ending.subject or predicates.is_quote(fact):
            continue
        other, value = meaning(fact.predicate, fact.object), set(terms(fact.object))
        is_denied = other.negative != sense.negative and ending.kind != ClaimKind.END
        if other.slot == sense.slot and sense.names(other):
            own_slot += [fact] * (other.negative == sense.negative or is_denied)
        elif words and value and (words <= value or value <= words):
            is_lasting = other.attribute in _LASTING or INTRODUCES.fullmatch(fact.predicate)
            others += [] if is_lasting else [fact]
    return own_slot, [] if own_slot else others


def _pointing(claim: Claim, predicate: str, fact: KnownFact) -> Claim:
    sense = meaning(fact.predicate, fact.object)
    pointing = {
        "id": None,
        "kind": ClaimKind.END,
        "subject": fact.subject,
        "slot": fact.slot or sense.slot,
        "rivals": [sense.key],
        "predicate": predicate,
        "object": "",
        "statement": None,
        "planned_for": None,
        "object_is_entity": False,
        "is_constraint": False,
        "valid_until": None,
        "holds_at": claim.said_at,
    }
    columns = columns_of(claim) | pointing
    return Claim(**{name: value for name, value in columns.items() if value is not None})


def as_known(claim: Claim) -> KnownFact:
    return KnownFact(
        subject=claim.subject,
        predicate=claim.predicate,
        object=claim.object,
        said_at=claim.said_at,
        quote=claim.source_quote,
        is_constraint=claim.is_constraint,
    )


def as_said(claim: Claim) -> Said:
    statement = fact_text(claim)
    return Said(
        f"no longer: {statement}" if claim.kind == ClaimKind.END else statement,
        claim.said_at.date(),
        claim.source_quote,
    )
