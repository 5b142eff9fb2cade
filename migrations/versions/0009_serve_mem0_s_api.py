"""Find a note by its id alone, and record the writes that Mem0's clients poll for"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_index(op.f("ix_notes_id"), "notes", ["id"])
    op.create_table(
        "mem0_events",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("project_id", sa.Uuid(), nullable=False),
        sa.Column("dataset_id", sa.Uuid(), nullable=True),
        sa.Column("api_key_id", sa.Uuid(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("note_ids", ARRAY(sa.Uuid()), nullable=False),
        sa.Column("known_ids", ARRAY(sa.Uuid()), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["dataset_id"],
            ["datasets.id"],
            name=op.f("fk_mem0_events_dataset_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_mem0_events")),
    )
    for columns in (["project_id", "created_at"], ["dataset_id"], ["created_at"]):
        op.create_index(op.f(f"ix_mem0_events_{'_'.join(columns)}"), "mem0_events", columns)
