"""Keep the trace that a job, or a thread's next episode, belongs to"""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("traceparent", sa.Text()))
    op.add_column("threads", sa.Column("traceparent", sa.Text()))
