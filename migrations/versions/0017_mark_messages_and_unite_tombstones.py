"""Mark themes and discarded turns, give corrections metadata, and keep tombstones in one table"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    # They are filled in as each episode is read again.
    op.add_column("messages", sa.Column("themes", sa.Integer(), server_default="0", nullable=False))
    op.add_column(
        "messages",
        sa.Column("is_discarded", sa.Boolean(), server_default=sa.text("false"), nullable=False),
    )
    # The two times are equal for a message that came late, which the app never took back.
    op.execute("UPDATE messages SET is_discarded = true WHERE replaced_at <> received_at")
    op.add_column("claims", sa.Column("metadata", JSONB(none_as_null=True), nullable=True))
    _unite_tombstones()
    # A caller's id must go when its message is erased, and a retry brings it along anyway.
    op.execute("""
        UPDATE idempotency_keys SET replies = (
            SELECT jsonb_agg(reply - 'id' ORDER BY place)
            FROM jsonb_array_elements(replies) WITH ORDINALITY AS stored(reply, place)
        ) WHERE jsonb_path_exists(replies, '$[*].id')
    """)


def _unite_tombstones() -> None:
    op.create_table(
        "tombstones",
        sa.Column("dataset_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("fingerprint", sa.Text()),
        sa.Column("thread_id", sa.Uuid()),
        sa.Column("thread_key_digest", sa.Text()),
        sa.Column("thread_created_at", sa.DateTime(timezone=True)),
        sa.Column("sequence_number", sa.Integer()),
        sa.Column("key_digest", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"],
            ["datasets.id"],
            name=op.f("fk_tombstones_dataset_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("dataset_id", "id", name=op.f("pk_tombstones")),
    )
    op.create_index(
        op.f("ix_tombstones_dataset_id_thread_id"), "tombstones", ["dataset_id", "thread_id"]
    )
    op.create_index(
        op.f("ix_tombstones_dataset_id_thread_key_digest"),
        "tombstones",
        ["dataset_id", "thread_key_digest"],
        postgresql_where=sa.text("thread_key_digest IS NOT NULL"),
    )
    of_messages = "fingerprint, thread_id, thread_key_digest, thread_created_at, sequence_number"
    for table, more in (("erased_messages", f", {of_messages}, key_digest"), ("erasures", "")):
        columns = f"dataset_id, id, created_at{more}"
        rows = f"SELECT {columns} FROM {table}"
        op.execute(f"INSERT INTO tombstones ({columns}) {rows} ON CONFLICT DO NOTHING")
        op.drop_table(table)
