"""Puts a file or a folder of files as documents, and keeps a dataset in step with the folder."""

import asyncio
import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from sqlalchemy import ColumnElement, Row, func, select, update

from app.database.models import Document, Note
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.kit.errors import BadRequest
from app.memory.documents.parser_process import (
    MAX_DOCUMENT_BYTES,
    SUFFIXES,
    UnreadableDocument,
    read_document,
)
from app.memory.documents.service import Upload, erase_documents, put_document
from app.memory.sources.imported import is_imported
from app.runtime import Actor, Caller, Runtime
from app.tenancy.audit.service import record
from app.tenancy.datasets.service import Lock, find_dataset
from app.transfer.importing.folders import Listing, list_folder
from app.transfer.importing.schemas import DocumentImportOptions, DocumentReport

_Stored = Row[str, str, str | None]
_NAMED = 50


class DocumentImport:
    def __init__(
        self,
        runtime: Runtime,
        caller: Caller,
        dataset: str,
        path: Path,
        options: DocumentImportOptions,
    ) -> None:
        self._runtime = runtime
        self._caller = caller
        self._dataset = dataset
        self._path = path
        self._options = options
        place = os.fsencode(f"{path.resolve()}\0{options.prefix}")
        self._folder = hashlib.sha256(place).hexdigest() if path.is_dir() else None
        self._report = DocumentReport(dataset=dataset, dry_run=options.dry_run)

    async def run(self, actor: Actor, progress: Callable[[int, int], None]) -> DocumentReport:
        """A file that cannot be read is reported, and the rest go on."""
        listing = await asyncio.to_thread(self._list)
        self._report.unsupported = listing.unsupported
        self._report.failed = dict(listing.unreadable)
        stored = await self._stored()
        own = await self._own(listing, stored)
        emptied = []
        for done, (name, file) in enumerate(listing.files.items(), 1):
            try:
                await self._put(
                    name,
                    await asyncio.to_thread(_contents, name, file),
                    stored.get(name),
                    own,
                    actor,
                )
            except (UnreadableDocument, _CannotOpen) as error:
                is_empty = self._options.sync and error.code == "document_empty"
                if is_empty and name in own:
                    emptied.append(name)
                elif is_empty and name not in stored:
                    self._report.warnings.append(f"{name} has no text, and was passed over.")
                else:
                    kept = " Its earlier version stays." if name in stored else ""
                    self._report.failed[name] = f"{error}{kept}"
            progress(done, len(listing.files))
        if gone := listing.lacks(sorted(own)) + emptied:
            await self._remove(gone, actor)
        await self._warn_of_notes()
        return self._report

    def _list(self) -> Listing:
        if not self._folder:
            listing = Listing()
            listing.add(self._options.prefix + self._path.name, self._path)
            return listing
        try:
            listing = list_folder(self._path, self._options.prefix)
        except OSError as error:
            raise BadRequest(f"Cannot read {self._path}: {error.strerror}") from error
        # An empty folder may be a drive that is not mounted.
        if not listing.files and not listing.unreadable:
            raise BadRequest(
                f"{self._path} holds no document ({', '.join(SUFFIXES)}) and no transcript of a "
                "coding agent, so nothing was changed"
            )
        return listing

    async def _stored(self) -> dict[str, _Stored]:
        async with self._runtime.db.read() as session:
            if not (dataset := await find_dataset(session, self._caller, self._dataset)):
                return {}
            columns = select(Document.name, Document.sha256, Document.folder)
            rows = await session.execute(columns.filter_by(dataset_id=dataset.id))
            return {row.name: row for row in rows}

    async def _own(self, listing: Listing, stored: Mapping[str, _Stored]) -> set[str]:
        """The documents that were last put from this folder, here or where it was before."""
        if not self._folder:
            return set()
        by_folder: dict[str | None, set[str]] = defaultdict(set)
        for name, row in stored.items():
            by_folder[row.folder].add(name)
        if own := by_folder.get(self._folder):
            return own
        others = [
            names
            for folder, names in by_folder.items()
            if folder and all(name.startswith(self._options.prefix) for name in names)
        ]
        digests = {name: row.sha256 for name, row in stored.items()}
        for names in others:
            if await asyncio.to_thread(_has_moved, listing, names, digests):
                await self._take_over(names)
                return names
        if self._options.sync:
            self._doubt(listing, others)
        return set()

    async def _take_over(self, names: set[str]) -> None:
        if self._options.dry_run:
            return
        async with self._runtime.db.write() as session:
            if dataset := await find_dataset(session, self._caller, self._dataset, Lock.EXCLUSIVE):
                moved = update(Document).where(
                    Document.dataset_id == dataset.id, is_in(Document.name, names)
                )
                await session.execute(moved.values(folder=self._folder))

    def _doubt(self, listing: Listing, others: Sequence[set[str]]) -> None:
        """Nothing is erased on a guess, and nothing that may be gone is kept without a word."""
        for names in others:
            if not (missing := listing.lacks(sorted(names))):
                continue
            doubt = (
                f"This folder lacks {_listed(missing)}, which came from a folder at another path. "
                "If that was this folder, erase them with `memshelf delete-documents`."
            )
            if len(missing) < len(names):
                raise BadRequest(
                    f"Nothing was changed. {doubt} If it was another, the two have names in "
                    "common, so give this one a --prefix."
                )
            self._report.warnings.append(doubt)

    async def _put(
        self, name: str, body: bytes, earlier: _Stored | None, own: Collection[str], actor: Actor
    ) -> None:
        options, report = self._options, self._report
        content_type = options.encoding and f"text/plain; charset={options.encoding}"
        same = earlier is not None and earlier.sha256 == hashlib.sha256(body).hexdigest()
        if options.dry_run:
            warnings = [] if same else (await read_document(name, body, content_type)).warnings
        else:
            upload = Upload(name, body, content_type, options.metadata, self._folder)
            saved = await put_document(self._runtime, self._caller, self._dataset, upload)
            same &= not (saved.added or saved.removed)
            warnings = [] if same else saved.warnings
            if not same:
                async with self._runtime.db.write() as session:
                    await record(
                        session,
                        actor,
                        "put_document",
                        project_id=self._caller.project_id,
                        dataset=self._dataset,
                        details={"documentId": saved.document.document_id},
                    )
        (report.unchanged if same else report.replaced if earlier else report.added).append(name)
        report.warnings += [f"{name}: {warning}" for warning in warnings]
        if earlier and not same and self._folder and name not in own:
            report.warnings.append(
                f"{name} takes the place of a document that did not come from this folder. "
                "--prefix keeps two folders' names apart."
            )

    async def _remove(self, names: list[str], actor: Actor) -> None:
        options, report = self._options, self._report
        # A file that failed may be one of these under a new name.
        if not options.sync or (report.failed and not options.skip_bad):
            remedy = "As some files failed, --skip-bad" if options.sync else "--sync"
            report.warnings.append(
                f"{len(names)} document(s) are gone from the folder, and were kept: "
                f"{_listed(names)}. {remedy} is needed to remove them."
            )
        elif options.dry_run:
            report.removed = names
        else:
            which = is_in(Document.name, names) & (Document.folder == self._folder)
            async with self._runtime.db.write() as session:
                report.removed = await erase_recorded(
                    session, self._caller, actor, self._dataset, which
                )

    async def _warn_of_notes(self) -> None:
        """Notes of the same file would go on giving what it used to say."""
        changed = {PurePosixPath(name).name for name in self._report.added + self._report.replaced}
        async with self._runtime.db.read() as session:
            if not (dataset := await find_dataset(session, self._caller, self._dataset)):
                return
            notes = await session.execute(
                select(Note.source, func.count())
                .where(
                    Note.dataset_id == dataset.id, is_imported(Note), is_in(Note.source, changed)
                )
                .group_by(Note.source)
            )
        self._report.warnings += [
            f"The dataset also has {count} note(s) from an earlier import of {source}. "
            "They are recalled beside the document until you delete them."
            for source, count in notes
        ]


