"""Logs that are written in batches, so that a request does not wait for them."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple, TypedDict
from uuid import UUID

from sqlalchemy import func, insert, select

from app.database.engine import Database
from app.database.models import Dataset, Project, RecallLog, Revision, UsageLog
from app.database.sessions import WriteSession
from app.database.shards import unreachable
from app.database.statements import is_in
from app.kit import clock
from app.runtime.caps import count_toward_caps
from app.search.cache import Searcher
from app.search.query import Hit

log = logging.getLogger(__name__)

Row = dict[str, object]

_MAX_WAITING = 20_000


class UsageRecord(TypedDict):
    """A row of the usage log."""

    project_id: UUID
    dataset_id: UUID | None
    api_key_id: UUID | None
    source: str
    operation: str
    kind: str
    stage: str
    service: str
    model: str | None
    input_tokens: int
    output_tokens: int
    input_chars: int
    cost_usd: float | None
    latency_ms: float
    error: str | None
    counts: dict[str, int] | None
    created_at: datetime


class _Buffer(ABC):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[Row] = deque(maxlen=_MAX_WAITING)
        self._flushing = asyncio.Lock()

    async def flush(self) -> None:
        """Write what is waiting. If that fails, the rows wait for the next flush."""
        async with self._flushing:
            rows = [self._waiting.popleft() for _ in range(len(self._waiting))]
            if not rows:
                return
            try:
                async with self._database.write() as session:
                    held_back = await self._write(session, rows)
                self._waiting.extendleft(reversed(held_back))
            except Exception as error:
                self._waiting.extendleft(reversed(rows))
                log.warning("Could not write a log table yet: %s", type(error).__name__)

    @abstractmethod
    async def _write(self, session: WriteSession, rows: list[Row]) -> list[Row]:
        """Returns the rows that must wait for the next flush."""


async def _lock_free(
    session: WriteSession, table: type[Project | Dataset], ids: Iterable[object]
) -> tuple[set[UUID], set[UUID]]:
    """The ids that are now locked against erasure, and those that someone else has locked."""
    existing = select(table.id).where(is_in(table.id, set(ids)))
    locking = existing.with_for_update(read=True, key_share=True, skip_locked=True)
    free = set(await session.scalars(locking))
    return free, set(await session.scalars(existing)) - free


class UsageWriter(_Buffer):
    def add(self, row: UsageRecord) -> None:
        self._waiting.append(dict(row))

    async def _write(self, session: WriteSession, rows: list[Row]) -> list[Row]:
        alive, locked = await _lock_free(session, Project, (row["project_id"] for row in rows))
        if kept := [row for row in rows if row["project_id"] in alive]:
            await count_toward_caps(session, kept)
            await (await session.connection()).execute(insert(UsageLog), kept)
        return [row for row in rows if row["project_id"] in locked]


class Recalled(NamedTuple):
    """One thing that a search found."""

    kind: str
    hit: Hit
    # Why it was not used, if it was not.
    left_out: str | None = None
    # The name of the shared dataset that it is from.
    dataset: str | None = None


class RecallWriter(_Buffer):
    def add(
        self,
        searcher: Searcher,
        query: str | None,
        *,
        scope_ids: Sequence[str],
        entries: Sequence[Recalled],
        token_count: int | None = None,
    ) -> None:
        row = {
            "dataset_id": searcher.dataset_id,
            "erasures": sum(erased for _, erased in searcher.revisions.values()),
            "created_at": clock.now(),
            "query": query,
            "injected": [_entry(each) for each in entries if not each.left_out],
            "left_out": [_entry(each) for each in entries if each.left_out],
            "token_count": token_count,
        }
        self._waiting.extend(row | {"scope_id": name} for name in dict.fromkeys(scope_ids or [""]))

    def drop_queries(self, which: Callable[[str], bool]) -> None:
        """Of those that are not written yet."""
        for row in self._waiting:
            if isinstance(row["query"], str) and which(row["query"]):
                row["query"] = None

    async def _write(self, session: WriteSession, rows: list[Row]) -> list[Row]:
        """A search from before an erasure is dropped, as its query may quote what was erased."""
        free, locked = await _lock_free(session, Dataset, (row["dataset_id"] for row in rows))
        later = locked.union(await unreachable(session, list(free)))
        alive = free - later
        sums = select(Revision.dataset_id, func.sum(Revision.erased)).group_by(Revision.dataset_id)
        current = {
            tuple(r) for r in await session.execute(sums.where(is_in(Revision.dataset_id, alive)))
        }
        kept = [
            {name: value for name, value in row.items() if name != "erasures"}
            for row in rows
            if (row["dataset_id"], row["erasures"]) in current
        ]
        if kept:
            await (await session.connection()).execute(insert(RecallLog), kept)
        return [row for row in rows if row["dataset_id"] in later]


def _entry(found: Recalled) -> Row:
    entry = {"kind": found.kind, "id": str(found.hit.id), "score": found.hit.score}
    optional = {"reason": found.left_out, "dataset": found.dataset}
    return entry | {name: value for name, value in optional.items() if value}
