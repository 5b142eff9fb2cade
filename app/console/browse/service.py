from collections import Counter
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import QueryableAttribute

from app.console.browse import schemas
from app.database.models import (
    Dataset,
    Document,
    DocumentPassage,
    Episode,
    Fact,
    Message,
    RecordVersion,
    Thread,
)
from app.database.sessions import ReadSession
from app.database.statements import is_in, total_of
from app.database.where import icontains
from app.kit.errors import NotFound
from app.memory.episodes.schemas import EpisodeRead
from app.memory.episodes.service import as_read
from app.memory.messages.conditions import of_thread
from app.memory.sources.derived import holding_now
from app.memory.sources.records import RECORDS
from app.memory.threads.service import get_thread
from app.runtime import Caller
from app.tenancy.datasets.service import in_dataset, readable

_OPENING_CHARS = 80


async def _counts(
    session: ReadSession, by: QueryableAttribute[UUID], *where: ColumnElement[bool]
) -> Counter[UUID]:
    rows = await session.execute(select(by, func.count()).where(*where).group_by(by))
    return Counter(dict(rows.all()))


async def list_datasets(
    session: ReadSession, caller: Caller, query: schemas.DatasetFilter
) -> schemas.DatasetRows:
    activity = func.coalesce(func.max(Thread.last_activity_at), Dataset.created_at)
    matching = select(Dataset.id).where(readable(caller))
    if query.q:
        matching = matching.where(icontains(Dataset.name, query.q))
    page = (
        matching.add_columns(
            Dataset.name.label("dataset"),
            func.count(Thread.id).label("thread_count"),
            activity.label("last_activity_at"),
        )
        .outerjoin(Thread)
        .group_by(Dataset.id, Dataset.name, Dataset.created_at)
        .order_by(activity.desc(), Dataset.name)
        .limit(query.limit)
        .offset(query.offset)
    )
    rows = (await session.execute(page)).all()
    ids = [row.id for row in rows]
    facts = await _counts(session, Fact.dataset_id, is_in(Fact.dataset_id, ids), holding_now())
    documents = await _counts(session, Document.dataset_id, is_in(Document.dataset_id, ids))
    owner = RecordVersion.dataset_id
    counted = select(owner, RECORDS.count).where(is_in(owner, ids)).group_by(owner)
    records = Counter(dict((await session.execute(counted)).all()))
    return schemas.DatasetRows(
        datasets=[
            row._asdict()
            | {
                "fact_count": facts[row.id],
                "document_count": documents[row.id],
                "record_count": records[row.id],
            }
            for row in rows
        ],
        total=await total_of(session, matching),
    )


async def list_threads(
    session: ReadSession, caller: Caller, query: schemas.ThreadRowFilter
) -> schemas.ThreadRows:
    matching = select(Thread, Dataset.name).join(Dataset).where(readable(caller))
    matching = matching.where(await in_dataset(session, caller, Thread, query.dataset))
    if query.dataset_prefix:
        matching = matching.where(Dataset.name.startswith(query.dataset_prefix, autoescape=True))
    latest = matching.order_by(Thread.last_activity_at.desc(), Thread.id)
    rows = (await session.execute(latest.limit(query.limit).offset(query.offset))).all()
    sizes = await _counts(
        session,
        Message.thread_id,
        is_in(Message.dataset_id, {thread.dataset_id for thread, _ in rows}),
        is_in(Message.thread_id, [thread.id for thread, _ in rows]),
    )
    openings = await _openings(session, [thread for thread, _ in rows])
    threads = [
        _thread_row(caller, thread, name, sizes[thread.id], openings.get(thread.id))
        for thread, name in rows
    ]
    return schemas.ThreadRows(threads=threads, total=await total_of(session, matching))


async def _openings(session: ReadSession, threads: Sequence[Thread]) -> dict[UUID, str | None]:
    first = (
        select(func.left(Message.content, _OPENING_CHARS))
        .where(Message.dataset_id == Thread.dataset_id, Message.thread_id == Thread.id)
        .where(Message.role == "user")
        .order_by(Message.sequence_number)
        .limit(1)
    )
    listed = select(Thread.id, first.scalar_subquery()).where(
        is_in(Thread.dataset_id, {thread.dataset_id for thread in threads}),
        is_in(Thread.id, [thread.id for thread in threads]),
    )
    return dict((await session.execute(listed)).all())


def _thread_row(
    caller: Caller, thread: Thread, dataset: str, messages: int, opening: str | None
) -> schemas.ThreadRow:
    return schemas.ThreadRow(
        tags=thread.tags,
        created_at=thread.created_at,
        updated_at=thread.updated_at,
        last_activity_at=thread.last_activity_at,
        thread_id=thread.id,
        dataset=dataset,
        project_id=caller.project_id,
        metadata=thread.meta,
        message_count=messages,
        opening=opening,
    )


async def thread_messages(
    session: ReadSession, caller: Caller, thread_id: UUID
) -> schemas.ThreadMessages:
    thread, dataset = await get_thread(session, caller, thread_id)
    in_order = select(Message).where(of_thread(thread)).order_by(Message.sequence_number)
    messages = [schemas.BrowsedMessage.of(message) for message in await session.scalars(in_order)]
    opening = (await _openings(session, [thread])).get(thread.id)
    return schemas.ThreadMessages(
        thread=_thread_row(caller, thread, dataset.name, len(messages), opening), messages=messages
    )


async def place_of(session: ReadSession, dataset_id: UUID, row_id: UUID) -> schemas.Place:
    for table, number in ((Message, Message.sequence_number), (Episode, Episode.start_sequence)):
        in_thread = select(table.thread_id, number).filter_by(dataset_id=dataset_id, id=row_id)
        if found := (await session.execute(in_thread)).first():
            return schemas.Place(thread_id=found[0], sequence_number=found[1])
    passage = (DocumentPassage.dataset_id == dataset_id) & (DocumentPassage.id == row_id)
    holding = select(Document.name).join_from(Document, DocumentPassage).where(passage)
    if name := await session.scalar(holding):
        return schemas.Place(document=name)
    if version := await session.get(RecordVersion, (dataset_id, row_id)):
        return schemas.Place(record_type=version.type, record_id=version.key)
    raise NotFound("Message, episode, passage or record")


async def thread_episodes(
    session: ReadSession, caller: Caller, thread_id: UUID
) -> Sequence[EpisodeRead]:
    _, dataset = await get_thread(session, caller, thread_id)
    own = select(Episode).filter_by(dataset_id=dataset.id, thread_id=thread_id)
    episodes = await session.scalars(own.order_by(Episode.start_sequence.desc()))
    return await as_read(session, list(episodes), dataset)
