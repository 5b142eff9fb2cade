"""A token count that needs no particular model's vocabulary."""

import re

from app.text.splitting import slices

# A regex holds the interpreter until it is done.
_SLICE = 10_000
_PIECE = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[0-9]{1,2}|\n| {2,4}|[^ ]")


def count_tokens(text: str) -> int:
    """An estimate that errs high, so that a budget holds for the caller's own tokenizer."""
    return max(sum(map(_pieces, slices(text, _SLICE))), (len(text) + 3) // 4)


def _pieces(text: str) -> int:
    pieces = _PIECE.findall(text)
    return len(pieces) + sum(len(piece.encode()) > 2 for piece in pieces if not piece.isascii())
