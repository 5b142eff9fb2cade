"""The reader process. It answers in JSON lines: the document or a refusal, then each passage.

Its input is a line of JSON with the name and the content type, and then the file.
"""

import json
import os
import resource
import signal
import sys
from contextlib import suppress

from app.memory.documents.parsing.document import parse_document
from app.memory.documents.parsing.limits import MAX_MEMORY_BYTES, MAX_SECONDS
from app.memory.documents.parsing.results import ReadDocument, Refusal, too_large


def _restrain() -> None:
    """The server enforces the caps. These hold if it has died, or looks too late."""
    os.nice(5)
    signal.alarm(MAX_SECONDS + 10)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # macOS refuses it
        resource.setrlimit(resource.RLIMIT_DATA, (2 * MAX_MEMORY_BYTES,) * 2)


def _read() -> ReadDocument:
    name, content_type = json.loads(sys.stdin.buffer.readline())
    try:
        return parse_document(name, sys.stdin.buffer.read(), content_type)
    except MemoryError:
        raise too_large("takes too much memory to read") from None
    except RecursionError:
        raise too_large("is nested too deeply") from None


def _write(value: object) -> None:
    sys.stdout.buffer.write(json.dumps(value).encode() + b"\n")


def main() -> None:
    _restrain()
    # Pages with unclosed tags nest thousands deep.
    sys.setrecursionlimit(20_000)
    try:
        document = _read()
    except Refusal as refusal:
        _write({"code": refusal.code, "reason": refusal.reason})
        return
    _write(vars(document) | {"passages": []})
    for passage in document.passages:
        _write([passage.headings, passage.page, passage.text])


if __name__ == "__main__":
    main()
