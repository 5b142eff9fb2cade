"""Opens a file or an archive as text, in whatever encoding it was saved."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, cast

import chardet

from app.transfer.importing.records import UnreadableFile

# Their bytes give these away, so they come before an encoding that the caller named.
_MARKED = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_SAMPLE_BYTES = 2**18
_CONVERSATIONS = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json", re.IGNORECASE)
_READABLE = re.compile(r".*\.(?:json|jsonl|ndjson|csv|tsv|md|markdown|txt)", re.IGNORECASE)


@dataclass(frozen=True)
class Member:
    """One text file: the file itself, or a file in its archive."""

    name: str
    # Whether it came out of an archive, so that positions must name it.
    archived: bool
    open_binary: Callable[[], IO[bytes]]

    def encoding(self, named: str | None) -> str:
        """Judged by its first block that is not ASCII, since a file may be too large to hold."""
        with self.opened() as binary:
            blocks = iter(partial(binary.read, _SAMPLE_BYTES), b"")
            first = next(blocks, b"")
            sample = next((block for block in chain([first], blocks) if not block.isascii()), first)
            sample += binary.read(4)  # its one character may lie across its end
        found = chardet.detect(
            sample,
            max_bytes=len(sample) + 1,
            include_encodings=(*_MARKED, "ascii", "utf-8", "cp1252"),
            compat_names=False,
        )["encoding"]
        return found if found in _MARKED else named or found or "utf-8"

    @contextmanager
    def open_text(self, encoding: str) -> Iterator[io.TextIOWrapper]:
        with self.opened() as binary:
            yield io.TextIOWrapper(binary, encoding, newline="")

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
            magic = file.read(4)
    except OSError as error:
        raise UnreadableFile(f"Cannot read {name}: {error.strerror}") from error
    too_large = UnreadableFile(
        f"{name} holds more than {max_bytes // 2**20} MB of text. "
        "Split it, or raise MEMSHELF_IMPORT_MAX_MB."
    )
    if magic.startswith(b"\x1f\x8b"):
        member = Member(name.removesuffix(".gz"), False, partial(_gzip, path))
        with member.opened() as unpacked:
            size = 0
            while block := unpacked.read(2**20):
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


def _gzip(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path))
