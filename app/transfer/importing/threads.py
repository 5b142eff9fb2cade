"""Finds the thread of an earlier import that a file's conversation belongs to."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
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


class ThreadFinder:
    def __init__(self, dataset: DatasetRef, outline: Outline) -> None:
        self._dataset = dataset
        self._outline = outline
        self._found: dict[tuple[str, str | None], UUID] = {}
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
        return link

    async def _find(self, session: WriteSession, records: Sequence[MessageRecord]) -> UUID:
        conversation = records[0].conversation
        key, opening = digest(conversation.key), self._outline.openings[conversation.identity]
        by_name = uuid5(self._dataset.id, clean_text(conversation.key))
        own = select(ImportedThread).where(ImportedThread.dataset_id == self._dataset.id)
        own = own.order_by(ImportedThread.created_at)
        named = own.where(or_(ImportedThread.key == key, ImportedThread.id == by_name))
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
