"""What can be put as a document."""

from os import PathLike
from pathlib import Path
from typing import IO, TypeAlias

File: TypeAlias = bytes | bytearray | memoryview | PathLike[str] | IO[bytes] | IO[str]
# The longest that the server reads one.
READING_SECONDS = 120


def bytes_of(file: File) -> bytes:
    if isinstance(file, bytes | bytearray | memoryview):
        return bytes(file)
    if isinstance(file, PathLike):
        return Path(file).read_bytes()
    if not hasattr(file, "read"):
        # Were a string taken for either, the other would be stored without a word.
        raise TypeError(
            f"A document cannot be a {type(file).__name__}. Give a Path, an open file or bytes, "
            "such as text.encode()."
        )
    content = file.read()
    return content.encode() if isinstance(content, str) else content
