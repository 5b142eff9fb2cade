"""Prints the surface of the `memshelf_client` on the path. It imports nothing of the tests."""

import inspect
import json
import os
import typing
from collections import abc
from importlib import import_module
from importlib.util import find_spec
from types import NoneType, UnionType
from typing import Any, Literal, Union, Unpack, get_args, get_origin, get_type_hints, is_typeddict

import httpx
import memshelf_client

_SIMPLE = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_PROTOCOLS = ("__init__", "__enter__", "__exit__", "__aenter__", "__aexit__")
# What a method gives its caller is the last argument of these.
_WRAPPERS = ("Generator", "Pages")

schemas = {}


def schema_of(hint):
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return {"anyOf": [schema_of(each) for each in arguments]}
    if origin is Literal:
        return {"type": _SIMPLE[type(arguments[0])], "enum": list(arguments)}
    if is_typeddict(hint):
        name = f"{hint.__module__.rpartition('.')[2]}.{hint.__name__}"
        if name not in schemas:
            schemas[name] = {}  # in case it holds itself
            schemas[name] = {"type": "object"} | _keys(hint)
        return {"$ref": name}
    if origin in (dict, abc.Mapping):
        return {"type": "object", "additionalProperties": schema_of(arguments[1])}
    if origin in (list, abc.Iterable, abc.Sequence):
        return {"type": "array", "items": schema_of(arguments[0])}
    name = getattr(origin, "__name__", str(origin))
    if name in _WRAPPERS:
        return schema_of(arguments[-1]) | ({"format": "iterator"} if name == "Pages" else {})
    return {} if hint is Any else {"type": _SIMPLE.get(origin, name)}


def _keys(typed_dict):
    # Under postponed annotations, `__required_keys__` overlooks `NotRequired`.
    marked = get_type_hints(typed_dict, include_extras=True)
    optional = {key for key, hint in marked.items() if get_origin(hint) is typing.NotRequired}
    return {
        "properties": {key: schema_of(hint) for key, hint in get_type_hints(typed_dict).items()},
        "required": sorted(typed_dict.__required_keys__ - optional),
    }


def call_of(function):
    hints, fields, required = get_type_hints(function), {}, []
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters, 1):
        name, hint = parameter.name, hints.get(parameter.name, Any)
        if parameter.kind is parameter.VAR_KEYWORD:
            fields["**"] = {}
            if get_origin(hint) is Unpack:
                keys = _keys(get_args(hint)[0])
                fields |= keys["properties"]
                required += keys["required"]
        elif parameter.kind is parameter.VAR_POSITIONAL:
            fields["*"] = {}
        else:
            if parameter.kind is not parameter.KEYWORD_ONLY:
                fields[f"argument {position}"] = {"const": name}
            if parameter.kind is not parameter.POSITIONAL_ONLY:
                fields[name] = schema_of(hint)
            required += [name] if parameter.default is parameter.empty else []
    return {
        "awaited": inspect.iscoroutinefunction(function),
        "accepts": {"properties": fields, "required": required},
        "returns": schema_of(hints.get("return", Any)),
    }


def class_entries(name, cls):
    yield name, {}
    for base in cls.__mro__[1:]:
        if base.__name__ in (*memshelf_client.__all__, "Exception"):
            yield f"{name} is a {base.__name__}", {}
    for member, function in inspect.getmembers(cls, inspect.isfunction):
        if member in _PROTOCOLS or not member.startswith("_"):
            yield f"{name}.{member}", call_of(function)
    if issubclass(cls, memshelf_client.ApiError):
        yield from ((f"{name}.{attribute}", {}) for attribute in vars(cls(400, {})))


def type_entries():
    for module in ("types", "options"):
        if not find_spec(f"memshelf_client.{module}"):
            continue
        exported = vars(import_module(f"memshelf_client.{module}"))
        for name, value in exported.items():
            if is_typeddict(value) or name in exported.get("__annotations__", {}):
                yield (
                    f"type {module}.{name}",
                    dict.fromkeys(("accepts", "returns"), schema_of(value)),
                )


def variable_entries():
    """Those of the variables that a request shows to have been read."""
    for prefix in ("MEMSHELF_", "MEMORY_SODA_"):
        given = {f"{prefix}API_KEY": "the-key", f"{prefix}BASE_URL": "http://the-server"}
        os.environ.clear()
        os.environ.update(given)
        echo = httpx.MockTransport(
            lambda request: httpx.Response(200, json=f"{request.url} {request.headers.raw}")
        )
        sent = memshelf_client.Memshelf(transport=echo).health()
        yield from ((f"variable {name}", {}) for name, value in given.items() if value in sent)


def main():
    entries = {}
    for name in memshelf_client.__all__:
        value = getattr(memshelf_client, name)
        if inspect.isclass(value):
            entries |= class_entries(name, value)
        else:
            entries[name] = call_of(value) if inspect.isfunction(value) else {}
    entries |= dict(type_entries()) | dict(variable_entries())
    print(json.dumps({"entries": entries, "schemas": schemas}))


if __name__ == "__main__":
    main()
