"""Query options that a route does not have: a write is refused, and a read warns of them."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import Request
from pydantic import BaseModel
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.kit.errors import BadRequest, InvalidField
from app.runtime.access import is_audited, writes
from app.text.cleaning import clean_text, clip

_MOST_NAMED = 20
_DRY_RUN = re.compile(rb"dry[_-]?run", re.IGNORECASE)
_WARNINGS = {
    "type": "array",
    "items": {"type": "string"},
    "description": "Only if the request had unknown query options, which were ignored.",
}


class UnknownOptions(BadRequest):
    code = InvalidField.code

    def __init__(self, names: Sequence[str], advice: str) -> None:
        listed = ", ".join(map(_quoted, names))
        options = "options" if len(names) > 1 else "option"
        super().__init__(f"Unknown query {options} {listed}. Nothing was done. {advice}")
        self.issues = [([name], f"is not a query option. {advice}") for name in names]


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def unknown_options(
    request: Request, models: Iterable[type[BaseModel]], others: Sequence[str] = ()
) -> tuple[list[str], str]:
    """The options that neither the models nor `others` name, and a sentence on those they do."""
    # A model takes each field by its alias and by its name.
    aliases = {name: name for name in others} | {
        name: field.alias or name for model in models for name, field in model.model_fields.items()
    }
    known = {*aliases, *aliases.values()}
    unknown = [clip(clean_text(name), 60) for name in request.query_params if name not in known]
    return unknown[:_MOST_NAMED], f"This route takes {', '.join(aliases.values()) or 'none'}."


@dataclass(frozen=True)
class CheckOptions:
    """A dependency of a router. An endpoint's own options are the fields of its `Query()` model."""

    # Those that the router's other dependencies read.
    shared: tuple[str, ...] = ()

    async def __call__(self, request: Request) -> None:
        if request.method == "DELETE" and _DRY_RUN.search(await request.body()):
            raise BadRequest("A DELETE has no dry run, and reads no body. Nothing was done.")
        if not request.scope["query_string"]:
            return
        models = [p.field_info.annotation for p in request.scope["route"].dependant.query_params]
        unknown, advice = unknown_options(request, models, self.shared)
        # A prune is open to readers for its dry run, and an export has no room for a warning.
        if unknown and (writes(request) or is_audited(request)):
            raise UnknownOptions(unknown, advice)
        request.state.query_warnings = [
            f"Unknown query option {_quoted(name)} was ignored. {advice}" for name in unknown
        ]


class QueryWarnings:
    """Middleware that adds what `CheckOptions` found to the `warnings` of a JSON reply."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope.get("query_string"):
            await self._app(scope, receive, send)
            return
        held: list[Message] = []

        async def send_warned(message: Message) -> None:
            warnings = scope["state"].get("query_warnings")
            if warnings and _starts_whole_json(message):
                held.append(message)
                return
            if held:
                start, reply = held.pop(), json.loads(message["body"])
                reply["warnings"] = [*warnings, *reply.get("warnings", ())]
                message["body"] = json.dumps(reply, separators=(",", ":")).encode()
                MutableHeaders(scope=start)["content-length"] = str(len(message["body"]))
                await send(start)
            await send(message)

        await self._app(scope, receive, send_warned)


def _starts_whole_json(message: Message) -> bool:
    if message.get("status") != 200:
        return False
    headers = MutableHeaders(scope=message)
    return headers.get("content-type") == "application/json" and "content-length" in headers


def document_warnings(document: dict[str, Any]) -> None:
    """Adds `warnings` to the OpenAPI schema of each list's reply."""
    for operations in document["paths"].values():
        read = operations.get("get", {})
        if any(parameter["in"] == "query" for parameter in read.get("parameters", ())):
            reply = read["responses"]["200"]["content"]["application/json"]["schema"]
            schema = document["components"]["schemas"][reply["$ref"].rpartition("/")[2]]
            schema["properties"].setdefault("warnings", _WARNINGS)
