"""Mark a message's themes and whether it was discarded, and give corrections their metadata"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    # They are filled in as each episode is read again.
    op.add_column("messages", sa.Column("themes", sa.Integer(), server_default="0", nullable=False))
    op.add_column(
        "messages",
        sa.Column("is_discarded", sa.Boolean(), server_default=sa.text("false"), nullable=False),
    )
    # The two times are equal for a message that came late, which the app never took back.
    op.execute("UPDATE messages SET is_discarded = true WHERE replaced_at <> received_at")
    op.add_column("claims", sa.Column("metadata", JSONB(none_as_null=True), nullable=True))
