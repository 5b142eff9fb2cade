"""What searches fetched or worked out for a corpus's rows, kept for the searches that follow."""

from collections.abc import Hashable
from typing import Any

_MOST_BYTES = 4_000_000
_BYTES_PER_KEY = 160


class Extras:
    """A key has the places of the rows that its value is from. A row that changes gets a new
    place, so an outdated value is never found again. When it is full, it starts anew."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self.size_in_bytes = 0

    def get(self, key: Hashable) -> Any:
        return self._values.get(key)

    def put(self, key: Hashable, value: object, size_in_bytes: int) -> None:
        if self.size_in_bytes > _MOST_BYTES:
            self._values, self.size_in_bytes = {}, 0
        self._values[key] = value
        self.size_in_bytes += size_in_bytes + _BYTES_PER_KEY
