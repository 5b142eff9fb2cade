"""Give claims and facts a written sentence and a plan's date, and episodes their rejections"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    # Where no sentence was written, one is made from the triple and its quote as it is read.
    for table in ("claims", "facts"):
        op.add_column(table, sa.Column("statement", sa.Text()))
        op.add_column(table, sa.Column("planned_for", sa.Text()))
    op.add_column("episodes", sa.Column("rejections", JSONB(none_as_null=True)))
