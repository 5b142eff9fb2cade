"""Makes text safe to store. Every way in (HTTP, files, model replies) goes through here."""

import math
import re
from typing import Any

MAX_JSON_DEPTH = 32

_SURROGATE = re.compile("[\ud800-\udfff]")
_LINE_BREAKS = re.compile(r"[\r\n\t\v\f\x1c-\x1e\x85\u2028\u2029]+")


def clean_text(text: str) -> str:
    """Drop NUL and replace lone surrogates, which Postgres refuses."""
    if _SURROGATE.search(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\x00", "")


def clean_json(value: Any, depth: int = 0) -> Any:
    """Clean every string and key of a JSON value; raise ValueError if it cannot be stored."""
    if depth > MAX_JSON_DEPTH:
        raise ValueError(f"nested more than {MAX_JSON_DEPTH} levels deep")
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("numbers must be finite")
    if isinstance(value, list):
        return [clean_json(item, depth + 1) for item in value]
    if isinstance(value, dict):
        cleaned = {clean_text(key): clean_json(item, depth + 1) for key, item in value.items()}
        if len(cleaned) < len(value):
            raise ValueError("two keys differ only in characters that cannot be stored")
        return cleaned
    return value


def one_line(text: str) -> str:
    """Turn each run of line breaks and tabs into a space, so a value cannot start a new line."""
    return (text if text.isprintable() else _LINE_BREAKS.sub(" ", text)).strip()


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"
