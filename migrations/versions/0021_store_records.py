"""Store the versions of records, and their vectors"""

from typing import Any

import sqlalchemy as sa
from alembic import op
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "0021"
down_revision = "0020"

_TIME = sa.DateTime(timezone=True)
_REQUIRED: dict[str, sa.types.TypeEngine[Any]] = {
    "dataset_id": sa.Uuid(),
    "id": sa.Uuid(),
    **dict.fromkeys(("type", "key", "plain_key", "content", "content_hash"), sa.Text()),
    "data": sa.JSON(),
    "profile": sa.Boolean(),
    **dict.fromkeys(("valid_at", "received_at", "created_at"), _TIME),
    "tie_break": sa.Integer(),
    "repeated_at": ARRAY(_TIME),
    "utc_offset": sa.SmallInteger(),
    "terms": ARRAY(sa.Integer()),
    "revision": sa.BigInteger(),
}


def upgrade() -> None:
    op.create_table(
        "records",
        *(sa.Column(name, kind, nullable=False) for name, kind in _REQUIRED.items()),
        sa.Column("metadata", JSONB()),
        sa.Column("merged_at", _TIME),
        sa.Column("embedding_model", sa.Text()),
        sa.Column("embedding_progress", JSONB()),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_records_dataset_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "id", name=op.f("pk_records")),
    )
    for columns, only in (
        (["type", "key", "valid_at"], None),
        (["revision", "id"], None),
        (["embedding_model"], None),
        (["valid_at"], sa.text("profile")),
    ):
        key = ["dataset_id", *columns]
        op.create_index(op.f(f"ix_records_{'_'.join(key)}"), "records", key, postgresql_where=only)
    op.create_table(
        "record_vectors",
        sa.Column("dataset_id", sa.Uuid(), primary_key=True),
        sa.Column("owner_id", sa.Uuid(), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("embedding", HALFVEC(), nullable=False),
        sa.Column("embedding_model", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id", "owner_id"],
            ["records.dataset_id", "records.id"],
            name=op.f("fk_record_vectors_dataset_id_owner_id"),
            ondelete="CASCADE",
        ),
    )
