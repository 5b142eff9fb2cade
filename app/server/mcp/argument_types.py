"""What the tools are declared with."""

from contextlib import AbstractAsyncContextManager
from typing import Annotated, Any, Protocol

from mcp.types import ToolAnnotations
from pydantic import BeforeValidator, Field, WithJsonSchema

from app.server.mcp.agent_memory import AgentMemory
from app.server.mcp.lenient import Call


class Opened(Protocol):
    def __call__(
        self, call: Call, dataset: str | None = None
    ) -> AbstractAsyncContextManager[AgentMemory]: ...


def _object(value: object) -> object:
    """The server has parsed whatever text was JSON."""
    if not isinstance(value, dict | None):
        raise ValueError('must be a JSON object, like {"team": "billing"}')
    return value or None


# Offered as text, because Gemini's API refuses an object whose properties are not listed.
JsonArgument = Annotated[
    dict[str, Any] | None, BeforeValidator(_object), WithJsonSchema({"type": "string"})
]
WhereArgument = Annotated[
    JsonArgument,
    Field(
        description='A JSON filter on metadata: {"team": "billing"}, {"team": {"in": ["a", "b"]}}, '
        '{"year": {"gte": 2024}}, or several under "and", "or" or "not".'
    ),
]


def hints(*, reads: bool = False, destroys: bool = False) -> ToolAnnotations:
    return ToolAnnotations(
        read_only_hint=reads, destructive_hint=destroys, idempotent_hint=True, open_world_hint=False
    )
