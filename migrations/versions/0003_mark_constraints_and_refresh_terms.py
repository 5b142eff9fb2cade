"""Mark claims that are constraints, and queue the new search terms of stored text"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "claims",
        sa.Column("is_constraint", sa.Boolean(), server_default=sa.text("false"), nullable=False),
    )
    # Names such as C#, and Hebrew and Arabic spellings, now give other terms.
    op.execute(r"""
        INSERT INTO jobs (
            dataset_id, id, project_id, kind, lane, status, attempts, max_attempts, deferrals,
            created_at
        )
        SELECT id, gen_random_uuid(), project_id, 'terms.refresh', 'terms.refresh' || chr(58),
            'pending', 0, 5, 0, now()
        FROM datasets
        WHERE id IN (
            SELECT dataset_id FROM (
                SELECT dataset_id, content FROM messages
                UNION ALL SELECT dataset_id, content FROM notes
                UNION ALL SELECT dataset_id, object FROM facts
            ) AS texts
            WHERE content ~* '\m(ab|[a-z])[#+-](\W|$)|[\u0591-\u06ff]'
        )
    """)
