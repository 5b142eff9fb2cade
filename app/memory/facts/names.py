"""The one spelling in which subjects, predicates and entities are stored."""

import re
import unicodedata

from app.extractor.protocols import ENTITY_TYPES

USER = "user"
MAX_NAME = 200
MAX_OBJECT = 500
MAX_QUOTE = 200
MAX_STATEMENT = 500

_ARTICLE = re.compile(r"^(?:the|an?) (?=\S)")
_POSSESSIVE = re.compile(r"(?<=\w)['’](?=s \w)")
_COMPANY_FORM = re.compile(r"(?<=\S),? (?:inc|ltd|llc|corp|gmbh|plc)$")


def entity_name(text: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", text).lower().replace("’", "'").split())
    bare = name.strip("\"'“”,;:!? ").rstrip(".")
    return (_COMPANY_FORM.sub("", _ARTICLE.sub("", bare)) or name)[:MAX_NAME]


def predicate_name(text: str) -> str:
    """Without punctuation, but for the apostrophe in "Jonas's birthday"."""
    text = _POSSESSIVE.sub("\0", text.lower().replace("-", " ").replace("\0", ""))
    kept = (c for c in text if c == "_" or unicodedata.category(c)[0] not in "PS")
    return " ".join("".join(kept).replace("\0", "'").split())[:MAX_NAME]


def literal(text: str) -> str:
    return " ".join(text.split())[:MAX_OBJECT]


def entity_type(text: str | None) -> str:
    return text.upper() if text and text.upper() in ENTITY_TYPES else "THING"
