"""Writes the SDKs' types from the server's OpenAPI document. With --check, only compares.

With --print, it prints the whole document instead, for the dashboard's types.

uv run --group test python sdk/generate.py
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from python_options import python_options

from app.server.api import documented_routes

HERE = Path(__file__).parent
DOCUMENT = HERE / "openapi.json"
PYTHON_SDK = HERE / "python" / "memshelf_client"


def public_document() -> dict[str, Any]:
    """The routes that an API key reaches, and the schemas that they use."""
    document = documented_routes().openapi()
    paths = {
        p: item for p, item in document["paths"].items() if p.startswith("/v1") or p == "/health"
    }
    schemas, used = document["components"]["schemas"], dict[str, Any]()
    while missing := set(re.findall(r'schemas/([^"]+)', json.dumps([paths, used]))) - set(used):
        used |= {name: schemas[name] for name in missing}
    components = document["components"] | {"schemas": dict(sorted(used.items()))}
    return document | {"paths": paths, "components": components}


def python_types(document: str) -> str:
    options = """--input-file-type openapi --output-model-type typing.TypedDict --disable-timestamp
        --target-python-version 3.11 --strict-nullable --no-use-closed-typed-dict
        --formatters builtin"""
    command = [sys.executable, "-m", "datamodel_code_generator", *options.split()]
    return subprocess.check_output(command, input=document, text=True)


def tidied(code: str, path: Path) -> str:
    for step in (["check", "--quiet", "--fix-only"], ["format", "--quiet"]):
        ruff = [sys.executable, "-m", "ruff", *step, "--stdin-filename", str(path), "-"]
        code = subprocess.check_output(ruff, input=code, text=True)
    return code


def main() -> None:
    if "--print" in sys.argv:
        print(json.dumps(documented_routes().openapi()))
        return
    public = public_document()
    document = json.dumps(public, indent=1, ensure_ascii=False) + "\n"
    modules = {
        PYTHON_SDK / "types.py": python_types(document),
        PYTHON_SDK / "options.py": python_options(public, (PYTHON_SDK / "client.py").read_text()),
    }
    files = {DOCUMENT: document} | {path: tidied(code, path) for path, code in modules.items()}
    for path, text in files.items():
        if "--check" not in sys.argv:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path.name} is out of date. Run: uv run --group test python sdk/generate.py")


if __name__ == "__main__":
    main()
