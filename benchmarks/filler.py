"""Fills a store straight through SQL, with real sentences and made-up vectors."""

import asyncio
import struct
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

import asyncpg
import numpy as np

from app.memory.sources.messages import message_columns
from app.text.terms import term_hashes

_PER_THREAD = 50
_BYTES_PER_TOKEN = 48
_START = datetime(2024, 1, 1, tzinfo=UTC)
_MESSAGE_COLUMNS = (
    *("dataset_id", "id", "thread_id", "sequence_number", "role", "content", "created_at"),
    *("received_at", "utc_offset", "is_summary", "telling", "terms", "revision", "embedding_model"),
)


class Filler:
    """Each row is one of the given texts. Its vector is that text's, moved at random, and its
    token states are random."""

    def __init__(self, url: str, texts: Sequence[str], vectors: Any, embedding_model: str) -> None:
        self._url, self._texts, self._vectors, self._embedding_model = (
            url,
            texts,
            vectors,
            embedding_model,
        )
        self._columns = [message_columns("user", text) for text in texts]
        self._token_counts = [len(term_hashes(text)) for text in texts]
        self._random = np.random.default_rng(1)

    def fill(self, sizes: dict[str, int]) -> None:
        asyncio.run(self._fill(sizes))

    async def _fill(self, sizes: dict[str, int]) -> None:
        connection = await asyncpg.connect(self._url)
        await connection.set_type_codec("halfvec", encoder=bytes, decoder=bytes, format="binary")
        await connection.execute(
            "SET session_replication_role = replica; SET synchronous_commit = off"
        )
        project = await connection.fetchval("SELECT id FROM projects ORDER BY created_at")
        datasets = {uuid4(): item for item in sizes.items()}
        await connection.copy_records_to_table(
            "datasets",
            records=[(i, project, name) for i, (name, _) in datasets.items()],
            columns=("id", "project_id", "name"),
        )
        await connection.copy_records_to_table(
            "revisions", records=[(i, "messages", 1, 0) for i in datasets]
        )
        threads = [
            (i, uuid4()) for i, (_, size) in datasets.items() for _ in range(size // _PER_THREAD)
        ]
        await connection.execute(
            """INSERT INTO threads (dataset_id, id, tags, episodic_settings, created_at, updated_at,
                 last_activity_at, last_sequence, last_compacted_sequence, covered_sequence)
               SELECT d, t, '{}', '{}', now(), now(), now(), $3, 0, $3
               FROM unnest($1::uuid[], $2::uuid[]) AS given(d, t)""",
            *zip(*threads, strict=True),
            _PER_THREAD,
        )
        # The store may be an earlier release's.
        # As the server has marked its own messages, since it may be of another release.
        mark = await connection.fetchval("SELECT max(embedding_model) FROM messages")
        with_tokens = await connection.fetchval(
            """SELECT count(*) > 0 FROM information_schema.columns
               WHERE table_name = 'message_passages' AND column_name = 'tokens'"""
        )
        for start in range(0, len(threads), 400):
            rows = self._rows(
                threads[start : start + 400], mark or self._embedding_model, with_tokens=with_tokens
            )
            messages, passages = zip(*rows, strict=True)
            await connection.copy_records_to_table(
                "messages", records=messages, columns=_MESSAGE_COLUMNS
            )
            await connection.copy_records_to_table("message_passages", records=passages)
        await connection.execute("ANALYZE")
        await connection.execute("CHECKPOINT")
        await connection.close()

    def _rows(
        self, threads: list[tuple[UUID, UUID]], mark: str, *, with_tokens: bool
    ) -> Iterator[tuple[tuple[Any, ...], ...]]:
        picks = self._random.integers(len(self._texts), size=len(threads) * _PER_THREAD)
        noise = self._random.standard_normal((len(picks), self._vectors.shape[1]), np.float32)
        vectors = self._vectors[picks] + 0.03 * noise
        halves = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(">f2")
        header = struct.pack(">HH", halves.shape[1], 0)
        for row, pick in enumerate(picks):
            (dataset, thread), message = threads[row // _PER_THREAD], uuid4()
            said, derived = _START + timedelta(minutes=row), self._columns[pick]
            spoken = (dataset, message, thread, row % _PER_THREAD + 1, "user", self._texts[pick])
            searched = (derived["self_disclosure"], derived["terms"], 1, mark)
            passage = (dataset, message, 0, header + halves[row].tobytes(), self._embedding_model)
            tokens = self._random.bytes(_BYTES_PER_TOKEN * self._token_counts[pick])
            yield (*spoken, said, said, 0, False, *searched), (*passage, *[tokens] * with_tokens)
