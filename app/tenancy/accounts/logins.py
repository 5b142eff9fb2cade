"""Operators' logins, which the API calls sessions."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from uuid import UUID
from weakref import WeakValueDictionary

from sqlalchemy import Select, delete, func, select, update

from app.database.engine import Database
from app.database.models import Login, Membership, Operator
from app.database.models.enums import OperatorRole
from app.database.sessions import WriteSession
from app.kit import clock
from app.kit.errors import Unauthorized
from app.runtime import Actor, SignedInOperator
from app.tenancy.accounts.passwords import verify_password
from app.tenancy.accounts.schemas import Credentials
from app.tenancy.accounts.throttling import count_guess, forgive_guess
from app.tenancy.accounts.tokens import new_token, noting_use, token_hash, use_token
from app.tenancy.audit.service import record

LIFETIME = timedelta(days=7)

_USE = noting_use(Login)
# A guess counts until it proves right, so a burst of right ones is taken one at a time.
_CHECKING: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()


def _named(username: str) -> Select[Operator]:
    """Spaces around a name cannot be seen, so they count only where two names differ by them."""
    alike = select(Operator).where(func.btrim(Operator.username) == username.strip(" "))
    return alike.order_by(Operator.username != username, Operator.created_at).limit(1)


async def check_password(
    database: Database, actor: Actor, username: str, password: str
) -> Operator | None:
    """The user, if that is their password. Wrong guesses are throttled and audited."""
    async with _CHECKING.setdefault((username.strip(" "), actor.address), asyncio.Lock()):
        await count_guess(database, username, actor.address)
        async with database.read() as session:
            user = await session.scalar(_named(username))
        if await verify_password(password, user.password_hash if user else None):
            await forgive_guess(database, username, actor.address)
            return user
    async with database.write() as session:
        # A name that is nobody's may be a password typed into the wrong box.
        details = {"username": user.username if user else None}
        await record(session, actor, "wrong_password", status=401, details=details)
    return None


async def log_in(database: Database, actor: Actor, credentials: Credentials) -> tuple[str, UUID]:
    """A new token, and whose it is."""
    if user := await check_password(database, actor, credentials.username, credentials.password):
        async with database.write() as session:
            # The password may have changed while it was being checked.
            unchanged = select(Operator.id).filter_by(id=user.id, password_hash=user.password_hash)
            if await session.scalar(unchanged.with_for_update(read=True)):
                token = new_token("ms_sess_")
                expiry = clock.now() + LIFETIME
                session.add(Login(user_id=user.id, token_hash=token_hash(token), expires_at=expiry))
                known = replace(actor, type="operator", id=user.id, name=user.username)
                await record(session, known, "log_in")
                return token, user.id
    raise Unauthorized("Invalid username or password")


async def authenticate_login(database: Database, token: str) -> tuple[SignedInOperator, str]:
    """The operator and their name. Roles are read anew, so a change holds at once."""
    login = await use_token(database, _USE, token)
    if login is None:
        raise Unauthorized("Invalid session")
    if login.revoked_at:
        raise Unauthorized("Session has been revoked")
    if login.expires_at <= login.now:
        raise Unauthorized("Session has expired")
    columns = select(Operator.username, Operator.role, Membership.project_id, Membership.role)
    rows = await database.fetch(columns.outerjoin(Membership).where(Operator.id == login.user_id))
    if not rows:
        raise Unauthorized("Invalid session")
    username, role, *_ = rows[0]
    roles = {project_id: held for _, _, project_id, held in rows if project_id}
    return SignedInOperator(login.user_id, login.id, role is OperatorRole.ADMIN, roles), username


async def log_out(session: WriteSession, login_id: UUID) -> None:
    await session.execute(update(Login).where(Login.id == login_id).values(revoked_at=clock.now()))


async def end_logins(session: WriteSession, user_id: UUID, *, sparing: UUID | None) -> None:
    others = [Login.user_id == user_id, Login.id != sparing, Login.revoked_at.is_(None)]
    await session.execute(update(Login).where(*others).values(revoked_at=clock.now()))


async def prune_logins(session: WriteSession) -> None:
    """An expired login is kept for a while, so that its holder is told why it fails."""
    await session.execute(delete(Login).where(Login.expires_at < clock.now() - 4 * LIFETIME))
