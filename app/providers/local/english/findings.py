"""What a clause was found to say, before it is given a subject and a quote."""

import re
from dataclasses import dataclass

from app.providers.local.english.clauses import Clause
from app.providers.local.english.phrases import Phrase
from app.providers.protocols import ProposalKind

_IRREGULAR = {"be": "is", "have": "has"}
_TYPES = {
    "PLACE": r"(live|be based|be from|be born|grow up|visit|travel|move|relocate|emigrate)\b.*",
    "ORG": r"(work|study|bank|volunteer|intern|graduate) (at|for|with|from)|join|attend",
    "PRODUCT": r"use|drive|ride|own|buy",
    "SKILL": r"speak|learn|be learning|be fluent in",
    "PERSON": r"be (married|engaged) to|be dating|marry",
}
# After these, a word with no article is a name even in lower case.
_TAKES_A_NAME = re.compile(r"live in|be based in|be from|be born in|grow up in|work (at|for)")


@dataclass(frozen=True)
class Finding:
    predicate: str
    value: str
    kind: ProposalKind = "state"
    value_type: str | None = None
    # The grammar settles it, as opposed to a guess that an unknown verb tells of a habit.
    sure: bool = True


def third_person(verb_phrase: str) -> str:
    verb, _, rest = verb_phrase.partition(" ")
    if verb in _IRREGULAR:
        verb = _IRREGULAR[verb]
    elif re.search(r"[^aeiou]y$", verb):
        verb = verb[:-1] + "ies"
    else:
        verb += "es" if verb.endswith(("s", "sh", "ch", "x", "z", "o")) else "s"
    return f"{verb} {rest}".strip()


def value_type(verb_phrase: str, value: Phrase) -> str | None:
    """None for a value that is not a name."""
    bare = len(value.tokens) <= 2 and not value.determiner and value.head.lower_ != "home"
    if not value.is_name and not (bare and _TAKES_A_NAME.fullmatch(verb_phrase)):
        return None
    return next(
        (name for name, verbs in _TYPES.items() if re.fullmatch(verbs, verb_phrase)), "THING"
    )


def lasting_state(
    clause: Clause, verb_phrase: str, value: Phrase | str, *, sure: bool = True
) -> list[Finding]:
    """A lasting state, given in its plain form, as the clause's tense and polarity make it."""
    text = value if isinstance(value, str) else value.text
    kind_of_value = None if isinstance(value, str) else value_type(verb_phrase, value)

    def finding(predicate: str, kind: ProposalKind = "state") -> Finding:
        return Finding(predicate, text, kind, kind_of_value, sure)

    holds = third_person(verb_phrase)
    verb = verb_phrase.partition(" ")[0]
    denial = "is not" + verb_phrase[2:] if verb == "be" else f"does not {verb_phrase}"
    if clause.ended:
        # That someone has given up meat is worth keeping; that they left a town only closes.
        return [finding(denial)] if verb in ("eat", "drink") else [finding(holds, "end")]
    if clause.former:
        return [finding(f"used to {verb_phrase}"), finding(holds, "end")]
    if clause.tense == "past":
        return [] if clause.negated else [finding(f"used to {verb_phrase}")]
    if clause.tense == "future":
        return [finding(f"plans to {verb_phrase}", "plan")] if clause.when else []
    if clause.negated and re.fullmatch(r"live in|be based in|work (at|for)", verb_phrase):
        return [finding(holds, "end")]
    if clause.negated:
        return [finding(f"cannot {verb_phrase}" if clause.able else denial)]
    return [finding(holds)]
