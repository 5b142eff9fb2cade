"""Finds damage that PDFium passes over, as it reads what it can and says nothing of the rest."""

import re
import zlib

_COMPRESSED = re.compile(rb"/Filter\s*\[?\s*/FlateDecode[^%]{0,200}?>>\s*stream\r?\n")
_STEP = 2**14


def is_cut_short(body: bytes) -> bool:
    return body.rfind(b"%%EOF") <= body.rfind(b"endobj")


def has_corrupt_stream(body: bytes) -> bool:
    """Of those that are compressed. It cannot tell in an encrypted file."""
    for found in _COMPRESSED.finditer(body):
        dictionary = body[max(0, found.start() - 300) : found.end()].rpartition(b" obj")[2]
        if b"/Image" in dictionary:
            continue
        end = body.find(b"endstream", found.end())
        stream = memoryview(body)[found.end() : end]
        inflater = zlib.decompressobj()
        try:
            for at in range(0, len(stream) if len(stream) > 2 else 0, _STEP):
                inflater.decompress(stream[at : at + _STEP])
        except zlib.error:
            return True
    return False
