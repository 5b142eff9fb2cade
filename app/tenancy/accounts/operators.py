"""Operators: the people who sign in to manage the service."""

import secrets
from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from app.config.settings import Settings
from app.database.engine import Database
from app.database.models import Membership, Operator
from app.database.models.enums import OperatorRole
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import advisory_lock
from app.kit import clock
from app.kit.errors import BadRequest, Conflict, InvalidField, NotFound, Unauthorized
from app.runtime import Actor, SignedInOperator
from app.tenancy.accounts.keys import create_key
from app.tenancy.accounts.logins import check_password, end_logins
from app.tenancy.accounts.passwords import hash_password
from app.tenancy.accounts.schemas import Access, ApiKeyCreate, PasswordChange, UserCreate, UserRead
from app.tenancy.accounts.throttling import forget_guesses
from app.tenancy.projects.service import get_project


@dataclass(frozen=True)
class FirstCredentials:
    username: str
    # None if the operator chose it, and so knows it.
    password: str | None
    api_key: str


def random_password() -> str:
    return secrets.token_hex(12)


async def create_first_admin(session: WriteSession, settings: Settings) -> FirstCredentials | None:
    """On a database with no users, make the admin, the default project and a key for it."""
    await advisory_lock(session, "users")
    if await session.scalar(select(Operator.id).limit(1)):
        return None
    chosen = settings.admin_password
    password = chosen.get_secret_value() if chosen else random_password()
    await create_operator(session, UserCreate(username=settings.admin_username, password=password))
    created = await create_key(session, ApiKeyCreate(name="First key"))
    return FirstCredentials(settings.admin_username, None if chosen else password, created.key)


async def list_operators(session: ReadSession, only: UUID | None = None) -> list[UserRead]:
    users, memberships = select(Operator).order_by(Operator.created_at), select(Membership)
    if only:
        users, memberships = users.filter_by(id=only), memberships.filter_by(user_id=only)
    held = defaultdict(list)
    for membership in await session.scalars(memberships.order_by(Membership.project_id)):
        held[membership.user_id].append(membership)
    return [
        UserRead(
            id=account.id,
            username=account.username,
            role=account.role,
            memberships=held[account.id],
            created_at=account.created_at,
            updated_at=account.updated_at,
        )
        for account in await session.scalars(users)
    ]


async def read_operator(session: ReadSession, user_id: UUID) -> UserRead:
    for account in await list_operators(session, user_id):
        return account
    raise NotFound("User")


async def _operator(session: ReadSession, user_id: UUID) -> Operator:
    if account := await session.get(Operator, user_id):
        return account
    raise NotFound("User")


async def create_operator(session: WriteSession, body: UserCreate) -> UserRead:
    values = {"username": body.username, "password_hash": await hash_password(body.password)}
    user_id = await session.scalar(
        insert(Operator).values(values).on_conflict_do_nothing().returning(Operator.id)
    )
    if user_id is None:
        raise Conflict("Username already taken")
    return await set_access(session, user_id, body)


async def set_access(session: WriteSession, user_id: UUID, access: Access) -> UserRead:
    await advisory_lock(session, "users")
    account = await _operator(session, user_id)
    role = OperatorRole(access.role or (account.role if access.memberships is None else "limited"))
    roles = {membership.project_id: membership.role for membership in access.memberships or []}
    if roles and role == OperatorRole.ADMIN:
        raise InvalidField("memberships", "an admin reaches every project, and so has none")
    if len(roles) < len(access.memberships or []):
        raise InvalidField("memberships", "names a project twice")
    if role != OperatorRole.ADMIN:
        await _need_another_admin(session, account, "There must be an admin left")
    account.role, account.updated_at = role, clock.now()
    if role == OperatorRole.ADMIN or access.memberships is not None:
        await session.execute(delete(Membership).filter_by(user_id=user_id))
    for project_id, held in roles.items():
        await get_project(session, project_id, lock="use")
        session.add(Membership(user_id=user_id, project_id=project_id, role=held))
    return await read_operator(session, user_id)


async def _need_another_admin(session: ReadSession, account: Operator, otherwise: str) -> None:
    others = select(Operator.id).where(
        Operator.role == OperatorRole.ADMIN, Operator.id != account.id
    )
    if await session.scalar(others.limit(1)) is None:
        raise BadRequest(otherwise)


async def delete_operator(session: WriteSession, user_id: UUID, *, by: UUID) -> Operator:
    if user_id == by:
        raise BadRequest("You cannot delete your own account")
    await advisory_lock(session, "users")
    account = await _operator(session, user_id)
    await _need_another_admin(session, account, "You cannot delete the last user who is an admin")
    await session.delete(account)
    return account


async def change_password(
    database: Database, operator: SignedInOperator, actor: Actor, body: PasswordChange
) -> None:
    if not await check_password(database, actor, actor.name or "", body.current_password):
        raise Unauthorized("Current password is incorrect", code="wrong_password")
    async with database.write() as session:
        await set_password(session, operator.user_id, body.new_password, sparing=operator.login_id)


async def set_password(
    session: WriteSession, user_id: UUID, password: str, *, sparing: UUID | None = None
) -> Operator:
    """Also ends the user's logins, except the one named, and lifts any throttling."""
    account = await _operator(session, user_id)
    account.password_hash = await hash_password(password)
    account.updated_at = clock.now()
    await end_logins(session, account.id, sparing=sparing)
    await forget_guesses(session, account.username)
    return account
