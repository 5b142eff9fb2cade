"""Stores what a transcript has gained, under the ids that an import of all of it would give."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

from sqlalchemy import select

from app.database.models import ImportedThread, Thread
from app.database.sessions import ReadSession
from app.jobs.service import admit
from app.kit.threads import in_thread
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import DatasetRef, ensure_dataset
from app.transfer.importing.fields import MessageReader, digest
from app.transfer.importing.known import Outline
from app.transfer.importing.records import MessageRecord, Problem, UnreadableFile
from app.transfer.importing.schemas import ImportReport
from app.transfer.importing.storing import Storer
from app.transfer.importing.times import TimeReader
from app.transfer.importing.transcripts.layouts import Session
from app.transfer.importing.transcripts.reading import layout_of, open_transcript, read_lines

_BATCH_MESSAGES = 200
_SHORT_DIGEST = 12


@dataclass
class Gain:
    # Where the next reading starts: before any tool call that no message has taken along yet.
    offset: int
    # A short digest for each message that has been read so far.
    recorded: list[str]
    messages: list[MessageRecord] = field(default_factory=list)
    outline: Outline = field(default_factory=Outline)
    problems: list[str] = field(default_factory=list)


async def store_gain(
    runtime: Runtime,
    caller: Caller,
    dataset_name: str,
    path: Path,
    offset: int,
    recorded: Collection[str],
) -> Gain:
    """Unlike an import, it leaves episodes to the thread's timer, as the session goes on.

    `recorded` is from the last gain. Tombstones go with their dataset, so only this keeps a file
    that is read from its start from bringing an erased dataset's turns back.
    """
    gain = await in_thread(_read, path, offset, frozenset(recorded))
    if gain.messages:
        await admit(runtime, caller)
        async with runtime.db.write() as session:
            dataset = await ensure_dataset(session, caller, dataset_name)
        report = ImportReport(dataset=dataset_name, dry_run=False)
        storer = Storer(runtime, dataset, gain.outline, report)
        for start in range(0, len(gain.messages), _BATCH_MESSAGES):
            await storer.messages(gain.messages[start : start + _BATCH_MESSAGES])
    return gain


def _read(path: Path, offset: int, recorded: frozenset[str]) -> Gain:
    if (layout := layout_of(path)) is None:
        raise UnreadableFile(f"{path} is not a transcript that this version of Memshelf reads")
    whole = layout.header_lines is None or path.stat().st_size < offset
    start = 0 if whole else offset
    gain, session = Gain(start, list(recorded)), Session(path)
    reader = MessageReader(TimeReader(ZoneInfo("UTC"), None), str(path))
    with open_transcript(path) as file:
        header = list(islice(file, layout.header_lines)) if start else []
        file.seek(start)
        for record in read_lines(chain(header, file), layout, reader, session):
            if isinstance(record, MessageRecord):
                if (short := digest(record.key)[:_SHORT_DIGEST]) not in recorded:
                    gain.messages.append(record)
                    gain.recorded.append(short)
                gain.outline.add(record)
            elif isinstance(record, Problem):
                gain.problems.append(record.message)
    with path.open("rb") as binary:
        binary.seek(start)
        lines = islice(binary, max(0, session.settled_line - len(header)))
        gain.offset += sum(map(len, lines))
    return gain


async def thread_of(session: ReadSession, dataset: DatasetRef, session_id: str) -> UUID | None:
    return await session.scalar(
        select(Thread.id)
        .join(ImportedThread, ImportedThread.thread_id == Thread.id)
        .where(Thread.dataset_id == dataset.id, ImportedThread.dataset_id == dataset.id)
        .where(ImportedThread.key == digest(session_id))
        .limit(1)
    )
