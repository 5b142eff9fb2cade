"""Record which extractor read a source, how exactly a date was told, and what is off the record"""

import sqlalchemy as sa
from alembic import op

from app.text.private import without_private

revision = "0014"
down_revision = "0013"

_SIGNS = (
    "<private>|off.the.record|(not|n.?t|never) (remember|memori|save|store|keep|record|log) "
    "|out of (your )?(memory|notes)|not (to be|for your) |forget (that )?i "
)


def upgrade() -> None:
    for table in ("episodes", "notes"):
        op.add_column(table, sa.Column("extractor", sa.Text(), nullable=True))
    for table in ("claims", "facts"):
        op.add_column(
            table, sa.Column("valid_at_precision", sa.Text(), server_default="day", nullable=False)
        )
    op.add_column("facts", sa.Column("doubted_in", sa.Uuid(), nullable=True))
    op.add_column(
        "messages",
        sa.Column("is_private", sa.Boolean(), server_default=sa.text("false"), nullable=False),
    )
    # The mark hides the reply to such a message. Its own words are hidden as it is read.
    found = op.get_bind().execute(
        sa.text("""
            SELECT dataset_id, id, content FROM messages
            WHERE role = 'user' AND content ~* :signs
        """),
        {"signs": _SIGNS},
    )
    private = [row for row in found if without_private(row.content) != row.content]
    mark = sa.text("UPDATE messages SET is_private = true WHERE dataset_id = :dataset AND id = :id")
    for row in private:
        op.get_bind().execute(mark, {"dataset": row.dataset_id, "id": row.id})
