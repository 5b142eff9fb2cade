"""Give indexing's progress and a document's parser a column each, and convert old shapes"""

from base64 import b64encode

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0015"
down_revision = "0014"

_HAS_TOKEN_STATES = "local:Xenova/all-MiniLM-L6-v2"


def upgrade() -> None:
    op.add_column("documents", sa.Column("parser_version", sa.Integer(), nullable=True))
    _move_progress_out_of_model_names()
    _convert_passwords()
    # Requests are now hashed in another way, so a retry is known by its key alone.
    op.alter_column("idempotency_keys", "request_hash", nullable=True)
    op.execute("UPDATE idempotency_keys SET request_hash = NULL")
    op.execute("""
        UPDATE jobs SET payload = '{"foreign": {}, "notable": {}, "extractor": null}' || payload
        WHERE payload ? 'proposals'
    """)


def _move_progress_out_of_model_names() -> None:
    # A message that lacks its token states is embedded again, and found by its vectors meanwhile.
    op.execute(
        f"UPDATE messages SET embedding_model = NULL WHERE embedding_model = '{_HAS_TOKEN_STATES}'"
    )
    op.execute("""
        UPDATE messages SET embedding_model = replace(embedding_model, '+tokens', '')
        WHERE strpos(embedding_model, '+tokens') > 0
    """)
    for table in ("messages", "notes", "document_passages"):
        op.add_column(table, sa.Column("embedding_progress", JSONB(), nullable=True))
        # The name was "unfinished:MODEL:TOTAL:DONE".
        # Citus refuses jsonb_build_object here, because that function is not immutable.
        op.execute(f"""
            UPDATE {table} SET embedding_model = NULL, embedding_progress = jsonb_object(
                ARRAY['model', substring(embedding_model FROM '^unfinished.(.*)[:]\\d+[:]\\d+$')]
            ) || regexp_replace(
                embedding_model, '^.*[:](\\d+)[:](\\d+)$', '{{"total": \\1, "done": \\2}}'
            )::jsonb
            WHERE starts_with(embedding_model, 'unfinished:')
        """)


def _convert_passwords() -> None:
    """From scrypt$N$r$p$salt$key to passlib's form, whose key is the first 32 bytes of that."""
    connection = op.get_bind()
    old = sa.text("SELECT id, password_hash FROM users WHERE starts_with(password_hash, 'scrypt$')")
    for user_id, stored in connection.execute(old).all():
        _, n, r, p, *hexadecimal = stored.split("$")
        salt, key = (b64encode(bytes.fromhex(x)[:32]).decode().rstrip("=") for x in hexadecimal)
        converted = f"$scrypt$ln={int(n).bit_length() - 1},r={r},p={p}${salt}${key}"
        connection.execute(
            sa.text("UPDATE users SET password_hash = :converted WHERE id = :id"),
            {"converted": converted, "id": user_id},
        )
