"""MCP over streamable HTTP. It keeps no session, so any replica can answer any request."""

from contextlib import AbstractAsyncContextManager

from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.types import ASGIApp

from app.kit.schemas import DatasetName, Params
from app.runtime import Runtime
from app.server.mcp.memory import AgentMemory
from app.server.mcp.tools import Call, create_mcp_server


class _Place(Params):
    dataset: DatasetName | None = None
    # A project's datasets may belong to different people, so none is shared unless it is named.
    shared: DatasetName | None = None


def mcp_endpoint(runtime: Runtime) -> tuple[ASGIApp, AbstractAsyncContextManager[None]]:
    """The ASGI application, and a context that must be open while it serves."""

    async def opener(call: Call) -> AgentMemory:
        request = call.request_context.request
        assert isinstance(request, Request)
        place = _Place.model_validate(dict(request.query_params))
        caller = request.state.caller
        dataset = place.dataset or caller.dataset or "default"
        shared = place.shared or dataset
        for name in (dataset, shared):
            caller.must_reach(name)
        return AgentMemory(runtime, caller, dataset, shared, request.state.actor)

    server = create_mcp_server(opener)
    application = server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        # Every request needs an API key, which a page that rebinds DNS does not have.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    return application, server.session_manager.run()
