"""Writes a JSON object as a list of named values, for search and for a model to read."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from app.text.cleaning import one_line
from app.text.secret_labels import names_a_secret
from app.text.secrets import MASK, masked

SEPARATOR = "; "
# Without quotes, such a string could be taken for another type, or for the start of another field.
_NEEDS_QUOTES = re.compile(r'\A(?:true|false|null|[-\d.eE]*)\Z|\A[\s\[{]|\s\Z|[;"]')
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Field(NamedTuple):
    # Such as ("items", "0", "price").
    path: tuple[str, ...]
    value: str
    is_string: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def text(self) -> str:
        """On one line."""
        value = self.value
        is_unclear = _NEEDS_QUOTES.search(value) and not _DATE.fullmatch(value)
        if self.is_string and (is_unclear or not value.isprintable()):
            value = json.dumps(value, ensure_ascii=False)
        return one_line(f"{self.name}: {value}")


def fields_of(data: Mapping[str, object], *, mask: bool) -> list[Field]:
    fields = [field for name, value in data.items() for field in _flattened((name,), value)]
    return list(map(_masked, fields)) if mask else fields


def fields_text(data: Mapping[str, object], *, mask: bool) -> str:
    return SEPARATOR.join(field.text() for field in fields_of(data, mask=mask)) or "{}"


def _flattened(path: tuple[str, ...], value: object) -> Iterator[Field]:
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _flattened((*path, str(name)), inner)
    elif isinstance(value, str):
        yield Field(path, value, is_string=True)
    else:
        yield Field(path, json.dumps(value, ensure_ascii=False))


def _masked(field: Field) -> Field:
    path = tuple(map(masked, field.path))
    tells_nothing = field.value in ("", "true", "false", "null")
    if any(map(names_a_secret, field.path)) and not tells_nothing:
        return Field(path, MASK)
    # The name can also show that a random string is only an id.
    label = f"{path[-1]}: "
    together = masked(label + field.value)
    value = together.removeprefix(label) if together.startswith(label) else MASK
    return Field(path, value, field.is_string and value != MASK)
