"""Mark the secrets in documents' passages, and have old facts and summaries masked"""

import json

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

from app.text.secrets import spans_in_passages

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    # The datasets that exist get true, and later ones false.
    op.add_column(
        "datasets", sa.Column("needs_masking", sa.Boolean(), server_default="true", nullable=False)
    )
    op.alter_column("datasets", "needs_masking", server_default=sa.text("false"))
    op.create_index(
        op.f("ix_datasets_needs_masking"),
        "datasets",
        ["needs_masking"],
        postgresql_where=sa.text("needs_masking"),
    )
    op.add_column("document_passages", sa.Column("secret_spans", JSONB(), nullable=True))
    _mark_passages()


def _mark_passages() -> None:
    connection = op.get_bind()
    read = sa.text("""
        SELECT id, headings, content FROM document_passages
        WHERE dataset_id = :dataset AND document_id = :document ORDER BY position
    """)
    mark = sa.text("""
        UPDATE document_passages SET secret_spans = CAST(CAST(:spans AS text) AS jsonb)
        WHERE dataset_id = :dataset AND id = :id
    """)
    for dataset, document in connection.execute(
        sa.text("SELECT dataset_id, id FROM documents")
    ).all():
        rows = connection.execute(read, {"dataset": dataset, "document": document}).all()
        found = spans_in_passages([(row.headings, row.content) for row in rows])
        for row, spans in zip(rows, found, strict=True):
            if spans:
                connection.execute(
                    mark, {"spans": json.dumps(spans), "dataset": dataset, "id": row.id}
                )
