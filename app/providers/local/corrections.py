"""Finds the earlier facts that a turn takes back or puts right without spelling them out."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from app.providers.local.statements import Statement
from app.providers.local.tagger.labels import Act, Topic
from app.providers.local.tagger.tagging import TaggedClause
from app.providers.protocols import KnownFact
from app.text import predicates
from app.text.mood import is_asserted
from app.text.people import Mention, People, is_pronoun
from app.text.terms import mentions, terms

_MEANT = re.compile(
    r"\b(?:i meant?|meant to say|my (?:bad|mistake)|typo|misread|correction|scratch that)\b|^\W*"
    r"(?:(?:ag|oh|ugh|no|wait|oops|sorry)\W+){2}",
    re.IGNORECASE,
)
_OOPS = re.compile(
    r"\W*(?:(?:oh|ah|ag|ugh|argh|um|uh|er|hm+)\W+)*(?:(?:no|nope|wait|oops|sorry|actually|ugh"
    r"|hang on"
    r"|hold on|correction|typo|my (?:bad|mistake)|i mean|i meant|i said|make that"
    r"|scratch that)\W+)+",
    re.IGNORECASE,
)
# The kinds of value that people get wrong and put right at once.
_SLIPS = (
    re.compile(r"\d+(?:[.,:]\d+)*"),
    re.compile(
        r"\b(?:january|february|march|april|(?-i:May)|june|july|august|september|october|november"
        r"|december)\b",
        re.IGNORECASE,
    ),
    re.compile(r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day", re.IGNORECASE),
)
_FORGET = re.compile(
    r"\b(?:forget|delete|erase|scratch|disregard|ignore|(?:do not|don['’]?t) (?:remember|save"
    r"|store|keep))"
    r" (?:that|this|it|what i (?:just )?(?:said|told you))\b(?! (?:file|line|error|warning|part"
    r"|row|column|i)\b)"
    r"|\bi never said (?:that|so)\b(?! \w)|\bthat(?:['’]?s| is| was)(?: not|n['’]?t) true\b",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"\b(?:i never said|i did(?: not|n['’]?t) say|forget (?:that |about |what i said about )?"
    r"(?=i\b|i['’]?m\b|my\b|the\b))([^.!?\n]{3,120})",
    re.IGNORECASE,
)
_SET_ASIDE = re.compile(
    r"(?:\bnot|\binstead of|\brather than|\b(?:switched|moved|changed|went) from) (?:in |at |to "
    r"|an? |the |my )?([\w+#-]+(?: (?!to\b|any|now\b|but\b|and\b)[\w+#-]+){0,2})",
    re.I,
)
_DIED = re.compile(
    r"\b(?:died|passed(?: away)?(?! (?:the|his|her|a)\b)|put (?:\w+ ){0,2}(?:down|to sleep)"
    r"|euthani[sz]ed|rehomed|rainbow bridge|(?:we|i) lost(?! (?:the|his|her|a|it)\b)|buried(?! "
    r"(?:the|his|her|a|it)\b))\b",
    re.IGNORECASE,
)
_PARTED = re.compile(
    r"\b(?:broke up|broken up|split up|dumped me|(?:are|got|getting|have|we['’]re) (?:divorced"
    r"|separated)|ended (?:it|things))\b",
    re.IGNORECASE,
)
_ALMOST = re.compile(
    r"\b(?:nearly|almost|if|when|before|thought|not|never)\b|n['’]t\b", re.IGNORECASE
)
_PARTNERS = ("girlfriend", "boyfriend", "partner", "wife", "husband", "fiance", "fiancee")
_CALLED_OFF = re.compile(
    r"\b(?:(?:stop|drop|quit|finish|end|lose|cut|enough)(?: with| of| out)? the|no more) (\w+"
    r"(?: \w+)?)"
    r"(?=\W*$|[,.!;]| (?:now|please|pls|thing|for good)\b)",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\b(?:no|not|never|dont|stop|avoid|without)\b|n['’]t\b", re.IGNORECASE)
_UNITS = (
    re.compile(
        r"\b(?:metric|kilo\w*|km|kg|celsius|met(?:re|er)s|grams|lit(?:re|er)s)\b", re.IGNORECASE
    ),
    re.compile(
        r"\b(?:imperial|miles|pounds|lbs|fahrenheit|feet|inches|ounces|cups)\b", re.IGNORECASE
    ),
)
_ABOUT_ANSWERS = frozenset(
    terms("""
    always never please answer answers reply replies give stop drop forget thing fine now use go
    going forward back want every anymore actually ok okay keep put time need ask asked said
