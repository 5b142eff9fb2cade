"""Turns a file's bytes into text, for documents, imports and transcripts alike."""

import io
from functools import partial
from typing import IO

import chardet

_SAMPLE_BYTES = 2**18


def open_text(
    binary: IO[bytes], declared: str | None = None, *, errors: str = "strict"
) -> io.TextIOWrapper:
    """The text from its start, with its line ends as they are. The result has its `encoding`.

    Bytes that are plainly UTF-8, UTF-16 or UTF-32 overrule a `declared` encoding.
    """
    blocks = iter(partial(binary.read, _SAMPLE_BYTES), b"")
    sample = next(blocks, b"")
    if sample.isascii() and b"\0" not in sample and declared != "utf-8":
        sample = next((block for block in blocks if not block.isascii()), sample)
    sample += binary.read(4)  # a character may lie across the block's end
    encoding = _detect(sample)["encoding"] or "ascii"
    if _is_mostly_utf_8(sample) and not encoding.startswith("utf"):
        encoding = "utf-8"
    elif not encoding.startswith("utf"):
        encoding = declared or encoding.replace("ascii", "utf-8")
    binary.seek(0)
    return io.TextIOWrapper(binary, encoding, errors, newline="")


def binary_type(sample: bytes) -> str | None:
    """The MIME type of bytes that are not text."""
    found = _detect(sample[:_SAMPLE_BYTES])
    return None if found["encoding"] else found["mime_type"]


def _detect(sample: bytes) -> chardet.DetectionDict:
    # With older encodings among the candidates, "50 µg" in Windows-1252 is taken for one of them.
    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, max_bytes=len(sample) + 1, compat_names=False)


def _is_mostly_utf_8(sample: bytes) -> bool:
    """chardet rules UTF-8 out for a single stray byte, which would garble all the rest."""
    text = sample.decode(errors="replace")
    stray = text.count("\ufffd")
    return 0 < stray <= len(text) - len(text.encode("ascii", "ignore")) - stray
