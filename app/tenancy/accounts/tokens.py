"""Bearer tokens: making them, and looking them up by their hash."""

import hashlib
import secrets

from sqlalchemy import ColumnElement, Executable, Update, bindparam, case, func, update

from app.database.engine import Database
from app.database.models.accounts import Token
from app.database.statements import AnyRow


def new_token(prefix: str) -> str:
    return prefix + secrets.token_hex(32)


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def noting_use(table: type[Token], *when: ColumnElement[bool], **more: object) -> Update:
    """Finds a token's row and notes its use, unless it was revoked. It adds the column `now`."""
    # A time of last use is not worth waiting for the disk on every request.
    lazily = func.set_config("synchronous_commit", "off", True).is_not(None)
    last_used = case((table.revoked_at.is_(None), func.now()), else_=table.last_used_at)
    return (
        update(table)
        .where(table.token_hash == bindparam("hash"), *when, lazily)
        .values(last_used_at=last_used, **more)
        .returning(*table.__table__.columns, func.now().label("now"))
    )


async def use_token(
    database: Database, statement: Executable, token: str, **values: object
) -> AnyRow | None:
    rows = await database.fetch(statement, {"hash": token_hash(token), **values})
    return rows[0] if rows else None
