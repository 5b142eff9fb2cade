"""Makes a library's messages, and a prompt of any length, fit the API's limits."""

import re
from collections.abc import Iterable, Iterator
from json import dumps, loads
from typing import Any

from memshelf_client.transport import as_json

_QUERY_CHARS = 2000
_BATCH = 1000
_REQUEST_BYTES = 1_000_000
# So many messages of one request are repeated in the next, for the server to tell where it goes on.
_OVERLAP = 6
_LONG_TEXT = 50_000
_INLINE_FILE = re.compile(r'[",][A-Za-z0-9+/_-]{50000}')


def as_query(text: str) -> str:
    """A long prompt has its question at the start or the end."""
    return text if len(text) <= _QUERY_CHARS else f"{text[:700]}\n{text[701 - _QUERY_CHARS :]}"


def batches(messages: Iterable[Any], *, overlap: bool) -> Iterator[list[Any]]:
    """At least one. Each fits in a request."""
    batch: list[Any] = []
    sizes: list[int] = []
    total = 0
    for message in messages:
        if (size := len(text := dumps(message, default=as_json)) + 2) > _REQUEST_BYTES:
            message = _lightened(loads(text))
            size = len(dumps(message)) + 2
        if batch and (len(batch) == _BATCH or total + size > _REQUEST_BYTES):
            yield batch
            kept = min(len(batch), _OVERLAP * overlap)
            while kept and sum(sizes[-kept:]) + size > _REQUEST_BYTES:
                kept -= 1
            batch, sizes = batch[len(batch) - kept :], sizes[len(sizes) - kept :]
            total = sum(sizes)
        batch.append(message)
        sizes.append(size)
        total += size
    yield batch


def _lightened(value: Any) -> Any:
    """Without its large inline files, and with its long texts cut."""
    if isinstance(value, dict):
        return {name: _lightened(item) for name, item in value.items()}
    if isinstance(value, list):
        lighter = map(_lightened, value)
        return [item for item in lighter if not _INLINE_FILE.search(dumps(item))]
    is_long = isinstance(value, str) and len(value) > 2 * _LONG_TEXT
    return f"{value[: _LONG_TEXT + 1000]}\n[…]\n{value[-_LONG_TEXT:]}" if is_long else value
