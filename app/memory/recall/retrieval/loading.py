"""Loads the messages, facts and claims that ranking chose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from itertools import starmap
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Integer, Uuid, any_, bindparam, func, or_, select, union
from sqlalchemy.dialects.postgresql import ARRAY

from app.database.models import Claim, Fact, Message
from app.database.models.base import Json
from app.database.models.enums import Withdrawal
from app.database.models.threads import MessagePassage
from app.database.statements import AnyRow, AnySelect
from app.memory.facts.deletions import Deletion, read_deletions, withdrawn_claims
from app.memory.facts.queries import all_facts, facts_from, types_of
from app.memory.recall.query.understanding import Search
from app.memory.recall.ranking.facts import anchor
from app.memory.recall.schemas import RecalledFact
from app.memory.sources import CLAIM_SOURCES
from app.memory.sources.derived import FACT_CORPUS
from app.memory.sources.messages import MESSAGES
from app.memory.sources.metadata import fact_metadata, message_metadata
from app.search.extras import Extras
from app.text.terms import term_hashes

# For the search cache: a row's size beside its text, and its text's with what is made of that.
_ROW_BYTES = 1500
_BYTES_PER_CHAR = 6


@dataclass(eq=False)
class FoundMessage:
    """Each field is the column of its name. Recalls share one, so it is never changed."""

    id: UUID
    dataset_id: UUID
    thread_id: UUID
    sequence_number: int
    role: str
    name: str | None
    content: str
    created_at: datetime
    utc_offset: int
    received_at: datetime
    themes: int

    @property
    def speaker(self) -> str:
        return self.name or self.role

    @property
    def place(self) -> tuple[UUID, int]:
        return self.thread_id, self.sequence_number


class ClaimState(NamedTuple):
    """A claim, with the state of its fact. It says what in its source no longer holds."""

    source_id: UUID
    fact_id: UUID
    predicate: str
    object: str
    source_quote: str | None
    withdrawn: Withdrawal | None
    valid_until: datetime | None
    invalid_at: datetime | None
    dataset_id: UUID


# Every recall runs these, and building a statement takes longer than running it.
_DATASET, _IDS = bindparam("dataset", type_=Uuid), any_(bindparam("ids", type_=ARRAY(Uuid)))
_MESSAGES = select(*(getattr(Message, each.name) for each in fields(FoundMessage))).where(
    Message.dataset_id == _DATASET, Message.id == _IDS
)
_SOURCES = [source.claim_column for source in CLAIM_SOURCES]
_CLAIMS = (
    select(
        func.coalesce(*_SOURCES),
        *(Claim.fact_id, Claim.predicate, Claim.object, Claim.source_quote),
        *(Claim.withdrawn, Fact.valid_until, Fact.invalid_at, Claim.dataset_id),
    )
    .join_from(Claim, Fact)
    .where(Claim.dataset_id == _DATASET, or_(*(source == _IDS for source in _SOURCES)))
)
_THEIR_TERMS = union(
    *(
        select(func.unnest(table.terms))
        .where(table.dataset_id == _DATASET, table.id == _IDS)
        .correlate(None)
        for table in (source.model for source in CLAIM_SOURCES)
    )
)
_DELETIONS = withdrawn_claims(_DATASET).where(
    Fact.terms.overlap(func.array(_THEIR_TERMS.scalar_subquery()))
    | Fact.terms.overlap(bindparam("terms", type_=ARRAY(Integer)))
)
_FACT_METADATA = fact_metadata(_DATASET, None).where(Claim.fact_id == _IDS)
_FACTS = all_facts(_DATASET).where(Fact.id == _IDS)
_WANTED = (
    func.unnest(bindparam("ids", type_=ARRAY(Uuid)), bindparam("positions", type_=ARRAY(Integer)))
    .table_valued("id", "position")
    .render_derived()
)
_TOKENS = select(MessagePassage.owner_id, MessagePassage.tokens).where(
    MessagePassage.dataset_id == _DATASET,
    MessagePassage.owner_id == _WANTED.c.id,
    MessagePassage.position == _WANTED.c.position,
)


async def _select(search: Search, statement: AnySelect, **values: object) -> Sequence[AnyRow]:
    return await search.runtime.db.fetch(statement, {"dataset": search.dataset.id, **values})


async def load_messages(search: Search, ids: Sequence[UUID]) -> dict[UUID, FoundMessage]:
    async def load(missing: list[UUID]) -> dict[UUID, FoundMessage]:
        rows = await _select(search, _MESSAGES, ids=missing)
        return {message.id: message for message in starmap(FoundMessage, rows)}

    return await search.searcher.rows(
        MESSAGES.corpus, ids, load, lambda row: _ROW_BYTES + _BYTES_PER_CHAR * len(row.content)
    )


async def load_tokens(
    search: Search, passages: Mapping[UUID, tuple[int, int]], kept: Extras
) -> dict[UUID, bytes | None]:
    """The token states of a passage of each message, given the message's place in its corpus and
    the passage's position. Loading them all would double the corpus's size."""
    found = {message_id: kept.get(key) for message_id, key in passages.items()}
    if missing := [message_id for message_id, tokens in found.items() if tokens is None]:
        positions = [passages[each][1] for each in missing]
        for message_id, tokens in await _select(search, _TOKENS, ids=missing, positions=positions):
            found[message_id] = tokens
            kept.put(passages[message_id], tokens, len(tokens or b""))
    return found


async def load_message_metadata(search: Search, ids: Sequence[UUID]) -> dict[UUID, Json | None]:
    rows = await _select(search, message_metadata(_DATASET).where(Message.id == _IDS), ids=ids)
    return dict(map(tuple, rows))


async def load_claims(search: Search, source_ids: Sequence[UUID]) -> list[ClaimState]:
    """Those of these messages and notes."""

    async def load(missing: list[UUID]) -> dict[UUID, list[ClaimState]]:
        found: dict[UUID, list[ClaimState]] = {source_id: [] for source_id in missing}
        for claim in map(ClaimState._make, await _select(search, _CLAIMS, ids=missing)):
            found[claim.source_id].append(claim)
        return found

    searcher, claims = search.searcher, list[ClaimState]()
    for corpus in (each.corpus for each in CLAIM_SOURCES if each.corpus.name in searcher.revisions):
        found = await searcher.rows(
            corpus, source_ids, load, lambda own: _ROW_BYTES * len(own), FACT_CORPUS
        )
        claims += [claim for own in found.values() for claim in own]
    return claims


async def load_deletions(
    search: Search, source_ids: Sequence[UUID], texts: Sequence[str]
) -> list[Deletion]:
    """Those that share a word with these messages and notes, or with the other texts."""
    if not await search.searcher.scan(FACT_CORPUS, lambda facts: facts.column("retracted").any()):
        return []
    terms = term_hashes(" ".join(texts))
    values = {"dataset": search.dataset.id, "ids": source_ids, "terms": terms}
    async with search.runtime.db.read() as session:
        return await read_deletions(session, _DELETIONS, values)


async def load_facts(search: Search, ids: Sequence[UUID]) -> dict[UUID, RecalledFact]:
    """They have no score or metadata yet. Recalls share them, so they are copied to be changed."""

    async def load(missing: Sequence[UUID], facts: AnySelect = _FACTS) -> dict[UUID, RecalledFact]:
        rows = await _select(search, facts, ids=missing)
        return {row.id: RecalledFact(**row._asdict(), relevance_score=0) for row in rows}

    if search.request.as_of:
        return await load(ids, facts_from(search.dataset.id, search.view).where(Fact.id == _IDS))
    return await search.searcher.rows(FACT_CORPUS, ids, load, size_of_fact)


def size_of_fact(fact: RecalledFact) -> int:
    return _ROW_BYTES + _BYTES_PER_CHAR * len(fact.statement)


async def with_metadata(search: Search, facts: Sequence[RecalledFact]) -> list[RecalledFact]:
    """That of their sources, for a reply that lists them."""
    sources = _FACT_METADATA
    if search.request.where:
        sources = fact_metadata(_DATASET, search.request.where).where(Claim.fact_id == _IDS)
    rows = await _select(search, sources, ids=[fact.fact_id for fact in facts]) if facts else []
    metadata = dict(map(tuple, rows))
    return [fact.model_copy(update={"metadata": metadata.get(fact.fact_id)}) for fact in facts]


async def load_entity_types(search: Search, facts: Sequence[RecalledFact]) -> dict[str, str]:
    """Of the entities that these facts are grouped under."""
    if not facts:
        return {}
    async with search.runtime.db.read() as session:
        return await types_of(session, search.dataset.id, map(anchor, facts))
