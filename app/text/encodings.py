"""Tells how a file's text is encoded."""

import chardet

# Their bytes give these away, so they come before an encoding that someone named.
MARKED = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


def detect(sample: bytes) -> chardet.DetectionDict:
    """Its `encoding` is None for bytes that are not text, and `mime_type` says what they are."""
    return chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        include_encodings=(*MARKED, "ascii", "utf-8", "cp1252"),
        compat_names=False,
    )
