"""Let keys read shared datasets"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column(
        "api_keys",
        sa.Column(
            "shared_datasets", postgresql.ARRAY(sa.Text()), server_default="{}", nullable=False
        ),
    )
