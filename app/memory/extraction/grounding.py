"""Checks each proposed fact against the messages, and turns those that hold up into claims."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from app.database.models import Claim
from app.database.models.enums import ClaimKind
from app.extractor.protocols import Proposal
from app.memory.extraction.checks import checked
from app.memory.extraction.claims import SELF_REFERENCE, claim_of
from app.memory.extraction.quotes import find_quote
from app.memory.extraction.rejections import Rejected, Rejection
from app.memory.extraction.utterances import Utterance
from app.memory.extraction.window import Window
from app.memory.facts import names
from app.memory.facts.attributes import meaning
from app.text.people import UNNAMED, People
from app.text.splitting import question_in, sentence_spans

_SENTENCE_REACH = 300


@dataclass(frozen=True)
class Grounded:
    """A proposal that holds up, with its claim and the words around it."""

    proposal: Proposal
    claim: Claim
    # The writer's own words: the sentence that says it, its turn, and their turn before that.
    sentence: str
    turn: str
    previous_turn: str

    @property
    def is_ending(self) -> bool:
        """An ending in so many words, or the denial of an allergy or a medicine."""
        sense = meaning(self.claim.predicate, self.claim.object)
        denies = sense.negative and sense.attribute in ("allergy", "take")
        return self.claim.kind == ClaimKind.END or sense.ends or denies


def ground(proposals: Sequence[Proposal], window: Window) -> tuple[list[Grounded], list[Rejection]]:
    """The proposals that hold up, and those that do not."""
    kept: dict[object, Grounded] = {}
    rejected = []
    people = People.of((fact.subject, fact.predicate, fact.object) for fact in window.facts)
    for proposal in proposals:
        try:
            if not (proposal.subject and proposal.predicate):
                raise Rejected("incomplete")
            source, quote = find_quote(proposal, window)
            if not proposal.from_rules:
                if proposal.subject.lower() == "you" and re.match(r"(?:i|my)\b", quote[0], re.I):
                    # A small model may address the user.
                    proposal = proposal.model_copy(update={"subject": names.USER})
                proposal = checked(proposal, source, quote, window)
                proposal = _without_invented_end(_with_known_subject(proposal, people), source)
            claim = claim_of(proposal, source, quote)
            if not claim.predicate or not (claim.object or claim.kind == ClaimKind.END):
                raise Rejected("incomplete")
        except Rejected as why:
            rejected.append(Rejection.of(proposal, why))
            continue
        # In "I work at Acme and Globex", a quote of "Globex" belongs with the one before it.
        if quote.string.endswith((" and ", " & "), 0, quote.start()) and len(quote[0].split()) < 4:
            siblings = [
                each.claim
                for each in kept.values()
                if (each.claim.source_id, each.claim.slot) == (claim.source_id, claim.slot)
            ]
            claim.position = siblings[-1].position if siblings else claim.position
        identity = (
            claim.source_id,
            claim.kind,
            claim.subject,
            claim.predicate,
            claim.object,
            *proposal.replaces,
            *proposal.doubts,
        )
        sentence = _sentence_around(quote, window.prompt_for(source))
        grounded = Grounded(
            proposal, claim, sentence, quote.string.strip(), window.own_before(source)
        )
        kept.setdefault(identity, grounded)
    return list(kept.values()), rejected


def _sentence_around(quote: re.Match[str], prompt: str) -> str:
    """A turn of a word or two is read with the question that it answers."""
    own, start = quote.string, max(0, quote.start() - _SENTENCE_REACH)
    near = own[start : quote.end() + _SENTENCE_REACH]
    spans = [
        (a, b)
        for a, b in sentence_spans(near)
        if start + a < quote.end() and quote.start() < start + b
    ]
    sentence = near[spans[0][0] : spans[-1][1]]
    return f"{question_in(prompt).rstrip('?')} {sentence}" if len(own.split()) <= 3 else sentence


def _with_known_subject(proposal: Proposal, people: People) -> Proposal:
    """ "user's sister" is Anna if she is the only sister, and "Priya" is the one Priya Raman."""
    subject = names.entity_name(proposal.subject)
    if (
        SELF_REFERENCE.fullmatch(subject)
        or "(" in subject
        or any(p.subject == subject and p.name for p in people.known)
    ):
        return proposal
    role = subject.removeprefix(UNNAMED)
    meant = (
        people.in_role(role)
        if role != subject
        else people.called(subject)
        if " " not in subject
        else []
    )
    return (
        proposal.model_copy(update={"subject": meant[0].subject}) if len(meant) == 1 else proposal
    )


def _without_invented_end(proposal: Proposal, source: Utterance) -> Proposal:
    """A small model fills every date with the message's own, which would end the fact at once."""
    is_invented = (
        proposal.kind in ("state", "change")
        and proposal.ends_on == source.said_at.date()
        and not re.search(r"\b(?:today|tonight|until|till)\b", source.text, re.IGNORECASE)
    )
    return proposal.model_copy(update={"ends_on": None}) if is_invented else proposal
