"""The one statement that stores messages. It is the hot path, so it is a single round trip."""

import json
from datetime import UTC
from typing import Any
from uuid import UUID

from sqlalchemy import text

from app.database.engine import Executor
from app.database.models.jobs import UNTRIED
from app.jobs import queue
from app.kit import clock
from app.kit.errors import NotFound
from app.memory.episodes.windows import MAX_INTERVALS
from app.memory.indexing.jobs import INDEX_MESSAGES
from app.memory.indexing.texts import message_columns
from app.memory.messages.schemas import Appended, MessageCreate, text_of
from app.runtime import Runtime
from app.search.specs import MESSAGES
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import effective_settings

# Each step reads the one before it, which takes the locks in the order that all writers use:
# dataset, thread, revision, job. The last two do what `next_revision` and `enqueue` do.
_STORE = text(f"""
    WITH dataset AS (
        SELECT id, project_id FROM datasets WHERE id = :dataset FOR KEY SHARE
    ), thread AS (
        UPDATE threads SET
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
        WHERE dataset_id = (SELECT id FROM dataset) AND id = :thread
        RETURNING dataset_id, id, last_sequence, last_compacted_sequence, auto_compact_threshold
    ), revision AS (
        INSERT INTO revisions (dataset_id, corpus, latest, erased)
        SELECT dataset_id, '{MESSAGES.corpus}', 1, 0 FROM thread
        ON CONFLICT (dataset_id, corpus) DO UPDATE SET latest = revisions.latest + 1
        RETURNING latest
    ), stored AS (
        INSERT INTO messages (
            dataset_id, thread_id, sequence_number, revision, received_at, is_summary, id, role,
            name, content, parts, tool_calls, tool_call_id, tokens, model, latency_ms, metadata,
            created_at, utc_offset, terms, telling
        )
        SELECT thread.dataset_id, thread.id, last_sequence - :count + m.sequence_number, latest,
            :now, false, m.id, role, name, content, parts, tool_calls, tool_call_id, tokens, model,
            latency_ms, metadata, created_at, utc_offset, terms, telling
        FROM thread, revision, jsonb_populate_recordset(NULL::messages, :rows) AS m
    ), job AS (
        INSERT INTO jobs (
            dataset_id, id, project_id, kind, lane, status, attempts, max_attempts, deferrals,
            created_at, priority
        )
        SELECT id, gen_random_uuid(), project_id, '{INDEX_MESSAGES}', :lane, 'pending', 0,
            {queue.DEFAULT_ATTEMPTS}, 0, :now, {queue.priority_of(INDEX_MESSAGES)}
        FROM dataset, revision WHERE :indexing
        ON CONFLICT (dataset_id, lane) WHERE {UNTRIED.text} DO UPDATE SET kind = excluded.kind
        RETURNING pg_notify('{queue.CHANNEL}', '')
    )
    SELECT last_sequence, last_sequence - last_compacted_sequence >= auto_compact_threshold
    FROM thread
""")


async def store(
    executor: Executor,
    runtime: Runtime,
    dataset: DatasetRef,
    thread_id: UUID,
    bodies: dict[UUID, MessageCreate],
) -> tuple[list[Appended], bool]:
    """Store messages under the given ids. Also says whether compaction may be due."""
    now = clock.now()
    rows = [
        _columns(body)
        | {
            "id": message_id,
            "sequence_number": place,
            "created_at": (body.created_at or now).astimezone(UTC),
        }
        for place, (message_id, body) in enumerate(bodies.items(), 1)
    ]
    values = {
        "dataset": dataset.id,
        "thread": thread_id,
        "count": len(rows),
        "now": now,
        "episodic": effective_settings(
            runtime, dataset.project_settings
        ).episodic.model_dump_json(),
        "rows": json.dumps(rows, ensure_ascii=False, default=str),
        "indexing": runtime.providers.embedding_model is not None,
        "lane": queue.lane_of(INDEX_MESSAGES),
    }
    thread = (await executor.execute(_STORE, values)).first()
    if thread is None:
        raise NotFound("Thread")
    last_sequence, crowded = thread
    replies = [
        Appended(
            message_id=row["id"],
            thread_id=thread_id,
            sequence_number=last_sequence - len(rows) + row["sequence_number"],
            role=row["role"],
            created_at=row["created_at"],
        )
        for row in rows
    ]
    return replies, bool(crowded)


def _columns(body: MessageCreate) -> dict[str, Any]:
    content = text_of(body.content)
    return {
        "role": body.role,
        "name": body.name,
        "content": content,
        "parts": body.content if body.content and isinstance(body.content, list) else None,
        "tool_calls": body.tool_calls,
        "tool_call_id": body.tool_call_id,
        "tokens": body.tokens and body.tokens.model_dump(exclude_none=True),
        "model": body.model,
        "latency_ms": body.latency_ms,
        "metadata": body.metadata,
        "utc_offset": clock.offset_minutes(body.created_at) if body.created_at else 0,
        **message_columns(body.role, content),
    }
