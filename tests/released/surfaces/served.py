"""What a running server offers: its routes, its metrics and its MCP tools."""

import re
from uuid import UUID

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

_PROSE = ("title", "description", "default", "examples")
_PROJECT = "/dashboard/projects/{projectId}"
_PAGES = (
    "/",
    "/docs",
    "/openapi.json",
    "/projects/{id}",
    "/users",
    "/status",
    "/audit",
    "/account",
)


async def routes(http, login):
    document = (await http.get("/openapi.json")).json()
    listed = {
        f"{method.upper()} {path}": _operation(operation)
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    }
    unlisted = {route: {} for route in _unlisted(listed) if await _is_routed(http, login, route)}
    schemas = {name: _bare(schema) for name, schema in document["components"]["schemas"].items()}
    return {"entries": listed | unlisted, "schemas": schemas}


def _operation(operation):
    given = {f"{p['in']} {p['name']}": p for p in operation.get("parameters", [])}
    body = operation.get("requestBody", {})
    for media, content in body.get("content", {}).items():
        given[f"body {media}"] = content | {"required": body.get("required")}
    replies = {
        f"{status} {media}".strip(): content.get("schema", {})
        for status, reply in operation["responses"].items()
        for media, content in reply.get("content", {"": {}}).items()
    }
    accepts = {
        "properties": {name: part["schema"] for name, part in given.items()},
        "required": [name for name, part in given.items() if part.get("required")],
    }
    return {
        # The SDKs' types and the audit log go by it.
        "operationId": operation["operationId"],
        "security": operation.get("security"),
        "accepts": _bare(accepts),
        "returns": _bare({"properties": replies}),
    }


def _unlisted(listed):
    """The routes that the OpenAPI document leaves out: pages, and other paths to listed ones."""
    yield from (f"GET {page}" for page in _PAGES)
    for method, path in map(str.split, listed):
        if path.startswith("/v1/"):
            yield from (f"{method} {_PROJECT}{path}", f"{method} /dashboard{path}")
        elif path.startswith(f"{_PROJECT}/"):
            yield f"{method} /dashboard{path.removeprefix(_PROJECT)}"


async def _is_routed(http, login, route):
    """It names a project that does not exist, so the call changes nothing."""
    nothing = str(UUID(int=0))
    method, path = re.sub(r"{\w+}", nothing, route).split()
    reply = await http.request(method, path, params={"projectId": nothing}, headers=login)
    return reply.is_success or reply.json()["code"] != "no_route"


async def metrics(http):
    kinds = re.findall(r"^# TYPE (memshelf_\w+) (\w+)", (await http.get("/metrics")).text, re.M)
    return {"entries": {name: {"kind": kind} for name, kind in kinds}, "schemas": {}}


async def mcp(url, key):
    async with (
        httpx2.AsyncClient(headers=key, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        tools = (await client.list_tools()).tools
        resources = (await client.list_resources()).resources
    entries = {f"resource {each.uri}": {"mimeType": each.mime_type} for each in resources}
    schemas = {}
    for tool in tools:
        entry = entries[f"tool {tool.name}"] = {}
        for aspect, schema in (("accepts", tool.input_schema), ("returns", tool.output_schema)):
            if schema:
                entry[aspect] = _bare(schema)
                schemas |= {name: _bare(s) for name, s in entry[aspect].pop("$defs", {}).items()}
    return {"entries": entries, "schemas": schemas}


def _bare(schema):
    """Without what only informs a reader."""
    if isinstance(schema, list):
        return [_bare(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    bare = {}
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs"):
            bare[keyword] = {name: _bare(each) for name, each in value.items()}
        elif keyword == "$ref":
            bare[keyword] = value.rpartition("/")[2]
        elif keyword not in _PROSE:
            bare[keyword] = _bare(value)
    return bare