async def erase_recorded(
    session: WriteSession, caller: Caller, actor: Actor, dataset: str, which: ColumnElement[bool]
) -> list[str]:
    """For a command, which writes its own entries in the audit log. Returns the names."""
    erased = await erase_documents(session, caller, dataset, which)
    for document in erased:
        await record(
            session,
            actor,
            "erase_document",
            project_id=caller.project_id,
            dataset=dataset,
            details={"documentId": document.document_id},
        )
    return sorted(document.name for document in erased)


def _has_moved(listing: Listing, names: set[str], digests: Mapping[str, str]) -> bool:
    """Whether the folder is the one that those documents came from: over half of the names that
    either has are in both, and at least one file is unchanged."""

    def is_unchanged(name: str) -> bool:
        with suppress(_CannotOpen):
            return hashlib.sha256(_contents(name, listing.files[name])).hexdigest() == digests[name]
        return False

    in_both, in_either = names & listing.files.keys(), names | listing.files.keys()
    return 2 * len(in_both) > len(in_either) and any(map(is_unchanged, in_both))


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


class _CannotOpen(BadRequest):
    pass


def _contents(name: str, file: Path) -> bytes:
    """Of a file that is too large, only enough for the reader to say so."""
    try:
        with file.open("rb") as opened:
            return opened.read(MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise _CannotOpen(f"Cannot read {name}: {error.strerror}") from error
