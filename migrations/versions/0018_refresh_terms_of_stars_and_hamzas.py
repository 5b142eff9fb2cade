"""Queue the new search terms of text with a name such as A*, or with an Arabic hamza"""

from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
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
                UNION ALL SELECT dataset_id, concat_ws(' ', category, title, content) FROM notes
                UNION ALL SELECT dataset_id, concat_ws(' ', subject, object) FROM facts
                UNION ALL SELECT dataset_id, concat_ws(' ', name, title) FROM documents
                UNION ALL SELECT dataset_id, concat_ws(' ', array_to_string(headings, ' '), content)
                    FROM document_passages
            ) AS texts
            WHERE content ~* '\m[a-z]\*|[\u0621-\u0626]'
        )
        ON CONFLICT DO NOTHING
    """)
