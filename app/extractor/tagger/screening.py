"""Spots text that holds nothing to remember, in far less time than the model would take."""

import re

from app.text.splitting import question_in, sentences

# The words that make a request a standing one.
LASTING = re.compile(
    r"\b(?:always|never|(?:no|not|dont|any|\w+n.t)\b.*\bever|whenever"
    r"|from (?:now|here|today)|going forward|in (?:the )?future"
    r"|(?:any|every|each) ?time|every (?:answer|reply|response)|by default|as a rule|any ?more"
    r"|(?:all|any) (?:of )?(?:your|future)|call me|address me|stop \w+ing|quit \w+ing|i prefer"
    r"|permanently|for good|henceforth)\b",
    re.IGNORECASE,
)
_PERSON = re.compile(r"\b(?:i|im|ive|me|my|mine|we|us|our|she|her|he|him|his)\b", re.IGNORECASE)
_QUESTION = re.compile(r"(?:what|how|why|which|who|where|when)\b[^,;:]*\?$", re.IGNORECASE)
_TASK = re.compile(
    r"(?:write|explain|list|create|describe|compare|generate|implement|calculate|define)"
    r" (?:an?|the|how|what|why|\d+)\b[^,;:]*$",
    re.IGNORECASE,
)
_QUESTION_CHARS = 400
# A shorter run may tell of its writer without a pronoun: "Started Monday!".
_IMPERSONAL_WORDS = 40


def only_asks(turn: str, reply_before: str) -> bool:
    """Whether it is a plain question or task, which speaks of nobody and answers no question."""
    return (
        len(turn) <= _QUESTION_CHARS
        and all(_QUESTION.match(each) or _TASK.match(each) for each in sentences(turn))
        and _is_impersonal(turn)
        and not question_in(reply_before)
    )


def is_bulk(stretch: str) -> bool:
    """Whether a later part of a long turn is only more code, data or instructions."""
    return len(stretch.split()) >= _IMPERSONAL_WORDS and _is_impersonal(stretch)


def _is_impersonal(text: str) -> bool:
    return not (_PERSON.search(text) or LASTING.search(text))
