"""A fact as one sentence that is fit to show.

Only a sentence that a language model or a caller wrote is stored. Any other follows from the triple
and its quote, so that it holds no word which they have lost.
"""

import re
from collections.abc import Collection
from typing import Protocol

from app.memory.facts.attributes import is_noun
from app.memory.facts.names import USER
from app.text import predicates
from app.text.lexicon import RELATIONS
from app.text.terms import term_hashes

_WORD = re.compile(r"(?<![\w'’])[^\W\d_]")
_NAME = re.compile(r"(?:[\w'’.&-]+,? ){0,4}[\w'’.&-]+")
_PARTICLES = re.compile(r"(?<= )(?:Of|The|And|On|Upon|De|Del|La|Van|Von|Der)(?= )")
_CLAUSES = {predicates.CONSTRAINT: "has a constraint:", "plans that": "has a plan:"}


class Worded(Protocol):
    @property
    def subject(self) -> str: ...
    @property
    def predicate(self) -> str: ...
    @property
    def object(self) -> str: ...
    @property
    def object_is_entity(self) -> bool: ...
    @property
    def source_quote(self) -> str | None: ...
    @property
    def statement(self) -> str | None: ...


def statement_of(fact: Worded) -> str:
    return fact.statement or unwritten_statement(fact)


def unwritten_statement(fact: Worded) -> str:
    """The user's own sentence if it stands alone, and else the triple in plain words."""
    if fact.subject == USER and predicates.is_quote(fact):
        sentence, context = predicates.parts_of(fact.object)
        if not context:
            return sentence if fact.object.startswith('"') else fact.object
    return in_plain_words(fact)


def in_plain_words(fact: Worded, quote: str = "") -> str:
    """Names are spelt as `quote`, or else the fact's own, has them."""
    quote, predicate = quote or fact.source_quote or "", fact.predicate.replace("_", " ")
    subject = _as_written(fact.subject, quote)
    value = _as_written(fact.object, quote) if fact.object_is_entity else fact.object
    if predicates.is_quote(fact):
        verb = "asked:" if predicate == predicates.REQUEST else "said"
        return f"{_opening(subject)} {verb} {value}"
    owner, _, owned = predicate.partition("'s ")
    is_a_name = (
        is_noun(owned) and owner not in RELATIONS and f" {owner}'s" not in quote.replace("’", "'")
    )
    if is_a_name and fact.subject == USER and " " not in owner:  # "Jonas's birthday is"
        subject, predicate = _as_written(owner, quote), owned
    if is_noun(predicate):
        subject += "'s"
        predicate += "" if predicate.endswith((" is", " are")) else " is"
    full_stop = "" if value.endswith((".", "!", "?", "…", "。")) else "."
    return f"{_opening(subject)} {_CLAUSES.get(predicate, predicate)} {value}{full_stop}"


def _as_written(name: str, quote: str) -> str:
    """Names are stored in lower case. One that the quote does not spell gets capitals."""
    if name == USER or name.startswith(f"{USER}'s "):
        return f"the {name}"
    bare, bracket, role = name.partition(" (")
    spelt = re.search(rf"(?<!\w){re.escape(bare)}(?!\w)", quote, re.IGNORECASE)
    if spelt and not spelt[0].islower():
        return spelt[0] + bracket + role
    if not _NAME.fullmatch(bare):
        return name
    capitalised = _WORD.sub(lambda letter: letter[0].upper(), bare)
    return _PARTICLES.sub(lambda word: word[0].lower(), capitalised) + bracket + role


def _opening(subject: str) -> str:
    return f"T{subject[1:]}" if subject.startswith("the ") else subject


def added_terms(fact: Worded) -> set[int]:
    """Those that only its stored sentence has, which may tell of another fact."""
    own = term_hashes(f"{fact.subject} {fact.predicate} {fact.object}")
    return set(term_hashes(fact.statement or "")).difference(own)


def tells_of(fact: Worded, values: Collection[str]) -> bool:
    """Whether its stored sentence gives away one of these values of other facts."""
    added, told = added_terms(fact), set(term_hashes(fact.statement or ""))
    wanted = (set(term_hashes(value, query=True)) for value in values) if added else ()
    return any(each & added and len(each & told) * 2 > len(each) for each in wanted)
