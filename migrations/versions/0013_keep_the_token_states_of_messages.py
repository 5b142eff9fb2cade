"""Keep the token states of messages"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("message_passages", sa.Column("tokens", sa.LargeBinary(), nullable=True))
