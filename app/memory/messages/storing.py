"""The one statement that stores messages. It is the hot path, so it is a single round trip."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC
from uuid import UUID, uuid4

from asyncpg import UniqueViolationError
from pydantic_core import to_json
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError
from sqlalchemy.ext.asyncio import AsyncConnection

from app.database.engine import driver_error
from app.database.models import Message
from app.database.models.base import Json
from app.database.models.enums import JobStatus
from app.database.models.jobs import UNTRIED
from app.database.sessions import WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.kit import clock
from app.kit.threads import INLINE_CHARS, by_size
from app.memory.episodes.windows import MAX_INTERVALS
from app.memory.messages.content import sent_role, text_of
from app.memory.messages.schemas import Appended, MessageCreate
from app.memory.sources.messages import MESSAGES, message_columns
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import effective_settings

# A row of no text takes as long to make as one of so many characters adds.
_ROW_CHARS = 200
# Each column's name by its attribute's.
_COLUMNS = {key: column.name for key, column in Message.__mapper__.columns.items()}
# A column comes from the JSON row `m`, unless the statement itself sets it.
_VALUES = {name: f"m.{name}" for name in _COLUMNS.values()} | {
    "dataset_id": "thread.dataset_id",
    "thread_id": "thread.id",
    "sequence_number": "last_sequence - :count + m.sequence_number",
    "revision": "latest",
    "created_at": "coalesce(m.created_at, :now)",
    "received_at": ":now",
    "replaced_at": "CASE WHEN m.replaced_at IS NOT NULL THEN CAST(:now AS timestamptz) END",
    "is_summary": "false",
}

# Each step reads the one before it, which takes the locks in the order that all writers use:
# dataset, thread, revision, job. The last two do what `next_revision` and `enqueue` do.
_STORE = f"""
    WITH thread AS (
        UPDATE threads SET
            api_key_id = :key,
            last_sequence = last_sequence + :count,
            last_activity_at = :now,
            updated_at = :now,
            uncovered_since = coalesce(uncovered_since, :now),
            episode_due_at = (
                SELECT least(
                    :now + pause, coalesce(uncovered_since, :now) + {MAX_INTERVALS} * pause
                )
                FROM (SELECT CAST(:episodic AS jsonb) || episodic_settings) AS merged (settings),
                    LATERAL (
                        SELECT (settings ->> 'auto_episode_interval_ms')::float * interval '1 ms'
                    ) AS timer (pause)
                WHERE (settings ->> 'enabled')::boolean
            )
        WHERE dataset_id = :dataset AND id = :thread {{locking}}
        RETURNING dataset_id, id, last_sequence, last_compacted_sequence, auto_compact_threshold
    ), revision AS (
        INSERT INTO revisions (dataset_id, corpus, latest, erased)
        SELECT dataset_id, '{MESSAGES.corpus.name}', 1, 0 FROM thread
        ON CONFLICT (dataset_id, corpus) DO UPDATE SET latest = revisions.latest + 1
        RETURNING latest
    ), stored AS (
        INSERT INTO messages ({", ".join(_VALUES)})
        SELECT {", ".join(_VALUES.values())}
        FROM thread, revision, jsonb_populate_recordset(NULL::messages, :rows) AS m
    ), job AS (
        INSERT INTO jobs (
            dataset_id, id, project_id, kind, lane, status, attempts, max_attempts, deferrals,
            created_at, priority, api_key_id
        )
        SELECT :dataset, :job, :project, '{JobKind.INDEX_MESSAGES}', :lane,
            '{JobStatus.PENDING}', 0, {queue.DEFAULT_ATTEMPTS}, 0, :now,
            {queue.priority_of(JobKind.INDEX_MESSAGES)}, :key
        FROM revision WHERE :indexing
        ON CONFLICT (dataset_id, lane) WHERE {UNTRIED.text} DO UPDATE SET kind = excluded.kind
    ){{remembering}}
    SELECT last_sequence, last_sequence - last_compacted_sequence >= auto_compact_threshold,
        CASE WHEN :indexing THEN pg_notify('{queue.CHANNEL}', '') END
    FROM thread
"""
_LOCKING = "AND EXISTS (SELECT FROM datasets WHERE id = :dataset FOR KEY SHARE SKIP LOCKED)"
_UNSEEN = """
    AND NOT EXISTS (
        SELECT FROM idempotency_keys
        WHERE dataset_id = :dataset AND thread_id = :thread AND key = :idempotency_key
    )
