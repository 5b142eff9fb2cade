"""Works out what a file is, and reads it as a stream of records."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from app.transfer.importing.fields import MessageReader, digest
from app.transfer.importing.files import Member, members
from app.transfer.importing.json_layouts import json_array, json_lines, read_json, read_json_lines
from app.transfer.importing.markdown import read_notes
from app.transfer.importing.record_files import RecordReader
from app.transfer.importing.records import NoteRecord, NotText, Record, Skipped, UnreadableFile
from app.transfer.importing.tables import find_header, read_table
from app.transfer.importing.times import TimeReader
from app.transfer.importing.transcripts.reading import read_transcript, recognise

NOTE_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown")
_HEAD_CHARS = 2**21
# Text with many control codes, such as a terminal's log, is given this type too, so it gets a try.
_UNKNOWN_BINARY = "application/octet-stream"


@dataclass
class ImportFile:
    path: Path
    name: str
    max_bytes: int
    times: TimeReader
    # As the caller named it. A byte-order mark comes first.
    encoding: str | None
    # If the caller asked for its rows as an app's records.
    record_reader: RecordReader | None = None
    # Of the files that have been opened, by name.
    encodings: dict[str, str] = field(default_factory=dict)

    def records(self) -> Iterator[Record]:
        with members(self.path, self.name, self.max_bytes) as (chosen, others):
            for name in others:
                yield Skipped(name, "other files in the archive")
            first_files: dict[str, str] = {}
            for member in chosen:
                for record in self._read(member):
                    yield _of_archive(record, member, first_files) if member.archived else record

    def _read(self, member: Member) -> Iterator[Record]:
        binary_type = member.binary_type()
        if binary_type not in (None, _UNKNOWN_BINARY):
            raise NotText(member.name)
        try:
            yield from self._read_text(member)
        except (UnicodeError, UnreadableFile) as error:
            if binary_type:
                raise NotText(member.name) from error
            raise

    def _read_text(self, member: Member) -> Iterator[Record]:
        with member.open_text(self.encodings.get(member.name, self.encoding)) as file:
            encoding = self.encodings[member.name] = file.encoding
            head = file.read(_HEAD_CHARS)
        lines = head.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        filled = [line.strip() for line in lines[:1000] if line.strip()]
        suffix = PurePath(member.name).suffix.lower()
        is_prose = suffix in (".md", ".markdown")
        reader = MessageReader(self.times, member.name)
        with member.open_text(encoding) as file:
            if not filled:
                return
            if rows := self.record_reader:
                if _is_json_lines(filled, suffix):
                    yield from rows.objects(json_lines(file))
                elif suffix == ".json" or _opens_json(head):
                    yield from rows.objects(json_array(file))
                else:
                    yield from rows.table(lambda: member.open_text(encoding), lines, member.name)
            elif filled[0].startswith("{") and (layout := recognise(filled)):
                yield from read_transcript(file, layout, reader)
            elif not is_prose and _is_json_lines(filled, suffix):
                yield from read_json_lines(file, reader)
            elif suffix == ".json" or (not is_prose and _opens_json(head)):
                yield from read_json(file, reader)
            elif not is_prose and (header := find_header(lines)):
                yield from read_table(file, header, reader)
            elif suffix in (".csv", ".tsv"):
                raise UnreadableFile(
                    f"{member.name} has no header row. It needs a column named content, text or "
                    "message, and one named role or speaker. To import its rows as records, give "
                    "them a record type.",
                    option="recordType",
                )
            elif suffix in NOTE_SUFFIXES and "\x00" not in head:
                yield from read_notes(file, PurePath(member.name).name, self.times)
            else:
                raise NotText(member.name)


def _of_archive(record: Record, member: Member, first_files: dict[str, str]) -> Record:
    """Its position names its file, and the same note in a later file is another note."""
    record = replace(record, position=f"{member.name}, {record.position}")
    if (
        isinstance(record, NoteRecord)
        and first_files.setdefault(record.key, member.name) != member.name
    ):
        return replace(record, key=digest(record.key, member.name))
    return record


def _opens_json(head: str) -> bool:
    opening = "".join(head[:4096].split())
    return opening.startswith(('{"', "{}", "[{", "[[", "[]"))


def _is_json_lines(lines: list[str], suffix: str) -> bool:
    """Whether lines hold whole values. A file's name is often wrong about this."""
    if _is_whole(lines[0]):
        return len(lines) > 1
    if lines[0] in ("[", "{") or lines[0].startswith("[{"):
        return False
    titled = not lines[0].startswith(("{", "[")) and any(map(_is_whole, lines[1:3]))
    return titled or suffix in (".jsonl", ".ndjson")


def _is_whole(line: str) -> bool:
    try:
        return isinstance(json.loads(line, strict=False), dict | list)
    except (ValueError, RecursionError):
        return False
