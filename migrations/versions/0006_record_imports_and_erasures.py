"""Record which threads were imported, and which imported rows were erased"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0004"


def _create_table(name: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("dataset_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        *columns,
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f(f"fk_{name}_dataset_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "id", name=op.f(f"pk_{name}")),
    )


def upgrade() -> None:
    _create_table("erasures")
    _create_table(
        "imports",
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("thread_id", sa.Uuid(), nullable=False),
        sa.Column("message_count", sa.Integer(), nullable=False),
    )
    op.create_index(op.f("ix_imports_dataset_id_key"), "imports", ["dataset_id", "key"])
    # Only an import gives a message a UUID of version 5.
    op.execute("""
        INSERT INTO imports (dataset_id, id, thread_id, message_count, created_at)
        SELECT dataset_id, thread_id, thread_id, count(*), min(received_at)
        FROM messages
        WHERE substr(id::text, 15, 1) = '5'
        GROUP BY dataset_id, thread_id
    """)
