"""Writes a record on one line, cut to the fields that matter if it is large."""

from collections import Counter
from collections.abc import Collection, Sequence

from app.kit import clock
from app.memory.recall.context.lines import Excerpt
from app.memory.recall.schemas import RecalledRecord
from app.memory.sources.records import RECORDS
from app.text.cleaning import clip, one_line
from app.text.fields import SEPARATOR, Field, fields_of
from app.text.secrets import masked
from app.text.snippets import best_passage
from app.text.terms import terms

_LINE_CHARS = 500
_VALUE_CHARS = 240
# Beside the fields that match, a cut record keeps so many short ones, such as its status.
_SHORT_FIELDS = 6
_SHORT_CHARS = 60
_STATE_NAMES = frozenset(terms("status state stage"))
CUT = "cut to fit"


def record_excerpt(
    record: RecalledRecord, *, mask: bool, wanted: Collection[str] = (), passage: str = ""
) -> Excerpt:
    """`wanted` has the query's terms, and `passage` is the record's text that is nearest to it."""
    name = f"{record.type} {record.id}"
    fields = fields_of(record.data, mask=mask)
    text, remarks = _joined(fields), []
    if len(text) > _LINE_CHARS:
        kept = _best_fields(fields, set(wanted) - set(terms(name)), passage)
        text, remarks = _joined(kept), [f"{CUT}: {len(kept)} of {len(fields)} fields"]
    return Excerpt(
        RECORDS.kind,
        record.version_id,
        clock.at_offset(record.valid_at, record.utc_offset),
        one_line(masked(name) if mask else name),
        text,
        remarks,
        origin=record.dataset,
    )


def _joined(fields: Sequence[Field]) -> str:
    return SEPARATOR.join(field.text() for field in fields) or "{}"


def _best_fields(fields: Sequence[Field], wanted: set[str], passage: str) -> list[Field]:
    """In the record's own order."""
    matched = [wanted.intersection(terms(field.text())) for field in fields]
    holders = Counter(term for own in matched for term in own)
    scores = [sum(1 / holders[term] for term in own) for own in matched]
    if not any(scores):
        scores = [float(_overlaps(field.text(), passage)) for field in fields]
    best = max(scores)
    matching = [at for at, score in enumerate(scores) if score and score >= best / 4]
    matching.sort(key=lambda at: -scores[at])
    # An item's price belongs with its name.
    parents = {fields[at].path[:-1] for at in matching[:3]} - {()}
    siblings = [at for at, field in enumerate(fields) if field.path[:-1] in parents]
    short = [at for at, field in enumerate(fields) if len(field.text()) <= _SHORT_CHARS]
    short.sort(key=lambda at: len(fields[at].path))
    states = [at for at in short if _STATE_NAMES.intersection(terms(fields[at].name))]
    order = [*states[:1], *matching[:3], *siblings, *short[:_SHORT_FIELDS], *matching]
    kept: dict[int, Field] = {}
    room = _LINE_CHARS
    for at in dict.fromkeys(order if matching else [*order, *range(len(fields))]):
        if room < _SHORT_CHARS // 2:
            break
        field = _shortened(fields[at], wanted)
        if (length := len(field.text()) + len(SEPARATOR)) <= room:
            kept[at], room = field, room - length
    return [kept[at] for at in sorted(kept)]


def _overlaps(text: str, passage: str) -> bool:
    return bool(passage) and (text[:_SHORT_CHARS] in passage or passage[-_SHORT_CHARS:] in text)


def _shortened(field: Field, wanted: set[str]) -> Field:
    value = field.value
    if len(value) > _VALUE_CHARS:
        value = best_passage(one_line(value), wanted, _VALUE_CHARS)
    return Field((clip(field.name, 2 * _SHORT_CHARS),), value, field.is_string)
