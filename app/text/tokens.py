"""A token count that needs no particular model's vocabulary."""

import re

from app.text.splitting import slices

# A regex holds the interpreter until it is done.
_SLICE = 10_000
_PIECE = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[0-9]{1,2}|\n| {2,4}|[^ ]")
# A character of three bytes or more counts twice.
_WIDE = re.compile("[\u0800-\U0010ffff]")


def count_tokens(text: str) -> int:
    """An estimate that errs high, so that a budget holds for the caller's own tokenizer."""
    return max(sum(map(_pieces, slices(text, _SLICE))), (len(text) + 3) // 4)


def _pieces(text: str) -> int:
    return len(_PIECE.findall(text)) + (0 if text.isascii() else len(_WIDE.findall(text)))
