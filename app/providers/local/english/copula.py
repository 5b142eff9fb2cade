"""Reads clauses whose verb is "to be"."""

import re
from collections.abc import Iterator
from dataclasses import replace

from spacy.tokens import Token

from app.providers.local.english import lexicon
from app.providers.local.english.clauses import Clause
from app.providers.local.english.findings import Finding, lasting_state
from app.providers.local.english.people import WRITER
from app.providers.local.english.phrases import Phrase, child, children, lemma, listed, relation
from app.providers.protocols import ProposalKind
from app.text.dates import NUMBER_WORDS
from app.text.lexicon import HOUSEHOLD, OCCUPATIONS
from app.text.people import Mention

_AGE = re.compile(
    rf"(?:(?:now|only|just|almost|an?) )?(\d\d?|{'|'.join(NUMBER_WORDS)})"
    r"(?:[- ](years?|months?)[- ]old\b|(?=$|,| and\b| now$))"
)
_HEIGHT = re.compile(r"\w+ (?:foot|feet|ft)(?: (?!tall)\w+)?|[4-7]'\d\d?|[12]\d\d ?cm")
_SOFTENERS = re.compile(r"^(?:(?:not|now|actually|still|definitely|probably|always|hands down) )+")
_LASTING = lexicon.LASTING_ADJECTIVES | lexicon.NATIONALITIES


def read_copula(clause: Clause, person: Mention) -> Iterator[Finding]:
    """What a person is: an age, a trade, a condition, an attitude, or from somewhere."""
    doc = clause.verb.doc
    rest = doc[clause.verb.i + 1 :].text.lower()
    following = doc[clause.verb.i + 1 : clause.verb.i + 3]
    if (
        len(following) == 2
        and following.text.lower() in lexicon.ATTITUDES
        and following[0].dep_ not in ("acomp", "attr")
    ):
        # The parser has lost its way, but these two words can mean only one thing.
        yield from _complement(clause, person, following[0])
    if (age := _AGE.match(rest)) and clause.tense == "present":
        unit = "months" if (age[2] or "").startswith("month") else "years"
        yield Finding("is", f"{NUMBER_WORDS.get(age[1], age[1])} {unit} old")
    if born := re.search(r"\bborn (?:on |in )?(.*\d.*)", doc.text):
        yield Finding("was born on", born[1])
    if (height := _HEIGHT.match(rest)) and clause.tense == "present":
        yield Finding("height is", height[0])
    for first in [t for t in clause.verb.rights if t.dep_ in ("attr", "acomp", "dobj")]:
        for head in dict.fromkeys([*listed(first), *children(first, "appos")]):
            if head.i not in clause.timing and not head.like_num:
                yield from _complement(clause, person, head)
    for word, target in _prepositions(clause):
        for place in map(clause.phrase, listed(target)):
            if place.points_at_the_conversation:
                continue
            if word == "from":
                yield from lasting_state(replace(clause, tense="present"), "be from", place)
            elif word == "into" and not place.is_passing:
                yield from lasting_state(clause, "like", place)
            elif (
                word == "to" and clause.tense == "perfect" and place.has_name and not clause.negated
            ):
                yield Finding("visited", place.text, "event", "PLACE")
            elif word in ("in", "at") and clause.ended and not place.determiner:
                yield from lasting_state(clause, "live in" if word == "in" else "work at", place)
            elif word in ("in", "on", "at") and _is_situation(word, place):
                yield from lasting_state(clause, f"be {word}", place)


def _prepositions(clause: Clause) -> list[tuple[str, Token]]:
    """Those of the verb, and those after a word like "big" in "big into jazz"."""
    found = clause.prepositions()
    if (word := clause.part("acomp", "advmod")) and word.lower_ in ("big", "originally", "really"):
        found += clause.prepositions(word)
    return found


def _is_situation(word: str, place: Phrase) -> bool:
    head = place.head
    return bool({head.lower_, lemma(head)} & lexicon.SITUATIONS) or (word == "on" and place.is_name)


def _complement(clause: Clause, person: Mention, head: Token) -> Iterator[Finding]:
    value = clause.phrase(head)
    links = clause.prepositions(head) + clause.prepositions()
    rest = head.doc[head.i + 1 :]
    if (
        len(rest) > 1
        and rest[0].dep_ != "prep"
        and f"{head.lower_} {rest[0].lower_}" in lexicon.ATTITUDES
    ):
        # The parser took "to kiwi" in "allergic to kiwi" for an infinitive.
        links = [(rest[0].lower_, rest[1:].root)]
        clause = replace(clause, timing=clause.timing | {rest[0].i})
    for word, target in links:
        attitude = f"{head.lower_} {word}"
        if attitude in lexicon.ATTITUDES or attitude == "fan of":
            for item in map(clause.phrase, listed(target)):
                if (not item.is_passing and item.determiner != "the") or item.has_name:
                    yield from _attitude(clause, attitude, item)
            return
    plain = Phrase.of(
        head, clause.timing | {w.i for w in head.children if w.dep_ in ("prep", "advmod")}
    )
    if _is_lasting_word(head) and not value.determiner:
        if clause.tense != "past" or clause.former:
            yield from lasting_state(clause, "be", plain.text)
    elif value.is_name and not value.determiner and head.pos_ == "PROPN":
        if person == WRITER and clause.tense == "present" and not clause.negated:
            yield Finding("is named", value.text)
    elif head.pos_ in ("NOUN", "PROPN", "ADJ") and _is_a_role(clause, head, value):
        employer = next((target for word, target in links if word in ("at", "for", "with")), None)
        workplace = clause.phrase(employer) if employer is not None else None
        if (
            workplace
            and (workplace.is_name or lemma(head) in OCCUPATIONS)
            and not workplace.is_passing
        ):
            yield from lasting_state(clause, "be", plain.text)
            yield from lasting_state(clause, "work at", workplace)
        elif (town := dict(links).get("in")) is not None and clause.phrase(town).is_name:
            yield from lasting_state(clause, "be", plain.text)
            yield from lasting_state(clause, "live in", clause.phrase(town))
        else:
            yield from lasting_state(clause, "be", value.text)
        for participle in children(head, "acl"):
            for word, field in (
                clause.prepositions(participle) if participle.lower_ == "working" else []
            ):
                yield from lasting_state(clause, f"work {word}", clause.phrase(field))
            town = dict(clause.prepositions(participle)).get("in")
            if participle.lower_ in ("based", "living") and town is not None:
                yield from lasting_state(clause, "live in", clause.phrase(town))


