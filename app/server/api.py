"""Builds the HTTP application."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route

from app.console.browse import endpoints as browse
from app.console.dashboard import endpoints as dashboard
from app.console.playground import endpoints as chat
from app.jobs import endpoints as jobs
from app.jobs.webhooks import endpoints as webhooks
from app.memory.answers import endpoints as answers
from app.memory.briefs import endpoints as briefs
from app.memory.documents import endpoints as documents
from app.memory.episodes import endpoints as episodes
from app.memory.erasure import endpoints as erasure
from app.memory.facts import endpoints as facts
from app.memory.indexing import endpoints as indexing
from app.memory.messages import endpoints as messages
from app.memory.notes import endpoints as notes
from app.memory.recall import endpoints as recall
from app.memory.records import endpoints as records
from app.memory.threads import endpoints as threads
from app.operations import health, status
from app.operations.usage import endpoints as usage
from app.runtime import Runtime
from app.server.credentials import credential_for, project_in_path, project_in_query, within_reach
from app.server.errors import ErrorBody
from app.server.gate import Gate
from app.server.mcp.http import mcp_endpoint
from app.server.mem0 import endpoints as mem0
from app.server.mem0.errors import error_response
from app.server.query_options import CheckOptions, QueryWarnings, document_warnings
from app.tenancy.accounts import endpoints as accounts
from app.tenancy.audit import endpoints as audit
from app.tenancy.projects import endpoints as projects
from app.transfer.exporting import endpoints as exporting
from app.transfer.importing import endpoints as importing

_DESCRIPTION = """\
Memory for AI apps and agents. Post conversations to a thread, then recall what matters.

`/v1` takes an API key (`ms_…`). `/auth` and `/dashboard` take the token from `/auth/login`.
With that token, every `/v1` route also answers under `/dashboard/projects/{projectId}/v1`.
Mem0's API, which is not described here, is under `/mem0`.
"""
_NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False}
_MEMORY = (
    messages,
    recall,
    answers,
    briefs,
    threads,
    facts,
    notes,
    documents,
    records,
    episodes,
    erasure,
    exporting,
    importing,
    jobs,
    indexing,
)
_OPERATOR = (browse, chat, usage)
_SERVICE = (health, accounts, projects, webhooks, audit, status, dashboard)


def documented_routes(**options: Any) -> FastAPI:
    """The routes alone, which is enough for the OpenAPI document."""
    app = FastAPIOffline(
        **options,
        title="Memshelf",
        version=version("memshelf"),
        description=_DESCRIPTION,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=True,
        telemetry=_NO_TELEMETRY,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": ErrorBody, "description": "The request was refused."}},
    )
    memory, operator = APIRouter(prefix="/v1"), APIRouter()
    for module in _MEMORY:
        memory.include_router(module.router)
    for module in _OPERATOR:
        operator.include_router(module.router)
    checked = Depends(CheckOptions())
    app.include_router(memory, dependencies=[Depends(within_reach), checked])
    # Mem0's clients add options of their own, such as org_id, to any request.
    app.include_router(mem0.router, dependencies=[Depends(within_reach)])
    for module in _SERVICE:
        app.include_router(module.router, dependencies=[checked])
    for prefix, project, check, documented in (
        ("/dashboard/projects/{projectId}", project_in_path, checked, True),
        ("/dashboard", project_in_query, Depends(CheckOptions(("projectId",))), False),
    ):
        scoped: dict[str, Any] = {"prefix": prefix, "dependencies": [Depends(project), check]}
        app.include_router(operator, **scoped, include_in_schema=documented)
        app.include_router(memory, **scoped, include_in_schema=False)
    _complete_document(app)
    return app


def create_app(runtime: Runtime) -> FastAPI:
    mcp_app, mcp_running = mcp_endpoint(runtime)
    app = documented_routes(lifespan=lambda _: mcp_running)
    app.router.routes.append(Route("/mcp", mcp_app))
    app.add_middleware(QueryWarnings)
    _add_gate(app, runtime)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=runtime.settings.cors_origin.split(","),
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["X-Request-Id", "Retry-After", "X-Degraded"],
    )
    return app


def create_worker_app(runtime: Runtime) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry=_NO_TELEMETRY)
    app.include_router(health.router)
    _add_gate(app, runtime)
    return app


def _add_gate(app: FastAPI, runtime: Runtime) -> None:
    app.state.runtime = runtime
    for error in (RequestValidationError, HTTPException):
        app.add_exception_handler(error, _render)
    app.add_middleware(Gate, runtime=runtime)


async def _render(request: Request, error: Exception) -> Response:
    return error_response(request.scope, error)


def _complete_document(app: FastAPI) -> None:
    """Middleware checks tokens and adds warnings, so FastAPI cannot list either itself."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        bearer = {"type": "http", "scheme": "bearer"}
        document["components"]["securitySchemes"] = {"apiKey": bearer, "login": bearer}
        for path, operations in document["paths"].items():
            if scheme := credential_for(path):
                for operation in operations.values():
                    operation["security"] = [{scheme: []}]
        document_warnings(document)
        return document

    app.openapi = openapi  # type: ignore[method-assign]
