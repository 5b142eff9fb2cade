"""API keys. A key reaches everything in one project, unless it was made with less."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from sqlalchemy import Boolean, bindparam, func, select, true

from app.database.models import ApiKey
from app.database.models.base import Json
from app.database.models.enums import MembershipRole
from app.database.sessions import ReadSession, WriteSession
from app.kit import clock
from app.kit.errors import NotFound, TooManyRequests, Unauthorized
from app.runtime import Caller, Runtime, SignedInOperator
from app.tenancy.accounts.schemas import ApiKeyCreate, ApiKeyCreated, ApiKeyRead
from app.tenancy.accounts.throttling import counted_once_more
from app.tenancy.accounts.tokens import new_token, noting_use, token_hash, use_token
from app.tenancy.projects.service import default_project, get_project

_MINUTE = timedelta(minutes=1)
# Requests with one key would queue for its row, so it is written only to count them against a
# limit, or when its time of last use is this far behind.
_LAST_USE_WITHIN = timedelta(seconds=10)
_COUNTED = noting_use(
    ApiKey,
    bindparam("all_limited", type_=Boolean)
    | ApiKey.rate_limit.is_not(None)
    | ApiKey.last_used_at.is_(None)
    | (ApiKey.last_used_at < func.now() - _LAST_USE_WITHIN),
    **counted_once_more(ApiKey, _MINUTE),
).cte()
_USE = (
    select(
        *(ApiKey.id, ApiKey.name, ApiKey.project_id, ApiKey.revoked_at, ApiKey.expires_at),
        *(ApiKey.read_only, ApiKey.dataset, ApiKey.shared_datasets, ApiKey.rate_limit),
        *(_COUNTED.c.window_start, _COUNTED.c.window_count, func.now().label("now")),
    )
    .outerjoin_from(ApiKey, _COUNTED, true())
    .where(ApiKey.token_hash == bindparam("hash"))
)


async def create_key(session: WriteSession, body: ApiKeyCreate) -> ApiKeyCreated:
    if body.project_id:
        project = await get_project(session, body.project_id, lock="use")
    else:
        project = await default_project(session)
    key = new_token("ms_")
    row = ApiKey(
        **dict(body) | {"project_id": project.id},
        token_hash=token_hash(key),
        key_preview=f"{key[:10]}...{key[-4:]}",
    )
    session.add(row)
    await session.flush()
    return ApiKeyCreated(key=key, api_key=row)


def audit_details(key: ApiKeyRead) -> Json:
    """All but the names of datasets. The audit log keeps its own apart, and counts shared ones."""
    limits = {"name", "read_only", "expires_at", "rate_limit"}
    details = key.model_dump(mode="json", by_alias=True, include=limits, exclude_none=True)
    if key.shared_datasets:
        details["sharedDatasets"] = len(key.shared_datasets)
    return {"keyId": key.id} | details


async def list_keys(
    session: ReadSession, operator: SignedInOperator, project_id: UUID | None
) -> Sequence[ApiKey]:
    statement = select(ApiKey).order_by(ApiKey.created_at)
    if project_id:
        operator.caller(project_id).must_write()
        statement = statement.where(ApiKey.project_id == project_id)
    elif not operator.is_admin:
        managed = [
            project for project, role in operator.roles.items() if role is MembershipRole.MEMBER
        ]
        statement = statement.where(ApiKey.project_id.in_(managed))
    return (await session.scalars(statement)).all()


async def revoke_key(session: WriteSession, operator: SignedInOperator, key_id: UUID) -> ApiKey:
    key = await session.get(ApiKey, key_id, with_for_update=True)
    if key is None or not (operator.is_admin or key.project_id in operator.roles):
        raise NotFound("API key")
    operator.caller(key.project_id).must_write()
    key.revoked_at = key.revoked_at or clock.now()
    return key


async def authenticate_key(runtime: Runtime, token: str) -> tuple[Caller, str]:
    """The caller and the key's name. One statement finds, notes and counts the key's use."""
    key = await use_token(runtime.db, _USE, token, all_limited=bool(runtime.settings.rate_limit))
    if key is None:
        raise Unauthorized("Invalid API key")
    if key.revoked_at:
        raise Unauthorized("API key has been revoked")
    if key.expires_at and key.expires_at <= key.now:
        raise Unauthorized("API key has expired")
    limit = key.rate_limit or runtime.settings.rate_limit
    if limit and (key.window_count or 0) > limit:
        wait = min(_MINUTE, key.window_start + _MINUTE - key.now).total_seconds()
        raise TooManyRequests(f"This API key may make {limit} requests a minute", wait=wait)
    shared = tuple(key.shared_datasets)
    return Caller(key.project_id, "api", key.id, key.read_only, key.dataset, shared), key.name
