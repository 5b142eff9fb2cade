"""A client for Memshelf. Replies are the API's own JSON, typed in `memshelf_client.types`."""

from memshelf_client.client import AsyncMemshelf, Memshelf
from memshelf_client.errors import ApiError, AuthError, MemshelfError, MemshelfWarning, NetworkError
from memshelf_client.prompts import with_turn_context

__all__ = [
    "ApiError",
    "AsyncMemshelf",
    "AuthError",
    "Memshelf",
    "MemshelfError",
    "MemshelfWarning",
    "NetworkError",
    "with_turn_context",
]
