"""Gives a proposal that has passed its checks the spelling and the times of a claim."""

import re
from datetime import UTC, date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from app.database.models import Claim
from app.database.models.enums import ClaimKind
from app.extractor.protocols import Proposal
from app.kit import clock
from app.memory.extraction.utterances import Utterance
from app.memory.facts import names
from app.memory.facts.attributes import meaning
from app.text.dates import Precision

# A change told within this time is news about the present; an older one is history.
_NEWS = timedelta(days=366)
_DATE_CHARS = {"year": len("2027"), "month": len("2027-03")}
SELF_REFERENCE = re.compile(r"^(?:user|i|me|myself)(?=$|'s )")


def claim_of(proposal: Proposal, message: Utterance, quote: re.Match[str]) -> Claim:
    said_at = message.said_at
    speaker = names.entity_name(message.name or names.USER)
    subject = SELF_REFERENCE.sub(lambda _: speaker, names.entity_name(proposal.subject), count=1)
    predicate = names.predicate_name(proposal.predicate)
    is_entity = proposal.object_type is not None
    value = (names.entity_name if is_entity else names.literal)(proposal.object)
    kind = proposal.kind
    start = _day_start(proposal.starts_on, said_at) if proposal.starts_on else said_at
    end = _day_end(proposal.ends_on, said_at) if proposal.ends_on else None
    planned_for = None
    if start > said_at or kind == "plan":
        # A plan is true from when it is told until its day has passed. It has an attribute
        # of its own, so it closes nothing.
        if (
            proposal.starts_on
            and (last := _last_day(proposal.starts_on, proposal.precision)) >= said_at.date()
        ):
            # What changes on that day goes on after it, and a model's sentence names the day.
            lasts = kind == "change" and proposal.statement
            end = end or (None if lasts else _day_end(last, said_at))
            planned_for = proposal.starts_on.isoformat()[: _DATE_CHARS.get(proposal.precision)]
        if not predicate.startswith("plans"):
            predicate, value, is_entity = "plans that", f"{subject} {predicate} {value}", False
        kind, start = "state", said_at
    if kind == "event":
        end = None  # it stays true that it happened
    sense = meaning(predicate, value)
    if kind == "event" and sense.group:
        kind = "change"
    is_history = kind == "event" or (end is not None and end <= said_at)
    is_history |= kind in ("change", "end") and said_at - start > _NEWS
    return Claim(
        dataset_id=message.dataset_id,
        message_id=message.message_id,
        note_id=message.note_id,
        subject=subject,
        subject_type=names.entity_type(proposal.subject_type),
        predicate=predicate,
        object=value[: names.MAX_OBJECT],
        object_is_entity=is_entity and bool(value),
        object_type=names.entity_type(proposal.object_type),
        slot=sense.slot,
        kind=ClaimKind.STATE if kind == "change" else ClaimKind(kind),
        confidence=min(1.0, max(0.0, proposal.confidence)),
        source_quote=quote[0][: names.MAX_QUOTE],
        statement=names.literal(proposal.statement or "") or None,
        planned_for=planned_for,
        is_constraint=proposal.is_constraint,
        dated=proposal.starts_on is not None,
        valid_at=start,
        valid_at_precision=proposal.precision if start != said_at else "day",
        valid_until=end if end is None else max(start, end),
        utc_offset=clock.offset_minutes(said_at),
        said_at=said_at,
        holds_at=start if is_history else said_at,
        sequence_number=message.number,
        position=quote.start(),
        rivals=[],
    )


def _day_start(day: date, said_at: datetime) -> datetime:
    """The first moment that has this date both for the speaker and in UTC. Today is now."""
    if day == said_at.date():
        return said_at
    start = max(datetime.combine(day, time(), zone) for zone in (said_at.tzinfo, UTC))
    return min(start, said_at) if day < said_at.date() else start


def _last_day(first: date, precision: Precision) -> date:
    ends = {"year": relativedelta(month=12, day=31), "month": relativedelta(day=31)}
    return first + ends.get(precision, relativedelta())


def _day_end(day: date, said_at: datetime) -> datetime:
    return datetime.combine(day, time(23, 59, 59, 999_000), said_at.tzinfo)