"""
# If a twin of the request got there first, its row makes this one fail and store nothing.
_REMEMBERING = """, remembered AS (
    INSERT INTO idempotency_keys (dataset_id, thread_id, key, request_hash, replies, created_at)
    SELECT dataset_id, id, :idempotency_key, :request_hash, (
        SELECT jsonb_agg(
            reply || jsonb_build_object('sequence_number', last_sequence - :count + place)
            ORDER BY place
        )
        FROM jsonb_array_elements(CAST(:replies AS jsonb)) WITH ORDINALITY AS sent (reply, place)
    ), :now
    FROM thread
)"""
_IN_TRANSACTION = text(_STORE.format(locking="", remembering=""))
_ALONE = text(_STORE.format(locking=_LOCKING, remembering=""))
_ALONE_ONCE = text(_STORE.format(locking=_LOCKING + _UNSEEN, remembering=_REMEMBERING))


@dataclass(frozen=True)
class Idempotency:
    key: str
    request_hash: str


@dataclass(frozen=True)
class Batch:
    """Messages as rows. It is made before a connection is taken, as long texts take a while."""

    rows: list[Json]
    as_json: str


def size_of_bodies(bodies: Iterable[MessageCreate]) -> int:
    """A message in another form may hold much that is not text."""
    return sum(
        _ROW_CHARS + (INLINE_CHARS if body.original else len(text_of(body.content)))
        for body in bodies
    )


async def as_batch(
    bodies: Mapping[UUID, MessageCreate], columns: Mapping[UUID, Mapping[str, object]] | None = None
) -> Batch:
    """`columns` has more values for each row."""

    def build() -> Batch:
        rows = [
            _columns(body)
            | dict(columns[message_id] if columns else {})
            | {
                "id": message_id,
                "sequence_number": place,
                "created_at": body.created_at and body.created_at.astimezone(UTC),
            }
            for place, (message_id, body) in enumerate(bodies.items(), 1)
        ]
        return Batch(rows, json.dumps(rows, ensure_ascii=False, default=str))

    return await by_size(size_of_bodies(bodies.values()), build)


async def store(
    executor: WriteSession | AsyncConnection,
    runtime: Runtime,
    dataset: DatasetRef,
    thread_id: UUID,
    batch: Batch,
    once: Idempotency | None = None,
) -> tuple[list[Appended], bool] | None:
    """Also says whether compaction may be due. None if the thread is gone.

    A session must hold the dataset's lock. On a bare connection the statement takes it, and gives
    None rather than wait for it. There it also takes `once`, and gives None if that key was used.
    """
    now, rows = clock.now(), batch.rows
    values: dict[str, object] = {
        "dataset": dataset.id,
        "project": dataset.project_id,
        "key": dataset.api_key_id,
        "job": uuid4(),
        "thread": thread_id,
        "count": len(rows),
        "now": now,
        "episodic": effective_settings(
            runtime, dataset.project_settings
        ).episodic.model_dump_json(),
        "rows": batch.as_json,
        "indexing": runtime.providers.embedding_model is not None,
        "lane": queue.lane_of(JobKind.INDEX_MESSAGES),
    }
    replies = [
        Appended(
            message_id=row["id"],
            thread_id=thread_id,
            sequence_number=row["sequence_number"],
            role=sent_role(row["role"], row["original"]),
            created_at=row["created_at"] or now,
        )
        for row in rows
    ]
    statement = _ALONE if isinstance(executor, AsyncConnection) else _IN_TRANSACTION
    if once:
        statement = _ALONE_ONCE
        values |= {"idempotency_key": once.key, "request_hash": once.request_hash}
        values["replies"] = to_json(replies, by_alias=False).decode()
    try:
        thread = (await executor.execute(statement, values)).first()
    except IntegrityError as error:
        if once and isinstance(driver_error(error), UniqueViolationError):
            return None
        raise
    if thread is None:
        return None
    last_sequence, compaction_due, _ = thread
    for reply in replies:
        reply.sequence_number += last_sequence - len(rows)
    return replies, bool(compaction_due)


def _columns(body: MessageCreate) -> Json:
    """A field of the body goes into the column of its name."""
    role, content, parts = body.role, text_of(body.content), None
    if body.original or isinstance(body.content, list):
        reading = body.reading()
        role, content = reading.role, reading.text
        parts = None if body.original else body.content or None
    derived = {
        "content": content,
        "role": role,
        "parts": parts,
        "key": body.id,
        "tokens": body.tokens and body.tokens.model_dump(exclude_none=True),
        "meta": body.metadata,
        "utc_offset": clock.offset_minutes(body.created_at) if body.created_at else 0,
    }
    values = dict(body) | derived | message_columns(role, content)
    del values["metadata"], values["id"]
    return {_COLUMNS[name]: value for name, value in values.items()}