""")
)
# The least cosine between a withdrawal and the request that it takes back.
_SAME_SUBJECT = 0.3


def _ending(start: int, end: int, facts: Sequence[KnownFact]) -> Statement:
    return Statement(
        start, end, None, predicates.SAID, "", "end", replaces=tuple(fact.triple for fact in facts)
    )


def taken_back(
    own: str, facts: Sequence[KnownFact], just_said: Sequence[KnownFact]
) -> Iterator[Statement]:
    """ "Please forget that", and "I never said I was vegan"."""
    for denial in _DENIED.finditer(own):
        words = set(terms(denial[1]))
        named = [
            f
            for f in facts
            if (value := set(terms(f.object))) and len(value & words) > len(value) / 2
        ]
        if named := named or [
            f for f in facts if words and words <= set(terms(f"{f.predicate} {f.object}"))
        ]:
            yield _ending(*denial.span(), named)
    # In a long turn, "forget that" is about the task.
    if (forget := _FORGET.search(own)) and just_said and len(own.split()) <= 14:
        yield _ending(*forget.span(), just_said)


def is_denial(own: str, statement: Statement) -> bool:
    return any(statement.overlaps(*denial.span()) for denial in _DENIED.finditer(own))


def losses(
    own: str,
    people: People,
    facts: Sequence[KnownFact],
    recent: Sequence[str],
) -> Iterator[Statement]:
    """A pet that has died, or a partner who is one no longer."""
    for sentence in re.finditer(r"[^.!?\n]{1,400}", own):
        said, (start, end) = sentence[0], sentence.span()
        died, parted = _DIED.search(said), _PARTED.search(said)
        if not (news := died or parted) or not is_asserted(
            own, start + news.start(), start + news.end()
        ):
            continue
        if _ALMOST.search(said, 0, news.start()):
            continue
        # Whom it is about is said close by.
        said = said[max(0, news.start() - 70) : news.end() + 20]
        pronouns = [word for word in said.split() if is_pronoun(word)]
        named = people.mentioned_in(said) or [
            p for word in pronouns[:1] if (p := people.resolve(Mention(pronoun=word), recent))
        ]
        if (
            died
            and len(pets := [p for p in named if p.is_pet]) == 1
            and (len(named) == 1 or "put" in died[0])
        ):
            kinds = set(terms(pets[0].role or ""))
            theirs = [
                fact
                for fact in facts
                if pets[0].subject in (fact.subject, fact.object.lower())
                or (fact.predicate == "has" and kinds & set(terms(fact.object)))
                or (fact.predicate == predicates.SAID and mentions(fact.object, pets[0].subject))
            ]
            if theirs:
                yield _ending(start, end, theirs)
        elif parted and re.search(r"\b(?:i|we|me)\b", said, re.IGNORECASE):
            gone = [p.subject for p in named or people.known if p.role in _PARTNERS]
            if links := [f for f in facts if f.subject == "user" and f.object.lower() in gone]:
                yield _ending(start, end, links)


def called_off(own: str, facts: Sequence[KnownFact]) -> Iterator[Statement]:
    """ "Enough of the limericks" ends the one request that asked for them."""
    for match in _CALLED_OFF.finditer(own):
        words = set(terms(match[1])) - _ABOUT_ANSWERS
        asked = [
            fact
            for fact in facts
            if fact.predicate == predicates.REQUEST
            and not words.isdisjoint(terms(fact.object))
            and not _FORBIDS.search(fact.object)
        ]
        if len(asked) == 1:
            yield _ending(*match.span(), asked)


def tells_of_a_death(own: str) -> bool:
    return bool(_DIED.search(own))


def withdrawn(
    clause: TaggedClause,
    said: str,
    facts: Sequence[KnownFact],
    similarity: Callable[[str, str], float],
) -> Iterator[Statement]:
    """The standing request that this clause takes back, or whose opposite it asks for."""
    requests = [fact for fact in facts if fact.predicate == predicates.REQUEST]
    ours, theirs = _UNITS if _UNITS[0].search(said) else _UNITS[::-1]
    ended = [
        r
        for r in requests
        if ours.search(said) and theirs.search(r.object) and not ours.search(r.object)
    ]
    if clause.act is Act.WITHDRAW and not ended and requests:
        words = set(terms(said)) - _ABOUT_ANSWERS
        scores = [
            0.3 * len(words & set(terms(r.object))) + similarity(said, r.object) for r in requests
        ]
        ended = [requests[scores.index(max(scores))]] if max(scores) >= _SAME_SUBJECT else []
    if ended:
        yield _ending(clause.start, clause.end, ended)


def set_aside(own: str, statement: Statement, facts: Sequence[KnownFact]) -> Iterator[Statement]:
    """ "Hazelnuts, not walnuts" ends the other value of the same attribute."""
    sentence = re.split(r"[.!?\n]", own[statement.start : statement.end + 60])[0]
    for match in _SET_ASIDE.finditer(sentence):
        old = set(terms(match[1]))
        if old and old.isdisjoint(terms(statement.value)):
            rivals = [
                f
                for f in facts
                if f.predicate == statement.predicate and set(terms(f.object)) == old
            ]
            if rivals:
                yield replace(statement, kind="end", value=rivals[0].object, is_constraint=False)


def corrected(
    own: str, clause: TaggedClause, facts: Sequence[KnownFact], just_said: Sequence[KnownFact]
) -> tuple[KnownFact, str] | None:
    """The fact that a new value goes into, and its object then: "not Duiker, Steenbok"."""
    if len(clause.values) != 1 or clause.topic in (Topic.MEDICATION, Topic.AGE):
        return None
    [new] = clause.values
    for old in clause.old_values:
        for fact in reversed(facts):
            if not fact.predicate.startswith(
                (predicates.REQUEST, predicates.PLANS, "likes", "is from")
            ) and mentions(fact.object, old):
                if not fact.object.startswith('"'):
                    return fact, new
                # "Duiker Timber" is put right by "Steenbok Timber" as a whole.
                tail = "".join(f"(?: {re.escape(word)})?" for word in new.split()[1:])
                return fact, re.sub(
                    re.escape(old) + tail, new.replace("\\", ""), fact.object, flags=re.IGNORECASE
                )
    if (
        _MEANT.search(own)
        and not clause.old_values
        and len(just_said) == 1
        and not just_said[0].object.startswith('"')
        and just_said[0].predicate != predicates.REQUEST
    ):
        return just_said[0], new
    return None


def slip(own: str, just_said: Sequence[KnownFact]) -> tuple[KnownFact, str, tuple[int, int]] | None:
    """ "Sorry, it's 42,000" puts right the one thing just said that has a value of that kind.

    Returns that fact, its object as meant, and where the correction stands.
    """
    if (oops := _OOPS.match(own)) is None:
        return None
    sentence = re.split(r"[.!?\n](?!\d)", own[oops.end() : oops.end() + 60])[0]
    for kind in _SLIPS:
        wrong = [
            (fact, found) for fact in just_said if len(found := kind.findall(fact.object)) == 1
        ]
        if len(wrong) == 1:
            [(fact, [old])] = wrong
            for new in kind.finditer(sentence):
                lead = sentence[: new.start()].lower()
                if (
                    new[0].lower() != old.lower()
                    and len(lead.split()) <= 5
                    and not lead.endswith("not ")
                ):
                    meant = kind.sub(new[0], fact.object)
                    return fact, meant, (0, oops.end() + new.end())
    for fact in just_said:
        # "No, Bev Lindqvist", after "Bev Sorenson".
        first, _, last = fact.object.partition(" ")
        name = re.match(
            rf"(?:it['’]?s )?({re.escape(first)} (?-i:[A-Z])[\w-]+)", sentence, re.IGNORECASE
        )
        if name and last and " " not in last and name[1].lower() != fact.object.lower():
            return fact, name[1], (0, oops.end() + name.end())
    return None


def meant(own: str) -> tuple[int, int] | None:
    """Where the value is, in a turn that says no more than "sorry, I meant hazelnuts"."""
    match = re.fullmatch(
        r"\W*(?:\w+\W+){0,3}i meant(?: to say)?:? (?!to\b|that\b|it\b)([\w+#-]+"
        r"(?: [\w+#-]+){0,2}?)(?:,? not [\w -]+)?\W*",
        own,
        re.I,
    )
    return match.span(1) if match else None
