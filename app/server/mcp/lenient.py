"""An MCP server that takes calls as language models really make them."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, InputRequiredResult

from app.kit import tracing

Call = Context[Any, Any]
# Runs before a tool, and may put a question to the client in place of the tool's answer.
Preparer = Callable[[Call], Awaitable[InputRequiredResult | None]]


class LenientServer(MCPServer[None]):
    prepare: Preparer | None = None
    # The tools that decide for themselves what an empty text means.
    takes_blanks: frozenset[str] = frozenset()

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Call | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Models fill in the optional arguments that they have no use for with null or ""."""
        if self.prepare and context and (question := await self.prepare(context)):
            return question
        schemas = {tool.name: tool.input_schema for tool in await self.list_tools()}
        required = schemas.get(name, {}).get("required", ())
        given = {
            key: value
            for key, value in arguments.items()
            if key in required
            or (value is not None and (name in self.takes_blanks or not _is_blank(value)))
        }
        # The name of a tool that does not exist is the caller's text, so no span may have it.
        tool = name if name in schemas else "unknown"
        with tracing.span(
            f"tools/call {tool}", "SERVER", traceparent=_traceparent(context)
        ) as span:
            span.set({"mcp.method.name": "tools/call", "gen_ai.tool.name": tool})
            result = await super().call_tool(name, given, context)
            if isinstance(result, CallToolResult) and result.is_error:
                span.fail("tool_error")
            return result


def _traceparent(call: Call | None) -> str | None:
    """MCP's clients send it in `_meta`, which works over standard input too."""
    sent = call and (call.request_context.meta or {}).get("traceparent")
    return sent if isinstance(sent, str) else None


def unknown_arguments(call: Call, known: Sequence[str]) -> list[str]:
    """A warning that names them, if there were any. The tool itself never sees them."""
    given = (call.request_context.params or {}).get("arguments") or {}
    unknown = [repr(name[:50]) for name in given if name not in known][:10]
    said = f"Ignored: {', '.join(unknown)}. The arguments are {', '.join(known)}."
    return [said] if unknown else []


def _is_blank(value: object) -> bool:
    return isinstance(value, str) and not value.strip()
