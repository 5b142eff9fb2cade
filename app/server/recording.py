"""What is kept of each request: metrics, a span, a line in the log and, for some, an audit entry.

A path or query may hold a person's name or words, so only the route's name or template is used.
"""

import json
import logging
from contextlib import AbstractContextManager, nullcontext, suppress
from urllib.parse import unquote
from uuid import UUID

from starlette.requests import Request

from app.database.models import Episode, Job, Thread
from app.database.models.base import DatasetRow, Json
from app.database.sessions import ReadSession
from app.kit import metrics, tracing
from app.kit.errors import NotFound
from app.kit.logs import fields
from app.runtime import Runtime
from app.runtime.access import is_audited, writes
from app.server.credentials import credential_for
from app.tenancy.audit.service import record
from app.tenancy.datasets.service import dataset_of
from app.text.cleaning import clean_text

log = logging.getLogger("app.requests")

_ROWS: dict[str, type[DatasetRow]] = {"threadId": Thread, "episodeId": Episode, "jobId": Job}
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


def request_span(request: Request) -> AbstractContextManager[tracing.Span]:
    """Probes, scrapes and the dashboard's files need no credentials, and get no span."""
    if request.method == "GET" and not credential_for(request.scope["path"]):
        return nullcontext(tracing.Span())
    return tracing.span(request.method, "SERVER", traceparent=request.headers.get("traceparent"))


def describe_request(span: tracing.Span, request: Request, status: int) -> None:
    if not tracing.is_on():
        return
    # The route itself lacks the prefixes under which it was included.
    route = request.scope.get("fastapi", {}).get("effective_route_context")
    template = getattr(route or request.scope.get("route"), "path_format", None)
    if template:
        span.rename(f"{request.method} {template}")
    caller = request.scope["state"].get("caller")
    span.set(
        {
            "http.request.method": request.method,
            "http.route": template,
            "http.response.status_code": status,
            "memshelf.project.id": caller and str(caller.project_id),
        }
    )
    if status >= 500:
        span.fail(str(status))


async def audit_request(runtime: Runtime, request: Request, status: int) -> None:
    """An operator's changes, anyone's erasures and exports, and every refusal of a known caller."""
    state = request.scope["state"]
    actor = state["actor"]
    notable = is_audited(request) or (actor.type == "operator" and writes(request))
    if actor.id is None or not (status == 403 or (notable and status < 400)):
        return
    if status < 400 and state.get("changed_nothing"):
        return
    details: Json = {}
    for name, value in request.path_params.items():
        with suppress(ValueError):
            details |= {name: UUID(value)} if name.endswith("Id") else {}
    details |= state.get("audit_details", {})
    named = details.pop("projectId", None)
    try:
        async with runtime.db.write() as session:
            dataset = details.pop("dataset", None) or await _dataset(session, request, details)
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


async def _dataset(session: ReadSession, request: Request, ids: Json) -> str:
    """The dataset that a request is about: by its path, by a row in its path, or by its body."""
    state = request.scope["state"]
    if name := request.path_params.get("dataset"):
        return unquote(name)
    if "body" not in state:  # it is not one of the routes of memory
        return ""
    for parameter, table in _ROWS.items():
        if parameter in ids:
            with suppress(NotFound):
                return (await dataset_of(session, state["caller"], table, ids[parameter])).name
            return ""
    if request.method == "GET":
        return request.query_params.get("dataset", "")
    with suppress(ValueError, RecursionError):
        match json.loads(state["body"]):
            case {"dataset": str(name)}:
                return name
    return ""
