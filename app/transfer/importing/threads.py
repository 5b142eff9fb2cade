"""Finds the thread of an earlier import that a file's conversation belongs to."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice
from uuid import UUID, uuid5

from sqlalchemy import func, or_, select, true
from sqlalchemy.dialects.postgresql import insert

from app.database.models import ImportedThread, Message, Tombstone
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.memory.messages.content import text_of
from app.memory.sources.imported import is_imported
from app.tenancy.datasets.service import DatasetRef
from app.text.cleaning import clean_text
from app.transfer.importing.fields import digest
from app.transfer.importing.known import Opening, Outline, present
from app.transfer.importing.records import MessageRecord

# Two conversations that share this many of their first messages are one.
_ENOUGH_SHARED = 8
_COMPARED_CHARS = 100
_LATEST_COMPARED = 10

# From a thread's first message to its last. It is empty if they have no times.
_Period = tuple[datetime, datetime] | tuple[()]
_ANY_TIME = (datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))


def _times(records: Sequence[MessageRecord]) -> list[datetime]:
    return [record.body.created_at for record in records if record.body.created_at]


class ThreadFinder:
    def __init__(self, dataset: DatasetRef, outline: Outline) -> None:
        self._dataset = dataset
        self._outline = outline
        self._found: dict[tuple[str, str | None], UUID] = {}
        # By a short id, its imports from oldest to latest, each with the time that it covers.
        self._periods: dict[str, dict[UUID, _Period]] = {}
        # Imports that have no key, by how their first message starts: their id, and that message's.
        self._keyless: dict[str, list[tuple[UUID, UUID]]] | None = None

    async def lock(self, session: WriteSession, records: Sequence[MessageRecord]) -> ImportedThread:
        """For records of one conversation. The row is made if the conversation is new."""
        conversation = records[0].conversation
        if conversation.identity not in self._found:
            self._found[conversation.identity] = await self._find(session, records)
        link = await session.get_one(
            ImportedThread,
            (self._dataset.id, self._found[conversation.identity]),
            with_for_update=True,
            populate_existing=True,
        )
        link.key = link.key or digest(conversation.key)
        if conversation.only_in:
            periods = self._periods[conversation.key]
            moments = [*periods.pop(link.id, ()), *_times(records)]
            periods[link.id] = (min(moments), max(moments)) if moments else ()
        return link

    async def _find(self, session: WriteSession, records: Sequence[MessageRecord]) -> UUID:
        conversation = records[0].conversation
        key, opening = digest(conversation.key), self._outline.openings[conversation.identity]
        by_name = uuid5(self._dataset.id, clean_text(conversation.key))
        own = select(ImportedThread).where(ImportedThread.dataset_id == self._dataset.id)
        own = own.order_by(ImportedThread.created_at)
        if conversation.only_in is None:
            named = own.where(or_(ImportedThread.key == key, ImportedThread.id == by_name))
        else:
            likely = await self._likely(session, by_name, opening, records)
            named = own.where(is_in(ImportedThread.id, likely))
        links = (await session.scalars(named)).all()
        if links and conversation.only_in is None:
            return links[0].id
        if found := await self._continued(session, links, opening):
            return found
        if guesses := await self._guess(session, records):
            keyless = own.where(is_in(ImportedThread.id, guesses), ImportedThread.key.is_(None))
            links = (await session.scalars(keyless)).all()
            if found := await self._continued(session, links, opening):
                return found
        # Two imports of one file at once arrive at the same id.
        new_id = uuid5(by_name, digest(*opening)) if conversation.only_in else by_name
        new = insert(ImportedThread).values(
            dataset_id=self._dataset.id, id=new_id, key=key, thread_id=new_id, message_count=0
        )
        await session.execute(new.on_conflict_do_nothing())
        return new_id

    async def _likely(
        self,
        session: WriteSession,
        by_name: UUID,
        opening: Opening,
        records: Sequence[MessageRecord],
    ) -> list[UUID]:
        """Thousands of files may use one short id, so only a few of their imports are compared:
        those that began as this one does, the latest, and those of the same time."""
        name, keys = records[0].conversation.key, list(opening)
        if name not in self._periods:
            self._periods[name] = await self._load_periods(session, digest(name))
        periods = self._periods[name]
        likely = [by_name, *islice(reversed(periods), _LATEST_COMPARED)]
        likely += [uuid5(by_name, digest(*keys[:length])) for length in range(1, len(keys) + 1)]
        if times := _times(records):
            # The rest of the opening may be in a later batch.
            start, end = min(times), max(times) if len(records) >= len(keys) else _ANY_TIME[1]
            likely += [
                i for i, span in periods.items() if span and span[0] <= end and start <= span[1]
            ]
        return likely

    async def _load_periods(self, session: WriteSession, key: str) -> dict[UUID, _Period]:
        named = select(ImportedThread.id, ImportedThread.thread_id, ImportedThread.message_count)
        named = named.filter_by(dataset_id=self._dataset.id, key=key)
        links = (await session.execute(named.order_by(ImportedThread.created_at))).all()
        if not links:
            return {}
        said = Message.created_at
        rows = await session.execute(
            select(Message.thread_id, func.count(), func.min(said), func.max(said))
            .where(Message.dataset_id == self._dataset.id, is_imported(Message))
            .where(is_in(Message.thread_id, [link.thread_id for link in links]))
            .group_by(Message.thread_id)
        )
        # A thread that has lost a message is not found here, since the time of that is not known.
        whole = {(thread, count): (first, last) for thread, count, first, last in rows}
        return {link: whole.get((thread, count), _ANY_TIME) for link, thread, count in links}

    async def _continued(
        self, session: WriteSession, links: Sequence[ImportedThread], opening: Opening
    ) -> UUID | None:
        """The one that shares a timed message with the opening, or as much as the shorter has."""
        if not links:
            return None
        ids = await asyncio.to_thread(
            lambda: {uuid5(link.id, key): (link, key) for link in links for key in opening}
        )
        shared = defaultdict(list)
        for table in (Message, Tombstone):
            for known in await present(session, self._dataset, table, ids):
                link, key = ids[known]
                shared[link].append(key)
        matching = [
            link
            for link in links
            if (keys := shared[link])
            and (
                any(opening[key] for key in keys)
                or len(keys) >= min(len(opening), link.message_count, _ENOUGH_SHARED)
            )
        ]
        return max(matching, key=lambda link: len(shared[link])).id if matching else None

    async def _guess(self, session: WriteSession, records: Sequence[MessageRecord]) -> list[UUID]:
        """Version 0.1.0 made ids from the dataset's, which is lost when an export is restored."""
        if self._keyless is None:
            self._keyless = await self._load_keyless(session)
        if not (keyless := self._keyless):
            return []
        return await asyncio.to_thread(
            lambda: [
                link_id
                for record in records
                for link_id, first in keyless.get(
                    text_of(record.body.content)[:_COMPARED_CHARS], ()
                )
                if uuid5(link_id, record.key) == first
            ]
        )

    async def _load_keyless(self, session: WriteSession) -> dict[str, list[tuple[UUID, UUID]]]:
        first = (
            select(Message.id, func.left(Message.content, _COMPARED_CHARS).label("start"))
            .where(
                Message.dataset_id == ImportedThread.dataset_id,
                Message.thread_id == ImportedThread.thread_id,
                is_imported(Message),
            )
            .order_by(Message.sequence_number)
            .limit(1)
            .lateral()
        )
        keyless = defaultdict(list)
        for link_id, message_id, start in await session.execute(
            select(ImportedThread.id, first.c.id, first.c.start)
            .join(first, true())
            .where(ImportedThread.dataset_id == self._dataset.id, ImportedThread.key.is_(None))
        ):
            keyless[start].append((link_id, message_id))
        return keyless
