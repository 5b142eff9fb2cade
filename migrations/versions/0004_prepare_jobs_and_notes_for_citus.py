"""Number notes and jobs from plain sequences, and let jobs remember their key and go again"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    # Citus cannot distribute a table that has an identity column.
    for table, column in (("notes", "number"), ("jobs", "serial")):
        sequence = f"{table}_{column}_seq"
        op.execute(f"LOCK TABLE {table}")
        following = op.get_bind().scalar(sa.text(f"SELECT nextval('{sequence}')"))
        op.execute(f"ALTER TABLE {table} ALTER {column} DROP IDENTITY")
        op.execute(f"CREATE SEQUENCE {sequence} OWNED BY {table}.{column}")
        if following > 1:
            op.execute(f"SELECT setval('{sequence}', {following - 1})")
        op.execute(f"ALTER TABLE {table} ALTER {column} SET DEFAULT nextval('{sequence}')")
    op.add_column("threads", sa.Column("api_key_id", sa.Uuid()))
    op.add_column("jobs", sa.Column("api_key_id", sa.Uuid()))
    op.add_column(
        "jobs", sa.Column("interrupted", sa.Boolean(), server_default="false", nullable=False)
    )
    op.add_column("jobs", sa.Column("revive_at", sa.DateTime(timezone=True)))
    op.add_column("jobs", sa.Column("revivals", sa.Integer(), server_default="0", nullable=False))
    op.create_index(
        "ix_jobs_revive_at",
        "jobs",
        ["revive_at"],
        postgresql_where=sa.text("revive_at IS NOT NULL"),
    )
