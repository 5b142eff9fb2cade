"""A client for Memshelf. Replies are the API's own JSON, typed in `memshelf_client.types`."""

from memshelf_client.client import AsyncMemshelf, Memshelf
from memshelf_client.errors import ApiError, AuthError, MemshelfError, MemshelfWarning, NetworkError

__all__ = [
    "ApiError",
    "AsyncMemshelf",
    "AuthError",
    "Memshelf",
    "MemshelfError",
    "MemshelfWarning",
    "NetworkError",
]
