"""Opens a file or an archive as text, in whatever encoding it was saved."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from app.transfer.importing.records import UnreadableFile

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONVERSATIONS = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json", re.IGNORECASE)
_READABLE = re.compile(r".*\.(?:json|jsonl|ndjson|csv|tsv|md|markdown|txt)", re.IGNORECASE)


@dataclass(frozen=True)
class Member:
    """One text file: the file itself, or a file in its archive."""

    name: str
    # Whether it came out of an archive, so that positions must name it.
    archived: bool
    open_binary: Callable[[], IO[bytes]]

    @contextmanager
    def open_text(self, encoding: str | None) -> Iterator[io.TextIOWrapper]:
        try:
            with self.open_binary() as binary:
                head = binary.read(4096)
            with self.open_binary() as binary:
                yield io.TextIOWrapper(binary, _marked(head) or encoding or "utf-8", newline="")
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
            raise UnreadableFile(f"The archive is damaged or encrypted: {error}") from error


def _marked(head: bytes) -> str | None:
    """The encoding that the first bytes give away."""
    for mark, encoding in _BOMS:
        if head.startswith(mark):
            return encoding
    if head.count(0) > len(head) / 4:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    return None


@contextmanager
def members(path: Path, name: str, max_bytes: int) -> Iterator[tuple[list[Member], list[str]]]:
    """The files to read, and the names of those in an archive that are left unread."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise UnreadableFile(f"Cannot read {name}: {error.strerror}") from error
    too_large = UnreadableFile(
        f"{name} holds more than {max_bytes // 2**20} MB of text. "
        "Split it, or raise MEMSHELF_IMPORT_MAX_MB."
    )
    if magic.startswith(b"\x1f\x8b"):
        member = Member(name.removesuffix(".gz"), False, lambda: _gzip(path))
        with member.open_text("latin-1") as text:
            size = 0
            while block := text.read(2**20):
                if (size := size + len(block)) > max_bytes:
                    raise too_large
        yield [member], []
    elif magic.startswith(b"PK\x03\x04"):
        try:
            archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile as error:
            raise UnreadableFile(f"The archive is damaged: {error}") from error
        with archive:
            entries = [
                e for e in archive.infolist() if not e.is_dir() and "__MACOSX" not in e.filename
            ]
            # An assistant's export also holds account details and images.
            chosen = [e for e in entries if _CONVERSATIONS.fullmatch(e.filename)]
            chosen = chosen or [e for e in entries if _READABLE.fullmatch(e.filename)]
            if not chosen:
                raise UnreadableFile(f"{name} holds no JSON, CSV, Markdown or text file")
            # zipfile never unpacks more than an entry declares.
            if sum(entry.file_size for entry in chosen) > max_bytes:
                raise too_large
            yield (
                [
                    Member(e.filename, True, partial(archive.open, e))
                    for e in sorted(chosen, key=lambda e: e.filename)
                ],
                [entry.filename for entry in entries if entry not in chosen],
            )
    elif path.stat().st_size > max_bytes:
        raise too_large
    else:
        yield [Member(name, False, lambda: path.open("rb"))], []


def _gzip(path: Path) -> Any:
    return gzip.open(path)
