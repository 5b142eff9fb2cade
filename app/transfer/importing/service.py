"""Imports a file in two passes: one that checks all of it, and one that stores it."""

from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from zoneinfo import ZoneInfo

from app.jobs.service import admit
from app.kit.errors import BadRequest
from app.kit.threads import in_thread
from app.memory.episodes.windows import open_all
from app.memory.messages.content import text_of
from app.memory.notes.policy import Refused, check_policy
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import ensure_dataset
from app.tenancy.projects.service import get_project
from app.tenancy.projects.settings import NoteSettings, effective_settings
from app.transfer.exporting.schemas import (
    SECTIONS,
    ExportedDocument,
    ExportedMessage,
    ThreadHead,
)
from app.transfer.importing.by_user import UserStorers, addressed
from app.transfer.importing.formats import ImportFile
from app.transfer.importing.known import Outline
from app.transfer.importing.record_files import RecordReader
from app.transfer.importing.record_versions import store_rows
from app.transfer.importing.records import (
    AppRecord,
    FactRecord,
    MessageRecord,
    NoteRecord,
    Problem,
    Record,
    Skipped,
    StoredRecord,
    UnreadableFile,
)
from app.transfer.importing.restoring import Restorer
from app.transfer.importing.schemas import BadRecord, Counts, ImportOptions, ImportReport
from app.transfer.importing.storing import Storer
from app.transfer.importing.times import TimeReader

_BATCH_RECORDS = 500
_BATCH_CHARS = 2**22
_MAX_LISTED = 1000
_COUNTED_AS: dict[type, str] = {
    MessageRecord: "messages",
    ExportedMessage: "messages",
    **{model: name for name, model in SECTIONS.items() if name in Counts.model_fields},
    NoteRecord: "notes",
    FactRecord: "facts",
    AppRecord: "records",
    ThreadHead: "threads",
}


class BadRecords(BadRequest):
    code = "bad_records"

    def __init__(self, report: ImportReport) -> None:
        listed = "; ".join(f"{bad.position}: {bad.message}" for bad in report.bad[:3])
        super().__init__(f"Nothing was imported, as {report.bad_count} record(s) are bad. {listed}")
        self.report = report
        self.issues = [([bad.position], bad.message) for bad in report.bad]


