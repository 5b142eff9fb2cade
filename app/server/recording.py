"""What is kept of each request: metrics, a line in the log and, for some, an audit entry.

A path or query may hold a person's name or words, so only the route's name is used.
"""

import logging
from contextlib import suppress
from urllib.parse import unquote
from uuid import UUID

from starlette.requests import Request

from app.database.models.base import Json
from app.kit.logs import fields
from app.runtime import Runtime, metrics
from app.runtime.access import is_audited, writes
from app.tenancy.audit.service import record
from app.text.cleaning import clean_text

log = logging.getLogger("app.requests")

_ROUTINE = {"health", "liveness", "readiness", "metrics", "asset"}


def _route(request: Request) -> str:
    if request.scope["path"] == "/mcp":
        return "mcp"
    # A request that is refused for its credentials never gets as far as a route.
    return getattr(request.scope.get("endpoint"), "__name__", "none")


def note_request(request: Request, status: int, seconds: float) -> None:
    route, state = _route(request), request.scope["state"]
    metrics.REQUESTS.labels(route, status).inc()
    metrics.REQUEST_SECONDS.labels(route).observe(seconds)
    caller, actor = state.get("caller"), state["actor"]
    details = fields(
        method=request.method,
        route=route,
        status=status,
        ms=round(seconds * 1000, 1),
        projectId=caller and str(caller.project_id),
        actorId=actor.id and str(actor.id),
    )
    routine = route in _ROUTINE and status < 400
    log.log(logging.DEBUG if routine else logging.INFO, "Request", extra=details)


async def audit_request(runtime: Runtime, request: Request, status: int) -> None:
    """An operator's changes, anyone's erasures and exports, and every refusal of a known caller."""
    state = request.scope["state"]
    actor = state["actor"]
    notable = is_audited(request) or (actor.type == "operator" and writes(request))
    if actor.id is None or not (status == 403 or (notable and status < 400)):
        return
    details: Json = {}
    for name, value in request.path_params.items():
        with suppress(ValueError):
            details |= {name: UUID(value)} if name.endswith("Id") else {}
    details |= state.get("audit_details", {})
    named = details.pop("projectId", None)
    dataset = details.pop("dataset", None) or unquote(request.path_params.get("dataset", ""))
    try:
        async with runtime.db.write() as session:
            await record(
                session,
                actor,
                _route(request),
                status=status,
                project_id=state["caller"].project_id if "caller" in state else named,
                dataset=clean_text(dataset),
                details=details,
            )
    except Exception as error:  # what was done stands, and the request's own line still shows it
        log.error("An audit entry could not be written", exc_info=error)
