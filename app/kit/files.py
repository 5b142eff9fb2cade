"""Writes a file so that it appears only once it is whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from app.kit.errors import BadRequest


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """Only its owner can read it. A killed run leaves NAME.partial, which the next one replaces."""
    draft = path.with_name(f"{path.name}.partial")
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):
            # Such as /dev/stdout, which must be written to and not replaced.
            with path.open("wb") as direct:
                yield direct
            return
        draft.unlink(missing_ok=True)
        try:
            with os.fdopen(
                os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb"
            ) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except (ConnectionError, TimeoutError):
        raise  # these are the database's
    except OSError as error:
        raise BadRequest(f"Cannot write {path}: {error.strerror or error}") from error