def _is_lasting_word(word: Token) -> bool:
    """A listed adjective, however it is hyphenated, or one that has the ending of a people."""
    people = word.dep_ in ("acomp", "conj") and re.search(
        r"[a-z]{3}(ian|ese|oan|ban)$", word.lower_
    )
    return bool(people) or not _LASTING.isdisjoint((word.lower_, word.lower_.replace("-", "")))


def _is_a_role(clause: Clause, head: Token, value: Phrase) -> bool:
    if value.is_passing or (
        head.lower_ in ("little", "tad", "bit", "fan") and not child(head, "compound")
    ):
        return False
    named_by_suffix = re.search(r"(er|or|ist|ian|ant|ent|man)$", head.lower_) is not None
    is_role = lemma(head) in OCCUPATIONS or head.lower_ in _LASTING or bool(relation(head))
    if clause.tense == "past" and not clause.former:
        return (
            (is_role or named_by_suffix)
            and lemma(head) not in HOUSEHOLD
            and value.determiner in ("a", "an")
        )
    if value.determiner in ("a", "an"):
        # "Ana is a great help" is an opinion; a kind of person or animal is a fact.
        return is_role or named_by_suffix or (head.pos_ != "ADJ" and clause.subject.lower_ == "i")
    return head.pos_ == "NOUN" and (
        is_role or (named_by_suffix and bool(child(head, "compound", "prep")))
    )


def _attitude(clause: Clause, attitude: str, item: Phrase) -> list[Finding]:
    if clause.tense == "past" and not clause.former:
        return []
    if attitude == "fan of":
        return read_taste(clause, item, liking=True)
    return lasting_state(
        clause, "live in" if attitude in ("based in", "located in") else f"be {attitude}", item
    )


def read_taste(clause: Clause, value: Phrase, *, liking: bool) -> list[Finding]:
    if clause.negated and not clause.ended:
        return lasting_state(replace(clause, negated=False), "dislike", value) if liking else []
    return lasting_state(clause, "like" if liking else "dislike", value)


def read_attribute(clause: Clause, noun: Token, other: Token) -> Iterator[Finding]:
    """ "My <noun> is <other>", or the other way round."""
    words = [
        t.lower_
        for t in noun.lefts
        if t.dep_ in ("amod", "compound", "nmod")
        and t.lower_ not in ("absolute", "all-time", "new")
    ]
    words.append(noun.lower_)
    if noun.lower_ in lexicon.FONDNESS and other.i < noun.i and not clause.negated:
        words = ["favourite"]
    is_preference = not lexicon.PREFERENCES.isdisjoint(words)
    if (not is_preference and lemma(noun) not in lexicon.ATTRIBUTES) or words == ["code"]:
        return
    if clause.tense not in ("present", "perfect") or (
        words[-1] in lexicon.PREFERENCES and other.pos_ == "PRON"
    ):
        return
    if words[-1] in lexicon.PREFERENCES:  # "Mango is my favourite"
        if not Phrase.of(other).is_passing and Phrase.of(other).determiner != "the":
            yield Finding("likes", Phrase.of(other).text)
        return
    name = " ".join("favourite" if word == "favorite" else word for word in words)
    if other.i > clause.verb.i:
        # The rest of the stretch, since a parser does not know addresses, dates or titles.
        after = clause.verb.doc[clause.verb.i + 1 :].text
        text = re.split(
            r" (?:and|which|now|these days|if|when)\b|,(?! \d)",
            _SOFTENERS.sub("", after),
        )[0]
    else:
        text = Phrase.of(other).text
    is_description = other.pos_ in ("ADJ", "VERB", "ADV") and not re.search(r"[\d@/]|[A-Z]", text)
    if other.lower_ in ("this", "that", "it", "those", "these", "like") or (
        is_description
        and not is_preference
        and lemma(noun) not in ("name", "hobby", "passion", "surname", "nickname", "pronoun")
    ):
        return
    kind: ProposalKind = "end" if clause.negated or clause.ended else "state"
    if name == "home" and text.lower().startswith("in "):
        yield Finding("lives in", text[3:], kind, "PLACE")
    elif name == "name":
        yield Finding("is named", text, kind)
    elif noun.tag_ == "NNS" and lemma(noun) != "pronoun":
        for item in listed(other):
            yield Finding(f"{name} are", Phrase.of(item).text, kind)
    elif len(text.split()) <= 10:
        yield Finding(f"{name} {'are' if noun.tag_ == 'NNS' else 'is'}", text, kind)
