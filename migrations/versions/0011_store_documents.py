"""Store documents, their passages and the passages' vectors"""

import sqlalchemy as sa
from alembic import op
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "0011"
down_revision = "0010"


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


def _belongs_to(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["dataset_id", column],
        [f"{parent}.dataset_id", f"{parent}.id"],
        name=op.f(f"fk_{table}_dataset_id_{column}"),
        ondelete="CASCADE",
    )


def _index(table: str, *columns: str, unique: bool = False) -> None:
    key = ["dataset_id", *columns]
    op.create_index(op.f(f"ix_{table}_{'_'.join(key)}"), table, key, unique=unique)


def upgrade() -> None:
    _create_table(
        "documents",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("pages", sa.Integer(), nullable=True),
        sa.Column("passage_count", sa.Integer(), nullable=False),
        sa.Column("warnings", ARRAY(sa.Text()), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("content_type", sa.Text(), nullable=True),
        sa.Column("folder", sa.Text(), nullable=True),
        sa.Column("metadata", JSONB(), nullable=True),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
    )
    _index("documents", "name", unique=True)
    _index("documents", "created_at", "id")
    _create_table(
        "document_passages",
        sa.Column("document_id", sa.Uuid(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("headings", ARRAY(sa.Text()), nullable=False),
        sa.Column("page", sa.Integer(), nullable=True),
        sa.Column("content_hash", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("utc_offset", sa.SmallInteger(), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("embedding_model", sa.Text(), nullable=True),
        sa.Column("terms", ARRAY(sa.Integer()), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        _belongs_to("document_passages", "document_id", "documents"),
    )
    _index("document_passages", "document_id", "position")
    _index("document_passages", "revision", "id")
    _index("document_passages", "embedding_model")
    op.create_table(
        "document_vectors",
        sa.Column("dataset_id", sa.Uuid(), nullable=False),
        sa.Column("owner_id", sa.Uuid(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("embedding", HALFVEC(), nullable=False),
        sa.Column("embedding_model", sa.Text(), nullable=False),
        _belongs_to("document_vectors", "owner_id", "document_passages"),
        sa.PrimaryKeyConstraint(
            "dataset_id", "owner_id", "position", name=op.f("pk_document_vectors")
        ),
    )
