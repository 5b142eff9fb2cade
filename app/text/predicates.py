"""The predicates that Memshelf itself gives a meaning to, beyond the attributes of a fact."""

import re
from typing import Protocol

# Their object is the user's own sentence. That of a request has no quotation marks.
SAID = "said"
PLANS = "plans"
REQUEST = "has a standing request"

CONSTRAINT = "has a constraint"
ALIAS = "is also called"
# Of a claim that points at another's value: it ends that value, or only puts it in doubt.
ENDS = "ends"
DOUBTS = "doubts"

_CONTEXT = re.compile(r'" (?:when asked|after|correcting) "')


class _Stated(Protocol):
    @property
    def predicate(self) -> str: ...
    @property
    def object(self) -> str: ...


def is_quote(fact: _Stated) -> bool:
    return fact.predicate == REQUEST or (
        fact.predicate in (SAID, PLANS) and fact.object.startswith('"')
    )


def parts_of(quote: str) -> tuple[str, str]:
    """The sentence of a quote's object, and the question or earlier sentence that it leans on."""
    said, *context = _CONTEXT.split(quote, maxsplit=1)
    return said.strip('"'), "".join(context).strip('"')
