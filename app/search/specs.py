"""The searchable tables, and the columns that a corpus keeps of each."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import Double, Integer, LargeBinary, Select, case, cast, func, literal, select
from sqlalchemy.dialects.postgresql import aggregate_order_by, insert
from sqlalchemy.ext.asyncio import AsyncSession

from app.database.models import Entity, Fact, Message, MessagePassage, Note, NotePassage, Revision
from app.database.models.base import Passage

PASSAGES: dict[Any, type[Passage]] = {Message: MessagePassage, Note: NotePassage}


@dataclass(frozen=True, eq=False)
class CorpusSpec:
    table: type[Message] | type[Note] | type[Fact] | type[Entity]
    # The `Revision` that counts this table's changes.
    corpus: str
    # Gives the row's vectors in the named space, as bytes.
    vectors: Callable[[str | None], Any]
    numbers: Mapping[str, Any]
    labels: Mapping[str, Any]
    condition: Any = True
    # Whether erased rows can just be marked dead, because no label of theirs sways a search.
    drops_in_place: bool = False

    def rows(self, dataset_id: UUID, embedding_model: str | None) -> Select[*tuple[Any, ...]]:
        table = self.table
        named = {"vectors": self.vectors(embedding_model), **self.numbers, **self.labels}
        columns = [column.label(name) for name, column in named.items()]
        return (
            select(table.id, table.revision, table.terms, *columns)
            .where(table.dataset_id == dataset_id, self.condition)
            .order_by(table.revision, table.id)
        )


async def next_revision(
    session: AsyncSession, dataset_id: UUID, spec: CorpusSpec, *, erasing: bool = False
) -> int:
    """The number to stamp changed rows with. Other writers of the table wait until commit."""
    following = Revision.latest + 1
    first = insert(Revision).values(dataset_id=dataset_id, corpus=spec.corpus, latest=1, erased=0)
    statement = first.on_conflict_do_update(
        index_elements=[Revision.dataset_id, Revision.corpus],
        set_={"latest": following, "erased": following if erasing else Revision.erased},
    )
    return (await session.execute(statement.returning(Revision.latest))).scalar_one()


def _seconds(column: Any) -> Any:
    return func.date_part("epoch", column, type_=Double)


def _own_vector(table: type[Fact] | type[Entity]) -> Callable[[str | None], Any]:
    sent = func.halfvec_send(table.embedding, type_=LargeBinary)
    return lambda embedding_model: case((table.embedding_model == (embedding_model or ""), sent))


def _passage_vectors(table: type[Message] | type[Note]) -> Callable[[str | None], Any]:
    passage = PASSAGES[table]
    in_order = aggregate_order_by(literal(b""), passage.position)
    joined = select(
        func.string_agg(func.halfvec_send(passage.embedding), in_order, type_=LargeBinary)
    ).where(passage.dataset_id == table.dataset_id, passage.owner_id == table.id)
    return lambda embedding_model: joined.where(
        passage.embedding_model == (embedding_model or "")
    ).scalar_subquery()


MESSAGES = CorpusSpec(
    Message,
    "messages",
    _passage_vectors(Message),
    numbers={
        "sequence": Message.sequence_number,
        "said": _seconds(Message.created_at),
        "offset": Message.utc_offset,
        "self_disclosure": Message.self_disclosure,
        "asks": cast(func.strpos(func.right(Message.content, 200), "?") > 0, Integer),
        "received": _seconds(Message.received_at),
    },
    labels={
        "thread": Message.thread_id,
        "speaker": Message.name,
        "model": Message.embedding_model,
    },
    condition=~Message.is_summary,
)
FACTS = CorpusSpec(
    Fact,
    "facts",
    _own_vector(Fact),
    numbers={
        "valid_at": _seconds(Fact.valid_at),
        "valid_until": func.coalesce(_seconds(Fact.valid_until), math.inf),
        "retracted": cast(Fact.retracted_at.is_not(None), Integer),
        "confidence": Fact.confidence,
        "profile_rank": Fact.profile_rank,
    },
    labels={"subject": Fact.subject, "entity": case((Fact.object_is_entity, Fact.object))},
)
ENTITIES = CorpusSpec(
    Entity,
    "facts",
    _own_vector(Entity),
    numbers={},
    labels={"name": Entity.name, "canonical": func.coalesce(Entity.alias_of, Entity.name)},
)
NOTES = CorpusSpec(
    Note,
    "notes",
    _passage_vectors(Note),
    numbers={
        "said": _seconds(Note.created_at),
        "received": _seconds(func.greatest(Note.received_at, Note.updated_at)),
        "born": Note.born,
        "retired": func.coalesce(cast(Note.retired, Double), math.inf),
    },
    labels={"scope": Note.scope + ":" + Note.scope_id, "kind": Note.kind},
    drops_in_place=True,
)
