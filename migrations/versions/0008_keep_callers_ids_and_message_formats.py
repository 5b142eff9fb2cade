"""Keep the caller's ids, messages as their library wrote them, and marks of erased ones"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0008"
down_revision = "0006"


def _index_where_set(table: str, *columns: str, unique: bool = False) -> None:
    op.create_index(
        op.f(f"ix_{table}_dataset_id_{'_'.join(columns)}"),
        table,
        ["dataset_id", *columns],
        unique=unique,
        postgresql_where=sa.text(f"{columns[-1]} IS NOT NULL"),
    )


def upgrade() -> None:
    op.add_column("threads", sa.Column("key", sa.Text()))
    op.add_column("messages", sa.Column("key", sa.Text()))
    op.add_column("messages", sa.Column("fingerprint", sa.Text()))
    op.add_column("messages", sa.Column("original", JSONB(none_as_null=True)))
    op.add_column("messages", sa.Column("replaced_at", sa.DateTime(timezone=True)))
    op.create_table(
        "erased_messages",
        sa.Column("dataset_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("thread_key_digest", sa.Text()),
        sa.Column("thread_created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("sequence_number", sa.Integer(), nullable=False),
        sa.Column("key_digest", sa.Text()),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"],
            ["datasets.id"],
            name=op.f("fk_erased_messages_dataset_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("dataset_id", "id", name=op.f("pk_erased_messages")),
    )
    op.create_index(
        op.f("ix_erased_messages_dataset_id_thread_id"),
        "erased_messages",
        ["dataset_id", "thread_id"],
    )
    _index_where_set("erased_messages", "thread_key_digest")
    _index_where_set("threads", "key", unique=True)
    _index_where_set("messages", "thread_id", "key")
    _index_where_set("messages", "thread_id", "fingerprint")
