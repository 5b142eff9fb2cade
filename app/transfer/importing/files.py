"""Opens a file or an archive as text, in whatever encoding it was saved."""

import gzip
import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple, cast

from app.kit.errors import Unavailable
from app.text import decoding
from app.transfer.importing.records import DOCUMENTS_HINT, NotText, UnreadableFile

_HEADER_BYTES = 2**13
_CONVERSATIONS = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json", re.IGNORECASE)
# OpenAI's privacy portal wraps the usual export in zips of this name, beside invoices and uploads.
_PORTAL_ZIP = re.compile(r"(?:.*/)?conversations_[^/]*\.zip", re.IGNORECASE)
_ZIP = re.compile(r".*\.zip", re.IGNORECASE)
_OFFICE = re.compile(r"word/document\d*\.xml|xl/workbook\.xml|ppt/presentation\.xml|content\.xml")
_READABLE = re.compile(r".*\.(?:json|jsonl|ndjson|csv|tsv|md|markdown|txt)", re.IGNORECASE)


@dataclass(frozen=True)
class Member:
    """One text file: the file itself, or a file in its archive."""

    name: str
    # Whether it came out of an archive, so that positions must name it.
    archived: bool
    open_binary: Callable[[], IO[bytes]]

    def binary_type(self) -> str | None:
        """Its MIME type, unless it looks like text."""
        with self.opened() as binary:
            return decoding.binary_type(binary.read(_HEADER_BYTES))

    @contextmanager
    def open_text(self, declared: str | None) -> Iterator[io.TextIOWrapper]:
        with self.opened() as binary:
            yield decoding.open_text(binary, declared)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        try:
            with self.open_binary() as binary:
                yield binary
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
            raise UnreadableFile(f"The archive is damaged or encrypted: {error}") from error


@contextmanager
def members(path: Path, name: str, max_bytes: int) -> Iterator[tuple[list[Member], list[str]]]:
    """The files to read, and the names of those in an archive that are left unread."""
    try:
        with path.open("rb") as file:
            magic = file.read(6)
    except OSError as error:
        raise UnreadableFile(f"Cannot read {name}: {error.strerror}") from error
    too_large = UnreadableFile(
        f"{name} holds more than {max_bytes // 2**20} MB of text. "
        "Split it, or raise MEMSHELF_IMPORT_MAX_MB."
    )
    if re.match(rb"%PDF-\d", magic):  # one with nothing compressed in it would pass for text
        raise NotText(name)
    if magic.startswith(b"\x1f\x8b"):
        member = Member(name.removesuffix(".gz"), False, partial(_gzip, path))
        with member.opened() as unpacked:
            size = 0
            while block := unpacked.read(2**20):
                if (size := size + len(block)) > max_bytes:
                    raise too_large
        yield [member], []
    elif magic.startswith(b"PK\x03\x04"):
        with ExitStack() as stack:
            entries = _entries(stack, path)
            if _named(entries, _OFFICE):
                raise NotText(name)
            if inner := _inner_zips(entries):
                if sum(entry.size for entry in inner) > max_bytes:
                    raise too_large
                entries = [entry for entry in entries if entry not in inner]
                entries += [each for entry in inner for each in _unpack(stack, entry.member)]
            # An assistant's export also holds account details and images.
            chosen = _named(entries, _CONVERSATIONS) or _named(entries, _READABLE)
            if not chosen:
                raise UnreadableFile(
                    f"{name} holds no JSON, CSV, Markdown or text file. {DOCUMENTS_HINT}"
                )
            # zipfile never unpacks more than an entry declares.
            if sum(entry.size for entry in chosen) > max_bytes:
                raise too_large
            yield (
                sorted((entry.member for entry in chosen), key=lambda member: member.name),
                [entry.member.name for entry in set(entries).difference(chosen)],
            )
    elif path.stat().st_size > max_bytes:
        raise too_large
    else:
        yield [Member(name, False, lambda: path.open("rb"))], []


class _Entry(NamedTuple):
    member: Member
    size: int


def _entries(stack: ExitStack, file: Path | IO[bytes], prefix: str = "") -> list[_Entry]:
    try:
        archive = stack.enter_context(zipfile.ZipFile(file))
    except zipfile.BadZipFile as error:
        raise UnreadableFile(f"The archive is damaged: {error}") from error
    return [
        _Entry(Member(prefix + info.filename, True, partial(archive.open, info)), info.file_size)
        for info in archive.infolist()
        if not info.is_dir() and "__MACOSX" not in info.filename
    ]


def _named(entries: list[_Entry], pattern: re.Pattern[str]) -> list[_Entry]:
    return [entry for entry in entries if pattern.fullmatch(entry.member.name)]


def _inner_zips(entries: list[_Entry]) -> list[_Entry]:
    """Those to look into. No zip inside them is opened."""
    if _named(entries, _CONVERSATIONS):
        return []
    portal = _named(entries, _PORTAL_ZIP)
    return portal if portal or _named(entries, _READABLE) else _named(entries, _ZIP)


def _unpack(stack: ExitStack, inner: Member) -> list[_Entry]:
    """To disk, since every seek in a packed file would unpack it again."""
    with inner.opened() as packed:
        try:
            file = stack.enter_context(TemporaryFile(prefix="memshelf-import-"))  # noqa: SIM115
            shutil.copyfileobj(packed, file)
            file.flush()
        except OSError as error:
            raise Unavailable(f"Cannot unpack {inner.name}: {error.strerror}") from error
    return _entries(stack, file, f"{inner.name}/")


def _gzip(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path))