async def import_file(
    runtime: Runtime,
    caller: Caller,
    dataset_name: str,
    path: Path,
    options: ImportOptions,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportReport:
    """Run again after an interruption, it stores only what is missing."""
    await admit(runtime, caller)
    async with runtime.db.read() as session:
        project = await get_project(session, caller.project_id)
    policy = effective_settings(runtime, project.settings).notes
    times = TimeReader(ZoneInfo(options.timezone), options.date_order)
    max_bytes = runtime.settings.import_max_mb * 2**20
    upload = ImportFile(path, options.filename or "the file", max_bytes, times, options.encoding)
    if options.record_type:
        upload.record_reader = RecordReader(
            options.record_type, options.id_column, options.date_column, times
        )
    report, outline = await in_thread(_check, upload, policy, dataset_name, options)
    total = outline.total
    for name in report.datasets:
        caller.must_reach(name)
    if report.bad_count and not (options.skip_bad or options.dry_run):
        raise BadRecords(report)
    if not total and not report.bad_count:
        kinds = "records" if options.record_type else "messages, notes or facts"
        raise UnreadableFile(f"The file has no {kinds} in it")
    if options.dry_run or not total:
        return report

    records = _screened(upload, policy, dataset_name, options)

    async def store_all(store: Callable[[list[Record]], Awaitable[None]]) -> None:
        done = 0
        while batch := await in_thread(_next_batch, records):
            await store(batch)
            done += len(batch)
            progress(done, total)

    if options.split_by_user:
        await store_all(UserStorers(runtime, caller, outline, report).store)
        return report
    async with runtime.db.write() as session:
        dataset = await ensure_dataset(session, caller, dataset_name)
    if options.record_type:
        await store_all(lambda batch: store_rows(runtime, dataset, batch, outline, report))
        return report
    restorer = Restorer(runtime, dataset, report)
    storer = Storer(runtime, dataset, outline, report)
    async with restorer.running():
        await store_all(lambda batch: _store(batch, storer, restorer))
    await open_all(runtime, dataset.id)
    return report


def _screened(
    upload: ImportFile, policy: NoteSettings, dataset: str, options: ImportOptions
) -> Iterator[Record]:
    for record in upload.records():
        try:
            if isinstance(record, NoteRecord):
                check_policy(record.body, policy)
            yield addressed(record, dataset) if options.split_by_user else record
        except Refused as refusal:
            yield Problem(record.position, str(refusal))


def _check(
    upload: ImportFile, policy: NoteSettings, dataset: str, options: ImportOptions
) -> tuple[ImportReport, Outline]:
    """Count and check every record, settling the order of dates on the way."""
    assumptions: list[str] = []
    while True:
        report = ImportReport(dataset=dataset, dry_run=options.dry_run, assumptions=assumptions)
        try:
            outline = _count(_screened(upload, policy, dataset, options), report)
        except UnicodeError as error:
            raise UnreadableFile(
                f"The file is not {[*upload.encodings.values()][-1]} throughout. "
                "Name its encoding, or save it as UTF-8.",
                option="encoding",
            ) from error
        times = upload.times
        if not (times.met_ambiguous and times.order is None and len(times.evidence) == 1):
            report.assumptions += [
                f"The file is not UTF-8, so it was read as {encoding}."
                for encoding in dict.fromkeys(upload.encodings.values())
                if not (upload.encoding or encoding.startswith("utf"))
            ]
            report.assumptions += upload.record_reader.assumptions if upload.record_reader else ()
            return report, outline
        [times.order] = times.evidence
        first = "day" if times.order == "dmy" else "month"
        assumptions.append(f"Dates were read {first} first, as others in the file are.")


def _count(records: Iterator[Record], report: ImportReport) -> Outline:
    outline = Outline()
    for record in records:
        if isinstance(record, Skipped):
            report.pass_over(record.reason)
        elif isinstance(record, Problem):
            report.bad_count += 1
            if len(report.bad) < _MAX_LISTED:
                report.bad.append(
                    BadRecord(
                        position=record.position, message=record.message, option=record.option
                    )
                )
        else:
            outline.add(record)
            if isinstance(record, NoteRecord) and (name := record.dataset):
                report.datasets[name] = report.datasets.get(name, 0) + 1
            if kind := _COUNTED_AS.get(type(getattr(record, "row", record))):
                report.found.add(kind, 1)
    report.found.threads += len(outline.openings)
    return outline


def _next_batch(records: Iterator[Record]) -> list[Record]:
    batch: list[Record] = []
    size = 0
    for record in records:
        if isinstance(record, Skipped | Problem):
            continue
        batch.append(record)
        item = getattr(record, "body", getattr(record, "row", None))
        parts = item.passages if isinstance(item, ExportedDocument) else [item]
        size += sum(len(text_of(getattr(part, "content", None))) for part in parts)
        size += len(str(getattr(item, "data", "")))
        if len(batch) == _BATCH_RECORDS or size > _BATCH_CHARS:
            break
    return batch


async def _store(batch: list[Record], storer: Storer, restorer: Restorer) -> None:
    if rows := [record for record in batch if isinstance(record, StoredRecord)]:
        await restorer.restore(rows)
    if messages := [record for record in batch if isinstance(record, MessageRecord)]:
        await storer.messages(messages)
    if notes := [record for record in batch if isinstance(record, NoteRecord)]:
        await storer.notes(notes)
    if facts := [record for record in batch if isinstance(record, FactRecord)]:
        await storer.facts(facts)
