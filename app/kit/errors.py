"""The errors that callers see. One handler renders them over HTTP, one in the CLI."""

import math
from collections.abc import Sequence

from pydantic import ValidationError


class MemshelfError(Exception):
    status = 500
    code = "internal_error"
    # Where in the input each fault lies, and what it is.
    issues: Sequence[tuple[list[str], str]] = ()

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code


class BadRequest(MemshelfError):
    status = 400
    code = "bad_request"


class InvalidField(BadRequest):
    """A value that has the right type but does not fit the stored state or another field."""

    code = "invalid_request"

    def __init__(self, field: str, message: str, *, part: str = "body") -> None:
        super().__init__(f"{field}: {message}")
        self.issues = [([field], message)]
        self.part = part


class NoLanguageModel(BadRequest):
    code = "no_language_model"

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} needs a language model. Set GEMINI_API_KEY, or MEMSHELF_LLM=openai with "
            "MEMSHELF_LLM_MODEL, and restart the server."
        )


class Unauthorized(MemshelfError):
    status = 401
    code = "unauthorized"


class Forbidden(MemshelfError):
    status = 403
    code = "forbidden"


class NotFound(MemshelfError):
    status = 404
    code = "not_found"

    def __init__(self, thing: str) -> None:
        super().__init__(f"{thing} not found")


class Conflict(MemshelfError):
    status = 409
    code = "conflict"


class TooLarge(MemshelfError):
    status = 413
    code = "body_too_large"


class TooManyRequests(MemshelfError):
    status = 429
    code = "rate_limited"

    def __init__(self, message: str, *, wait: float, code: str | None = None) -> None:
        self.retry_after = max(1, math.ceil(wait))
        super().__init__(f"{message}. Try again in {self.retry_after} s", code=code)


class Busy(TooManyRequests):
    """A wait for something that is shared reached its limit."""

    code = "busy"

    def __init__(self, what: str, seconds: float) -> None:
        super().__init__(f"Gave up after {seconds:g} s of waiting for {what}", wait=1)


class Unavailable(MemshelfError):
    status = 503
    code = "unavailable"


class DiskFull(MemshelfError):
    status = 507
    code = "disk_full"


class SetupError(MemshelfError):
    """The program cannot start. The message says what to do about it."""


def first_problem(error: ValidationError) -> str:
    """The field and what is wrong with it, in one line that does not repeat the value."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"])) or "value"
    return f"{place}: {first['msg'].removeprefix('Value error, ')}"
