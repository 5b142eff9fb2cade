"""Lets `memshelf import` take a folder of transcripts."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from app.kit.errors import BadRequest
from app.kit.terminal import terminal
from app.transfer.importing.transcripts.reading import layout_of


@contextmanager
def as_one_file(path: Path) -> Iterator[Path]:
    """A folder becomes an archive of its transcripts. Agents keep much else beside them."""
    if not path.is_dir():
        yield path
        return
    with TemporaryDirectory(prefix="memshelf-import-") as temporary:
        packed = Path(temporary, "transcripts.zip")
        try:
            _pack(path, packed)
        except OSError as error:
            raise BadRequest(f"Cannot read the transcripts in {path}: {error}") from error
        yield packed


def has_transcripts(folder: Path) -> bool:
    try:
        return any(map(_is_transcript, folder.rglob("*.jsonl")))
    except OSError as error:
        raise BadRequest(f"Cannot read the transcripts in {folder}: {error}") from error


def _is_transcript(file: Path) -> bool:
    return file.suffix == ".jsonl" and file.is_file() and layout_of(file) is not None


def _pack(folder: Path, packed: Path) -> None:
    files = [file for file in sorted(folder.rglob("*")) if file.is_file()]
    transcripts = list(filter(_is_transcript, files))
    if not transcripts:
        raise BadRequest(f"{folder} holds no transcript of Claude Code, Cursor or Codex")
    if others := len(files) - len(transcripts):
        terminal.print(f"Passed over files that are not transcripts: {others}.")
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for file in transcripts:
            archive.write(file, file.relative_to(folder))
