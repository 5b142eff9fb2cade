"""Errors as Mem0's clients show them."""

import json

from starlette.responses import Response
from starlette.types import Scope

from app.kit.errors import BadRequest
from app.server import errors

PREFIX = "/mem0"
_ISSUES_SHOWN = 3


class NotSupported(BadRequest):
    """Not a 404, which Mem0's clients take for a missing memory, nor a 5xx, which is retried."""

    code = "not_supported"

    def __init__(self, what: str, advice: str = "") -> None:
        super().__init__(f"Memshelf does not support {what}. {advice}".rstrip())


def is_mem0(path: str) -> bool:
    return path == PREFIX or path.startswith(f"{PREFIX}/")


def error_response(scope: Scope, error: Exception) -> Response:
    """Under /mem0 it also has `detail`, the only part that Mem0's Python client puts in words."""
    response = errors.error_response(scope, error)
    if not is_mem0(scope["path"]):
        return response
    body = json.loads(bytes(response.body))
    causes = [
        ": ".join(filter(None, (".".join(map(str, issue["path"])), issue["message"])))
        for issue in body.get("issues", [])[:_ISSUES_SHOWN]
    ]
    invalid = body["code"] == "invalid_request" and causes
    response.body = json.dumps(
        {"detail": "; ".join(causes) if invalid else body["error"]} | body
    ).encode()
    response.headers["content-length"] = str(len(response.body))
    return response
