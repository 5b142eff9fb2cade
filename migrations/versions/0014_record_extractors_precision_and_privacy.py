"""Record which extractor read a source, how exactly a date was told, and what is off the record"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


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
    op.execute(r"""
        UPDATE messages SET is_private = true
        WHERE role = 'user' AND (
            content ILIKE '%<private>%'
            OR left(content, 300) ~*
                '(^|[.!?,;] |please )(off the record[,.!\:]|(do not|don.?t) remember (this|that))'
        )
    """)
