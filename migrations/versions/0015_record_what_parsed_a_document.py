"""Record which parser read a document"""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("documents", sa.Column("parser_version", sa.Integer(), nullable=True))
