"""Sorts a file's notes into those that the dataset has and those that are new."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from sqlalchemy import select

from app.database.models import Note
from app.database.models.base import Json
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.memory.notes.schemas import NoteCreate
from app.memory.sources.notes import REPEAT, content_hash
from app.tenancy.datasets.service import DatasetRef
from app.transfer.importing.known import Outline, id_of
from app.transfer.importing.records import HEADINGS, MEM0_OWNERS, NoteRecord


class NoteMatcher:
    """For records whose id is not in the dataset, though a note with their text may be."""

    def __init__(self, dataset: DatasetRef, outline: Outline) -> None:
        self._dataset = dataset
        self._in_file = outline.note_ids
        # A stored note stands for one record at most. By its id, that record's key.
        self._taken: dict[UUID, str] = {}

    async def match(
        self, session: ReadSession, records: Sequence[NoteRecord]
    ) -> tuple[list[UUID], dict[UUID, NoteCreate]]:
        """The stored notes that stand for some of them, and the rest by their ids to be."""
        hashes = await asyncio.to_thread(lambda: [content_hash(r.body.content) for r in records])
        same_text = select(Note).filter_by(
            dataset_id=self._dataset.id, scope="global", scope_id="", copy_of=None
        )
        found = await session.scalars(same_text.where(is_in(Note.content_hash, hashes)))
        stored = {note.content_hash: note for note in found}
        used = set(stored)
        matched, new = [], {}
        for record, text in zip(records, hashes, strict=True):
            note, body = stored.get(text), record.body
            if note and self._takes(record, note):
                matched.append(note.id)
                continue
            if text in used:
                marked = (body.metadata or {}) | {REPEAT: record.key}
                body = body.model_copy(update={"metadata": marked})
            used.add(text)
            new[id_of(record.key)] = body
        return matched, new

    def _takes(self, record: NoteRecord, note: Note) -> bool:
        return (
            note.id not in self._in_file
            and _is_same(note, record.body)
            and self._taken.setdefault(note.id, record.key) == record.key
        )


def _is_same(note: Note, body: NoteCreate) -> bool:
    """Whether a note with the same text says all that the record would."""
    had, has = note.meta or {}, body.metadata or {}
    has_record_id = note.id.version == 5
    if not has_record_id and "id" in has and had.get("id") == has["id"]:
        return True  # version 0.1.0 dropped the date and the user of a Mem0 memory in camelCase
    if body.created_at and abs(body.created_at - note.created_at) > timedelta(seconds=1):
        return False
    if has_record_id:  # it may be from this file, before a heading above it was reworded
        return (note.source, note.title, _setting(had)) == (body.source, body.title, _setting(has))
    owners_agree = all(had.get(owner) == has[owner] for owner in MEM0_OWNERS if owner in has)
    return owners_agree and body.title in (None, note.title)


def _setting(metadata: Json) -> list[object]:
    """Whose it is, and the dates or numbers that it stands under."""
    headings = metadata.get(HEADINGS)
    above = headings if isinstance(headings, list) else []
    return [*map(metadata.get, MEM0_OWNERS), *(h for h in above if str(h)[:1].isdigit())]
