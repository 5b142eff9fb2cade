"""Messages, and the threads that hold them."""

import re
from datetime import date

from sqlalchemy import Integer, cast, func

from app.database.models import Claim, Message, Thread
from app.database.models.threads import MessagePassage
from app.jobs.kinds import JobKind
from app.memory.sources.descriptions import ClaimSourceTable, MemoryTable
from app.search.specs import CorpusSpec, epoch_seconds, passage_vectors
from app.text.dates import time_phrases
from app.text.private import without_private
from app.text.recalled import without_recalled
from app.text.terms import term_hashes

_FIRST_PERSON = re.compile(r"\b(?:i|im|my|we|our)\b", re.IGNORECASE)


def message_columns(role: str, content: str) -> dict[str, object]:
    """What word search and ranking need of a message. They are stored with it."""
    text = without_private(said := without_recalled(content))
    opening = text[:1000] if role == "user" else ""
    dated = bool(time_phrases(opening, date(2000, 1, 1))) if opening else False
    return {
        "terms": term_hashes(text),
        "self_disclosure": bool(_FIRST_PERSON.search(opening)) + 2 * dated,
        "is_private": text != said,
    }


THREADS = MemoryTable(model=Thread, stored_at=Thread.created_at, export_order=(Thread.created_at,))

MESSAGES = ClaimSourceTable(
    model=Message,
    kind="message",
    stored_at=Message.received_at,
    index_job=JobKind.INDEX_MESSAGES,
    embedding_model=Message.embedding_model,
    embeddable=~Message.is_summary,
    keeps_tokens=True,
    preview=Message.content,
    passages=MessagePassage,
    claim_column=Claim.message_id,
    # Questions name people, and turns say "I".
    heading=lambda message: message.name,
    speaker=lambda message: message.name or message.role,
    search_columns=lambda message: message_columns(message.role, message.content),
    corpus=CorpusSpec(
        Message,
        "messages",
        passage_vectors(Message, MessagePassage),
        numbers={
            "sequence": Message.sequence_number,
            "said": epoch_seconds(Message.created_at),
            "offset": Message.utc_offset,
            "self_disclosure": Message.self_disclosure,
            "themes": Message.themes,
            "is_private": cast(Message.is_private, Integer),
            "asks": cast(func.strpos(func.right(Message.content, 200), "?") > 0, Integer),
            "is_user": cast(Message.role == "user", Integer),
            "received": epoch_seconds(Message.received_at),
        },
        labels={
            "thread": Message.thread_id,
            "speaker": Message.name,
            "model": Message.embedding_model,
        },
        condition=~Message.is_summary & ~Message.is_discarded,
    ),
)
