from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from app.kit.errors import BadRequest, Unauthorized
from app.kit.schemas import Id
from app.runtime.access import ADMIN_ONLY, ActorDep, AuditDetails, OperatorDep
from app.runtime.dependencies import ReadSessionDep, RuntimeDep, WriteSessionDep
from app.tenancy.accounts import cookies, keys, logins, operators, schemas

_sign_in = APIRouter(prefix="/auth", tags=["Sign-in"])
_users = APIRouter(prefix="/dashboard/users", tags=["Users"], dependencies=ADMIN_ONLY)
_keys = APIRouter(prefix="/dashboard/api-keys", tags=["API keys"])

UserId = Annotated[Id, Path(alias="userId")]


@_sign_in.post("/login")
async def log_in(
    body: schemas.Credentials, actor: ActorDep, runtime: RuntimeDep
) -> schemas.LoginReply:
    """The token works for seven days on `/auth` and `/dashboard`."""
    token, user_id = await logins.log_in(runtime.db, actor, body)
    async with runtime.db.read() as session:
        return schemas.LoginReply(token=token, user=await operators.read_operator(session, user_id))


@_sign_in.post("/browser")
async def log_in_browser(
    body: schemas.Credentials,
    request: Request,
    response: Response,
    actor: ActorDep,
    runtime: RuntimeDep,
) -> schemas.BrowserLogin:
    """Puts the token in a cookie instead. It needs an `X-CSRF-Token` header, of any value."""
    cookies.check_csrf(request, None)
    reply = await log_in(body, actor, runtime)
    cookies.set_login_cookie(request, response, reply.token)
    return schemas.BrowserLogin(user=reply.user, csrf_token=cookies.csrf_token(reply.token))


@_sign_in.get("/browser")
async def get_browser_login(request: Request, runtime: RuntimeDep) -> schemas.BrowserLogin:
    """Whose cookie the browser holds."""
    token = request.cookies.get(cookies.COOKIE, "")
    try:
        operator, _ = await logins.authenticate_login(runtime.db, token)
    except Unauthorized:
        return schemas.BrowserLogin()
    async with runtime.db.read() as session:
        user = await operators.read_operator(session, operator.user_id)
    return schemas.BrowserLogin(user=user, csrf_token=cookies.csrf_token(token))


@_sign_in.post("/logout", status_code=204)
async def log_out(operator: OperatorDep, session: WriteSessionDep, response: Response) -> None:
    await logins.log_out(session, operator.login_id)
    response.delete_cookie(cookies.COOKIE)


@_sign_in.get("/me")
async def who_am_i(operator: OperatorDep, actor: ActorDep) -> schemas.MeReply:
    return schemas.MeReply(user=schemas.Me(user_id=operator.user_id, username=actor.name))


@_sign_in.post("/password", status_code=204)
async def change_password(
    body: schemas.PasswordChange, operator: OperatorDep, actor: ActorDep, runtime: RuntimeDep
) -> None:
    """Ends your other logins."""
    await operators.change_password(runtime.db, operator, actor, body)


@_users.get("")
async def list_users(session: ReadSessionDep) -> schemas.UserList:
    return schemas.UserList(users=await operators.list_operators(session))


@_users.post("", status_code=201)
async def create_user(
    body: schemas.UserCreate, session: WriteSessionDep, audit: AuditDetails
) -> schemas.UserReply:
    return _noted(await operators.create_operator(session, body), audit)


@_users.patch("/{userId}")
async def set_user_access(
    user_id: UserId, body: schemas.Access, session: WriteSessionDep, audit: AuditDetails
) -> schemas.UserReply:
    """It holds from the user's next request."""
    return _noted(await operators.set_access(session, user_id, body), audit)


def _noted(user: schemas.UserRead, audit: AuditDetails) -> schemas.UserReply:
    audit.update(user.model_dump(by_alias=True, include={"username", "role", "memberships"}))
    audit["userId"] = user.id
    return schemas.UserReply(user=user)


@_users.delete("/{userId}", status_code=204)
async def delete_user(
    user_id: UserId, operator: OperatorDep, session: WriteSessionDep, audit: AuditDetails
) -> None:
    """The API keys that they made stay valid."""
    audit["username"] = (
        await operators.delete_operator(session, user_id, by=operator.user_id)
    ).username


@_users.post("/{userId}/password")
async def reset_password(
    user_id: UserId, operator: OperatorDep, session: WriteSessionDep, audit: AuditDetails
) -> schemas.NewPassword:
    """Gives another user a random password, and ends their logins."""
    if user_id == operator.user_id:
        raise BadRequest("To change your own password, give the current one")
    password = operators.random_password()
    audit["username"] = (await operators.set_password(session, user_id, password)).username
    return schemas.NewPassword(password=password)


@_keys.get("")
async def list_api_keys(
    query: Annotated[schemas.ApiKeyFilter, Query()], operator: OperatorDep, session: ReadSessionDep
) -> schemas.ApiKeyList:
    """Of the projects that you may change. Oldest first, revoked ones included."""
    return schemas.ApiKeyList(api_keys=await keys.list_keys(session, operator, query.project_id))


@_keys.post("", status_code=201)
async def create_api_key(
    body: schemas.ApiKeyCreate, operator: OperatorDep, session: WriteSessionDep, audit: AuditDetails
) -> schemas.ApiKeyCreated:
    audit.update(projectId=body.project_id, dataset=body.dataset)
    if body.project_id:
        operator.caller(body.project_id).must_write()
    else:
        operator.must_be_admin()
    created = await keys.create_key(session, body)
    audit.update(keys.audit_details(created.api_key), projectId=created.api_key.project_id)
    return created


@_keys.delete("/{keyId}", status_code=204)
async def revoke_api_key(
    key_id: Annotated[Id, Path(alias="keyId")],
    operator: OperatorDep,
    session: WriteSessionDep,
    audit: AuditDetails,
) -> None:
    key = await keys.revoke_key(session, operator, key_id)
    audit.update(projectId=key.project_id, name=key.name, dataset=key.dataset)


router = APIRouter()
for _part in (_sign_in, _users, _keys):
    router.include_router(_part)
