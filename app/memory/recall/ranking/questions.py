"""What the wording of an English question says about the messages that answer it."""

import re
from dataclasses import dataclass

_OF_THE_ASSISTANT = re.compile(
    r"\b(?:did|had|have|were) (?:yo)?u\b|\b(?:yo)?u (?:\w+ed|said|told|gave|wrote|sent|made)\b"
    r"|\byour\b|\bassistant\b",
    re.IGNORECASE,
)
_WHEN = re.compile(r"\W*(?:when|how long)\b", re.IGNORECASE)
_TIME = re.compile(
    r"\b(?:when|how (?:long|old|soon)|(?:what|which) (?:year|month|week|date|day)"
    r"|how many (?:more )?(?:days|weeks|months|years))\b",
    re.IGNORECASE,
)
SEVERAL = re.compile(
    r"\bhow (?:many|often)\b|\b(?:list|all|summar\w+|order)\b|\b(?:kinds?|types?) of\b"
    r"|\b(?:what|which)(?: \w+){0,3}? \w+[^s\W]s (?:has|have|do|does|did|are|were)\b"
    r"|\bwhat (?:are|were)\b|\b(?:what|where|who) (?:has|have)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Asks:
    # What the assistant said, and not the user.
    of_the_assistant: bool
    when: bool
    # For a date or a length of time, in whatever words.
    about_time: bool
    # For a list or a count, whose evidence is spread over conversations.
    several: bool

    @classmethod
    def of(cls, text: str) -> "Asks":
        return cls(
            bool(_OF_THE_ASSISTANT.search(text)),
            bool(_WHEN.match(text)),
            bool(_TIME.search(text)),
            bool(SEVERAL.search(text)),
        )
