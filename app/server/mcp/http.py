"""MCP over streamable HTTP. It keeps no session, so any replica can answer any request."""

from contextlib import AbstractAsyncContextManager

from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.types import ASGIApp

from app.kit.schemas import DatasetName, Params
from app.runtime import Runtime
from app.server.mcp.agent_memory import AgentMemory
from app.server.mcp.lenient import Call
from app.server.mcp.refusals import refusals_audited
from app.server.mcp.tools import create_mcp_server
from app.server.query_options import UnknownOptions, unknown_options

# Pages of this machine, and editors and browser extensions, whose schemes no web page can have.
_LOCAL_ORIGINS = [
    *(
        f"{scheme}://{host}{port}"
        for scheme in ("http", "https")
        for host in ("localhost", "127.0.0.1", "[::1]")
        for port in ("", ":*")
    ),
    *(
        f"{scheme}://*"
        for scheme in ("app", "tauri", "vscode-file", "chrome-extension", "moz-extension")
    ),
]


class _Place(Params):
    dataset: DatasetName | None = None
    # A project's datasets may belong to different people, so none is shared unless it is named.
    shared: DatasetName | None = None
    # Without any, those that the key was given.
    read_shared: list[DatasetName] = []


def mcp_endpoint(runtime: Runtime) -> tuple[ASGIApp, AbstractAsyncContextManager[None]]:
    """The ASGI application, and a context that must be open while it serves."""

    async def opener(call: Call) -> AgentMemory:
        request = call.request_context.request
        assert isinstance(request, Request)
        # A misspelt option would put this agent's memories in the default dataset.
        unknown, advice = unknown_options(request, [_Place])
        if unknown:
            raise UnknownOptions(unknown, advice)
        query = request.query_params
        repeated = [*query.getlist("readShared"), *query.getlist("read_shared")]
        place = _Place.model_validate({**query, "readShared": repeated})
        caller, actor = request.state.caller, request.state.actor
        dataset = place.dataset or caller.dataset or "default"
        shared = place.shared or dataset
        for name in (dataset, shared):
            async with refusals_audited(runtime, caller, actor, call, name):
                caller.must_reach(name)
        read_shared = tuple(dict.fromkeys(place.read_shared or caller.shared_datasets))
        for name in read_shared:
            async with refusals_audited(runtime, caller, actor, call, name):
                caller.reading(name)
        return AgentMemory(runtime, caller, dataset, shared, actor, read_shared=read_shared)

    server = create_mcp_server(opener)
    origins = runtime.settings.cors_origin.split(",")
    application = server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        transport_security=TransportSecuritySettings(
            # We go by any name behind a proxy. A page that rebinds DNS is known by its origin.
            validate_host=False,
            validate_origin="*" not in origins,
            allowed_origins=[*origins, *_LOCAL_ORIGINS],
        ),
    )
    return application, server.session_manager.run()
