"""Walks a JSON document without holding it in memory.

Values are parsed by the standard library. Streaming libraries name no line in their errors, and
refuse the trailing commas that hand-edited files have.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from app.transfer.importing.records import UnreadableFile

_CHUNK = 2**20
# One value that has to be read whole: a message, or one of an assistant's conversations.
MAX_VALUE_CHARS = 48 * 2**20
_SPACE = re.compile(r"\s*")


class JsonStream:
    """The caller steps into the containers that may be huge, and takes other values whole."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self._lines_before = 0
        self._decoder = json.JSONDecoder(strict=False)

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._text) or not self._fill():
                return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_off = error.pos >= len(self._text) - 12 or error.msg.startswith("Unterminated")
                place = error.pos - self._at
                if not cut_off or not self._fill():
                    raise self._error(error.msg, self._at + place) from None
            except (RecursionError, ValueError):
                raise self._error("a value is nested too deeply or too long", self._at) from None
            else:
                # A number at the end of the buffer may go on in the next chunk.
                if end < len(self._text) - 2 or not self._fill():
                    self._at = end
                    return value

    def items(self) -> Iterator[None]:
        """Step through an array. The caller must read one value at each step."""
        yield from self._steps("[", "]")

    def keys(self) -> Iterator[str]:
        """Step through an object. The caller must read the value of each key."""
        for _ in self._steps("{", "}"):
            if self.peek() != '"':
                raise self._error("Expecting a key in double quotes", self._at)
            key = self.value()
            self._take(":")
            yield key

    def expect_end(self) -> None:
        if self.peek():
            raise self._error("Extra data after the document", self._at)

    def _steps(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._take(closing)

    def _take(self, char: str) -> None:
        if self.peek() != char:
            raise self._error(f"Expecting '{char}'", self._at)
        self._at += 1

    def _fill(self) -> bool:
        waiting = len(self._text) - self._at
        if waiting > MAX_VALUE_CHARS:
            raise self._error(f"one record is larger than {MAX_VALUE_CHARS // 2**20} MB", self._at)
        more = self._file.read(max(_CHUNK, waiting // 2))
        if more:
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _error(self, message: str, at: int) -> UnreadableFile:
        line = self._lines_before + self._text.count("\n", 0, at) + 1
        return UnreadableFile(f"Invalid JSON on line {line}: {message}")
