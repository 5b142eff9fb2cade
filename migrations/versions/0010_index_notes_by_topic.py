"""Index notes by their topic"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_index(
        "ix_notes_topic",
        "notes",
        ["dataset_id", sa.text("translate(lower(title), ' _-', '')"), "created_at"],
        postgresql_where=sa.text("title IS NOT NULL"),
    )
