"""Regular expressions that users supply. RE2 runs them in linear time, whatever they are."""

from typing import Protocol, cast

import re2

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False


class Compiled(Protocol):
    def search(self, text: str) -> object: ...


def compiled(pattern: str) -> Compiled:
    try:
        return cast(Compiled, re2.compile(pattern, _OPTIONS))
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise ValueError(f"is not a regular expression in RE2's syntax: {reason}") from None
