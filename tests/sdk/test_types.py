"""Every option is typed, and a new field of the API needs no change to a client."""

import inspect
import json
import os
import re
import runpy
import subprocess
import sys
from datetime import date
from pathlib import Path
from typing import Literal, Unpack, get_args, get_origin, get_type_hints

import httpx
import pytest
from memshelf_client import ApiError, Memshelf
from memshelf_client.options import RecallOptions
from memshelf_client.transport import wire

from tests.sdk.building import SDK, built_typescript

python_options = runpy.run_path(SDK / "python_options.py")["python_options"]


@pytest.fixture
def document():
    return json.loads((SDK / "openapi.json").read_text())


def operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield f"{method.upper()} {path}", operation["operationId"]


def assert_passes(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_mypy_takes_right_options_and_refuses_wrong_ones(tmp_path):
    command = [sys.executable, "-m", "mypy", "--strict", Path(__file__).with_name("typed_calls.py")]
    assert_passes(command, cwd=tmp_path, env=os.environ | {"MYPYPATH": str(SDK / "python")})


def test_tsc_takes_right_options_and_refuses_wrong_ones(tmp_path_factory):
    options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext"]
    command = ["node_modules/.bin/tsc", *options, "test/options.ts"]
    assert_passes(command, cwd=built_typescript(tmp_path_factory))


def test_each_python_method_takes_and_sends_the_options_of_its_operation(document):
    sent, typed = [], {}

    def refuse(request):
        sent.append(request)
        return httpx.Response(400, json={})

    memory = Memshelf("key", transport=httpx.MockTransport(refuse))
    for name, method in inspect.getmembers(Memshelf, inspect.isfunction):
        *named, last = inspect.signature(method).parameters.values()
        if get_origin(last.annotation) is not Unpack or name in ("prepare_and_recall", "context"):
            continue
        needed = [each.name for each in named[1:] if each.default is each.empty]
        arguments = [{"messages": [], "file": b"x"}.get(each, "x") for each in needed]
        with pytest.raises(ApiError):  # a listing sends nothing until it is read
            list(getattr(memory, name)(*arguments, new_field=1))
        request = sent.pop()
        assert "newField" in f"{request.url} {request.content}", name
        typed[f"{request.method} {request.url.path}"] = get_args(last.annotation)[0].__name__
    assert typed == {
        re.sub(r"{\w+}", "x", route): f"{name.title().replace('_', '')}Options"
        for route, name in operations(document)
    }


def test_no_field_of_recall_is_lost_to_the_method_that_shares_its_options(document):
    named = inspect.signature(Memshelf.recall).parameters
    offered = wire(dict.fromkeys([*named, *get_type_hints(RecallOptions)]))
    assert set(document["components"]["schemas"]["RecallRequest"]["properties"]) <= set(offered)


def test_the_typescript_client_takes_the_options_of_each_operation(document):
    typed = re.findall(
        r'(?:Body|Query|Fields|Given)<"(\w+)"', (SDK / "typescript/src/index.ts").read_text()
    )
    assert set(typed) == {name for _, name in operations(document)}


def generated(document):
    module = {}
    exec(python_options(document, (SDK / "python/memshelf_client/client.py").read_text()), module)
    return module


def test_a_new_field_or_parameter_becomes_an_option(document):
    flush = document["components"]["schemas"]["Flush"]
    flush["properties"]["waitFor"] = {"enum": ["facts"], "description": 'Only "facts"'}
    flush["required"] = ["waitFor"]
    since = {"name": "from", "in": "query", "schema": {"type": "string", "format": "date-time"}}
    document["paths"]["/v1/threads/{threadId}"]["get"]["parameters"].append(since)
    options = generated(document)
    assert get_type_hints(options["FlushDatasetOptions"]) == {"wait_for": Literal["facts"]}
    assert options["FlushDatasetOptions"].__required_keys__ == {"wait_for"}
    assert get_type_hints(options["GetThreadOptions"]) == {"from_": str | date}


def test_a_parameter_that_the_clients_would_send_in_the_wrong_place_is_refused(document):
    parameter = {"name": "fast", "in": "query", "schema": {"type": "boolean"}}
    document["paths"]["/v1/memory/recall"]["post"]["parameters"] = [parameter]
    with pytest.raises(SystemExit, match="recall: the SDKs send options"):
        generated(document)
