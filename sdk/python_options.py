"""Writes the Python SDK's keyword options: a TypedDict for each operation of the API."""

import ast
import keyword
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

_HEAD = '''"""Each operation's keyword options, in snake_case. Written by sdk/generate.py."""

from datetime import date
from typing import Any, Literal, Required, TypeAlias, TypedDict

from memshelf_client import types as t
'''
_SIMPLE = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
# In a query these are JSON text, which the client writes.
_OBJECT_PARAMETERS = ("where", "metadata")
_OBJECT = {"anyOf": [{"type": "object"}, {"type": "null"}]}


def python_options(document: Json, client: str) -> str:
    """`client` is the client's source. What a method takes by name is no option of it."""
    named, schemas = _named_arguments(client), document["components"]["schemas"]
    blocks = [_HEAD]
    for operations in document["paths"].values():
        for method, operation in operations.items():
            title = operation["operationId"].title().replace("_", "")
            lines = []
            for name, schema, is_required in _fields(method, operation, schemas):
                hint = _hint(schema, schemas)
                if name not in named[f"{title}Options"]:
                    lines.append(f"{name}: Required[{hint}]" if is_required else f"{name}: {hint}")
                    lines += _docstring(schema)
                elif "enum" in schema:
                    blocks.append(f"{title}{name.title().replace('_', '')}: TypeAlias = {hint}")
            body = textwrap.indent("\n".join(lines) or "pass", "    ")
            blocks.append(f"class {title}Options(TypedDict, total=False):\n{body}")
    return "\n\n".join(blocks) + "\n"


def _named_arguments(client: str) -> dict[str, set[str]]:
    """By the TypedDict that a method unpacks."""
    named = defaultdict[str, set[str]](set)
    for node in ast.walk(ast.parse(client)):
        if not (isinstance(node, ast.arguments) and node.kwarg):
            continue
        if unpacked := re.search(r"Unpack\[o\.(\w+)]", ast.unparse(node.kwarg)):
            named[unpacked[1]] |= {each.arg for each in [*node.args, *node.kwonlyargs]}
    return named


def _fields(method: str, operation: Json, schemas: Json) -> Iterator[tuple[str, Json, bool]]:
    """Each one's name, its schema, and whether it is required."""
    query = [each for each in operation.get("parameters", []) if each["in"] == "query"]
    content = operation.get("requestBody", {}).get("content", {})
    body = content.get("application/json", {}).get("schema", {})
    is_upload = bool(content) and not body
    if body if method in ("get", "delete") or is_upload else query:
        raise SystemExit(
            f"{operation['operationId']}: the SDKs send options in the query of a GET, a DELETE "
            "or an upload, and otherwise in the body."
        )
    for each in query:
        schema = each["schema"] | (_OBJECT if each["name"] in _OBJECT_PARAMETERS else {})
        yield _snake_case(each["name"]), schema, each.get("required", False)
    # A body that may be left out is a choice of its schema and null.
    for choice in body.get("anyOf", [body]):
        model = schemas[_referred(choice)] if "$ref" in choice else choice
        for name, schema in model.get("properties", {}).items():
            yield _snake_case(name), schema, name in model.get("required", [])


def _snake_case(name: str) -> str:
    name = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
    return f"{name}_" if keyword.iskeyword(name) else name


def _referred(schema: Json) -> str:
    return str(schema["$ref"]).rpartition("/")[2]


def _hint(schema: Json, schemas: Json) -> str:
    if "$ref" in schema:
        target = schemas[_referred(schema)]
        # The client renames only the keywords, so an object within one keeps the API's names.
        is_model = "properties" in target
        return f"t.{_referred(schema).replace('-', '')}" if is_model else _hint(target, schemas)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(_hint(choice, schemas) for choice in choices)
    if "enum" in schema or "const" in schema:
        return f"Literal{schema.get('enum') or [schema['const']]}"
    if schema.get("format") in ("date", "date-time"):
        return "str | date"
    if schema.get("type") == "array":
        return f"list[{_hint(schema.get('items', {}), schemas)}]"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return f"dict[str, {_hint(values if isinstance(values, dict) else {}, schemas)}]"
    return _SIMPLE.get(schema.get("type", ""), "Any")


def _docstring(schema: Json) -> list[str]:
    """An editor shows it beside the option."""
    if "description" not in schema:
        return []
    text = re.sub(r'\\|"(?=""|$)', r"\\\g<0>", schema["description"])
    return textwrap.wrap(f'"""{text}"""', 96, break_long_words=False)
