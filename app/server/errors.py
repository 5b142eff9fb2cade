"""Renders every failure as {error, code, requestId}."""

import logging
from collections.abc import Sequence

from fastapi.exceptions import RequestValidationError
from pydantic import Field
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Scope

from app.database.failures import explained
from app.kit.errors import InvalidField, MemshelfError, TooManyRequests
from app.kit.schemas import Output, omitted_when_null
from app.text.cleaning import clean_json, clean_text

log = logging.getLogger(__name__)

_PARTS = {"body": "body", "query": "query", "path": "params", "header": "headers"}
_MAX_ISSUES = 100


class Issue(Output):
    code: str
    path: list[str | int] = Field(description="The field, from the outside in.")
    message: str


class ErrorBody(Output):
    error: str
    code: str = Field(description="Stable, for programs to act on.")
    request_id: str
    issues: list[Issue] | None = omitted_when_null("Only for invalid input.")


def error_response(scope: Scope, error: Exception) -> Response:
    issues, error = None, explained(error) or error
    if isinstance(error, RequestValidationError):
        problems: Sequence[ErrorDetails] = error.errors()[:_MAX_ISSUES]
        part = _PARTS[str(problems[0]["loc"][0])]
        status, code, message = 400, InvalidField.code, f"Invalid request {part}"
        issues = [_issue(problem) for problem in problems]
    elif isinstance(error, MemshelfError):
        status, code = error.status, error.code
        message = f"Invalid request {error.part}" if isinstance(error, InvalidField) else str(error)
        issues = [
            Issue(code="value_error", path=clean_json(path), message=clean_text(text))
            for path, text in error.issues
        ] or None
    elif isinstance(error, HTTPException) and error.status_code in (404, 405):
        status, code, message = 404, "no_route", f"No route for {scope['method']} {scope['path']}"
    elif isinstance(error, HTTPException):
        # FastAPI's word for a body that is not UTF-8, or is nested too deeply to parse.
        status, code, message = 400, InvalidField.code, "Invalid request body"
        issues = [Issue(code="json_invalid", path=[], message="The body is not readable JSON")]
    else:
        log.error("A request failed", exc_info=error)
        status, code, message = 500, MemshelfError.code, "Internal server error"
    body = ErrorBody(
        error=clean_text(message), code=code, request_id=scope["state"]["request_id"], issues=issues
    )
    wait = error.retry_after if isinstance(error, TooManyRequests) else status == 503 and 1
    headers = {"Retry-After": str(wait)} if wait else None
    return Response(body.model_dump_json(by_alias=True), status, headers, "application/json")


def _issue(problem: ErrorDetails) -> Issue:
    path, message = list(problem["loc"][1:]), problem["msg"].removeprefix("Value error, ")
    # A default that fails validation is reported under the field's Python name.
    path = [
        to_camel(step) if problem["input"] is None and isinstance(step, str) else step
        for step in path
    ]
    if problem["type"] == "json_invalid" and problem["loc"][0] == "body":
        path, message = [], f"Malformed JSON at character {path[0]}: {problem['ctx']['error']}"
    return Issue(code=problem["type"], path=clean_json(path), message=clean_text(message))
