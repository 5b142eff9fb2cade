"""Finds out who is calling, and holds them to what they may do.

Credentials are checked by path prefix and not by route, so a new route is closed by default
and a bad token is refused before anything else is looked at.
"""

from dataclasses import replace
from typing import Annotated
from urllib.parse import unquote

from fastapi import Query, Request

from app.kit.errors import Unauthorized
from app.kit.schemas import Id
from app.runtime import Caller, Runtime
from app.runtime.access import OperatorDep, may_read_shared, writes
from app.runtime.dependencies import ProjectId, RuntimeDep
from app.server.mem0.errors import is_mem0
from app.tenancy.accounts import cookies
from app.tenancy.accounts.keys import authenticate_key
from app.tenancy.accounts.logins import authenticate_login
from app.tenancy.projects.service import get_project

_OPEN = ("/auth/login", "/auth/browser")


def credential_for(path: str) -> str | None:
    plane = path.removeprefix("/").partition("/")[0]
    if plane in ("v1", "mcp", "mem0"):
        return "apiKey"
    return "login" if plane in ("auth", "dashboard") and path not in _OPEN else None


async def authenticate(runtime: Runtime, request: Request) -> None:
    state = request.state
    credential = credential_for(request.scope["path"])
    if credential == "apiKey":
        state.caller, name = await authenticate_key(runtime, _bearer(request))
        state.actor = replace(state.actor, type="key", id=state.caller.api_key_id, name=name)
    elif credential == "login":
        cookie = None if "authorization" in request.headers else request.cookies.get(cookies.COOKIE)
        operator, name = await authenticate_login(runtime.db, cookie or _bearer(request))
        state.operator = operator
        state.actor = replace(state.actor, type="operator", id=operator.user_id, name=name)
        if cookie and request.method != "GET":
            cookies.check_csrf(request, cookie)


def _bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    schemes = ("bearer", "token") if is_mem0(request.scope["path"]) else ("bearer",)
    if scheme.lower() not in schemes or not token.strip():
        raise Unauthorized("Missing or invalid Authorization header")
    return token.strip()


async def within_reach(request: Request) -> None:
    """Runs before each memory route, so that a refusal comes before an upload or a model call."""
    caller: Caller = request.state.caller
    name = request.path_params.get("dataset")
    if not name:
        # The audit log looks in it for the dataset. An upload has that in its path.
        request.state.body = await request.body()
    if writes(request):
        caller.must_write()
    if name:
        name = unquote(name, errors="surrogateescape")
        if may_read_shared(request):
            request.state.caller = caller = caller.reading(name)
        caller.must_reach(name)


async def project_in_path(
    request: Request, operator: OperatorDep, runtime: RuntimeDep, project_id: ProjectId
) -> None:
    caller = operator.caller(project_id)
    async with runtime.db.read() as session:
        await get_project(session, project_id)
    request.state.caller = caller
    await within_reach(request)


async def project_in_query(
    request: Request,
    operator: OperatorDep,
    runtime: RuntimeDep,
    project_id: Annotated[Id, Query(alias="projectId")],
) -> None:
    await project_in_path(request, operator, runtime, project_id)
