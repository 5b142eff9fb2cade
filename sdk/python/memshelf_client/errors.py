from typing import Any


class MemshelfError(Exception):
    pass


class MemshelfWarning(UserWarning):
    """The server did the work, but passed over a part of what it was given."""


class NetworkError(MemshelfError):
    """The server could not be reached, or did not answer in time."""


class ApiError(MemshelfError):
    """The server refused. For invalid input, `body["issues"]` names the fields."""

    def __init__(self, status: int, body: Any) -> None:
        reply = body if isinstance(body, dict) else {}
        fields = [
            f"{'.'.join(map(str, issue['path']))}: {issue['message']}"
            for issue in reply.get("issues") or []
        ]
        super().__init__("\n  ".join([str(reply.get("error", f"HTTP {status}")), *fields]))
        self.status = status
        self.body = body


class AuthError(ApiError):
    """The key is missing, wrong, revoked or not allowed to do this."""
