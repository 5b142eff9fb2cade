"""The versions of records, and which of them holds when."""

import hashlib
import json
import math
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, Text, and_, cast, distinct, func, select, tuple_
from sqlalchemy.orm import aliased

from app.database.models import RecordVector, RecordVersion
from app.database.statements import AnySelect
from app.jobs.kinds import JobKind
from app.memory.sources.descriptions import SourceTable
from app.search.specs import CorpusSpec, Expression, epoch_seconds, passage_vectors
from app.text.fields import fields_text
from app.text.identifiers import plain_id
from app.text.terms import term_hashes

# Another version of the same record, in a subquery.
OTHER = aliased(RecordVersion)


def record_name(version: RecordVersion) -> str:
    return f"{version.type} {version.key}"


def json_digest(*values: object) -> str:
    """As JSON, in which true, 1 and 1.0 all differ, and the order of keys does not count."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def record_columns(version: RecordVersion) -> dict[str, object]:
    """The columns that follow from what a version says."""
    content = fields_text(version.data, mask=False)
    return {
        "content": content,
        "content_hash": json_digest(version.data, version.meta or None, version.profile),
        "plain_key": plain_id(version.key),
        "terms": term_hashes(f"{record_name(version)} {content}"),
    }


def time_order(table: type[RecordVersion]) -> tuple[Expression, ...]:
    return table.valid_at, table.tie_break, table.received_at, table.id


def _known(table: type[RecordVersion], as_of: datetime | None) -> ColumnElement[bool]:
    if as_of is None:
        return table.merged_at.is_(None)
    return (table.received_at <= as_of) & (table.merged_at.is_(None) | (table.merged_at > as_of))


def other_versions(dataset_id: UUID | None, as_of: datetime | None = None) -> AnySelect:
    """A subquery for the versions of the record that the outer row is a version of."""
    same = (OTHER.type == RecordVersion.type) & (OTHER.key == RecordVersion.key)
    own = select(OTHER.id).where(OTHER.dataset_id == dataset_id, same, _known(OTHER, as_of))
    return own.correlate(RecordVersion)


def holds_at(
    dataset_id: UUID | None, moment: datetime, as_of: datetime | None = None
) -> ColumnElement[bool]:
    """True of one version of each record that had begun by then."""
    later = other_versions(dataset_id, as_of).where(
        OTHER.valid_at.between(RecordVersion.valid_at, moment),
        tuple_(*time_order(OTHER)) > tuple_(*time_order(RecordVersion)),
    )
    begun = _known(RecordVersion, as_of) & (RecordVersion.valid_at <= moment)
    return and_(RecordVersion.dataset_id == dataset_id, begun, ~later.exists())


def holder_at(dataset_id: UUID, moment: datetime) -> ColumnElement[str]:
    """The id of the version that holds, for any version of its record."""
    begun = other_versions(dataset_id).where(OTHER.valid_at <= moment)
    latest = begun.order_by(*(column.desc() for column in time_order(OTHER))).limit(1)
    return func.coalesce(cast(latest.scalar_subquery(), Text), "")


_IDENTITY = cast(func.json_build_array(RecordVersion.type, RecordVersion.key), Text)

RECORDS = SourceTable(
    model=RecordVersion,
    kind="record",
    stored_at=RecordVersion.received_at,
    export_order=(RecordVersion.type, RecordVersion.key, *time_order(RecordVersion)[:-1]),
    count=func.count(distinct(_IDENTITY)),
    index_job=JobKind.INDEX_RECORDS,
    embedding_model=RecordVersion.embedding_model,
    preview=RecordVersion.type + " " + RecordVersion.key + ": " + RecordVersion.content,
    passages=RecordVector,
    heading=record_name,
    speaker=record_name,
    search_columns=record_columns,
    corpus=CorpusSpec(
        RecordVersion,
        "records",
        passage_vectors(RecordVersion, RecordVector),
        numbers={
            "valid_at": epoch_seconds(RecordVersion.valid_at),
            "tie_break": RecordVersion.tie_break,
            "received": epoch_seconds(RecordVersion.received_at),
            "merged": func.coalesce(epoch_seconds(RecordVersion.merged_at), math.inf),
            "profile": RecordVersion.profile,
        },
        labels={
            "record": _IDENTITY,
            "type": RecordVersion.type,
            "plain_key": RecordVersion.plain_key,
            # People say "ticket 1042" for T-1042.
            "number": func.substring(RecordVersion.plain_key, "^[^0-9]+([0-9]+)$"),
        },
    ),
)
