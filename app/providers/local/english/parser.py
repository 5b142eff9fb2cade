"""Reads exact triples off a dependency parse. The tagger says which are worth keeping."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

import spacy
from spacy.tokens import Doc, Token
from spacy.util import compile_infix_regex

from app.providers.local.english import lexicon
from app.providers.local.english.clauses import Clause, clauses
from app.providers.local.english.copula import read_attribute, read_copula
from app.providers.local.english.findings import Finding
from app.providers.local.english.people import WRITER, people_in, referent, relative
from app.providers.local.english.phrases import Phrase, child, lemma
from app.providers.local.english.segments import Segment, segments
from app.providers.local.english.verbs import read_verb
from app.providers.local.statements import Introduction, Statement
from app.text.lexicon import ELDERS
from app.text.mood import is_asserted
from app.text.people import Mention
from app.text.predicates import ALIAS

_PERSONAL = re.compile(
    rf"\b(?:I|me|we|my|our|he|she|his|her|{'|'.join(ELDERS)})\b"
    r"|^\w+(?: \w+)? (?:is|\w+s)\b",
    re.IGNORECASE,
)
# All that is believed of someone who is known only by a capitalised name.
_SAID_OF_PEOPLE = re.compile(
    r"(?:lives in|works (?:at|as|for)|likes|dislikes|is allergic to|is also called"
    r"|is married to) .*"
    r"|is (?:an? )?(?:vegan|vegetarian|pregnant|married|diabetic|retired)"
)
# "C#", "C++" and "AB-" are one word each.
_SIGNED = re.compile(r"[A-Za-z]{1,2}[#+]+|(?:[ABO]|AB)-")
_ALIAS = re.compile(
    r"\b(?:goes by|go by|(?:we|everyone|people|friends) calls? (?:him|her|me)"
    r"|(?:^|can |please |just )(?:call me|address me as)) ((?:\w+\. )?\w+)$",
    re.I,
)


class Parser:
    def __init__(self, parser_folder: Path) -> None:
        self._nlp = spacy.load(parser_folder, exclude=["ner", "senter"])
        # Keep "sister-in-law" and "left-handed" whole.
        infixes = [rule for rule in self._nlp.Defaults.infixes or [] if "-|–|—" not in str(rule)]
        self._nlp.tokenizer.infix_finditer = compile_infix_regex(infixes).finditer  # type: ignore[union-attr]
        self._nlp.tokenizer.token_match = _SIGNED.fullmatch  # type: ignore[union-attr]
        tables = self._nlp.get_pipe("lemmatizer").lookups  # type: ignore[attr-defined]
        index, irregular = tables.get_table("lemma_index"), tables.get_table("lemma_exc")
        self._verbs = frozenset(index["verb"])
        self._words = frozenset(
            word
            for kind in ("noun", "verb", "adj", "adv")
            for word in (*index[kind], *irregular[kind])
            if word.isalpha()
        )

    def read(
        self, text: str, today: date, wanted: Callable[[int, int], bool]
    ) -> list[Statement | Introduction]:
        """Only the stretches whose start and end are `wanted` are parsed."""
        work = [
            segment
            for segment in segments(text, self.is_common)
            if wanted(segment.start, segment.end)
            and _PERSONAL.search(segment.text)
            and is_asserted(text, segment.start, segment.end)
        ]
        # The zone frees the strings that the parser would otherwise keep for ever.
        with self._nlp.memory_zone():
            docs = self._nlp.pipe((segment.text for segment in work), batch_size=64)
            return [
                found
                for segment, doc in zip(work, docs, strict=True)
                for found in self._read(doc, segment, today)
            ]

    def is_common(self, word: str) -> bool:
        bases = {word}
        for ending in ("s", "es", "ed", "ing", "er", "est", "ly"):
            if word.endswith(ending) and len(base := word.removesuffix(ending)) > 1:
                bases |= {base} if ending == "s" else {base, base + "e", base[:-1], base[:-1] + "y"}
        return word in lexicon.CHAT_WORDS or not self._words.isdisjoint(bases)

    def _read(self, doc: Doc, segment: Segment, today: date) -> Iterator[Statement | Introduction]:
        met = people_in(doc)
        found: list[tuple[Mention, Finding, Clause | None]] = []
        for clause in clauses(doc, today):
            if clause.lemma not in self._verbs and not clause.passive:
                continue  # not English, or not a verb after all
            if named := _naming(clause):
                met = [who for who in met if who.role != named.role] + [named]
            else:
                found += [(who, finding, clause) for who, finding in _findings(clause)]
        if alias := _ALIAS.search(doc.text):
            about_writer = re.search(r"\b(?:me|go by)\b", alias[0], re.IGNORECASE)
            who = WRITER if about_writer else met[-1] if met else referent(doc[0])
            if who and not doc[-1].is_stop and (doc[-1].is_title or who == WRITER):
                value_type = None if who == WRITER else "PERSON"
                found = [(who, Finding(ALIAS, alias[1], value_type=value_type), None)]
        yield from (Introduction(segment.start, segment.end, who) for who in met)
        yield from (_statement(segment, *each) for each in found)


def _findings(clause: Clause) -> Iterator[tuple[Mention, Finding]]:
    if person := referent(clause.subject):
        findings = read_copula(clause, person) if clause.lemma == "be" else read_verb(clause)
        yield from ((person, finding) for finding in findings)
    if clause.lemma != "be":
        return
    after = [token for token in clause.verb.rights if not token.is_punct]
    other = next((token for token in after if token.dep_ == "attr"), after[0] if after else None)
    if other is None:
        return
    for noun, value in ((clause.subject, other), (other, clause.subject)):
        owner = _owner(noun)
        if owner and not relative(noun):
            yield from ((owner, finding) for finding in read_attribute(clause, noun, value))


def _owner(noun: Token) -> Mention | None:
    owner = child(noun, "poss")
    if owner is None:
        return None
    return WRITER if owner.lower_ in ("my", "our") else referent(owner)


def _naming(clause: Clause) -> Mention | None:
    """The person or pet that "is called X", whose "name is X", or of whom "X is my ..." is said."""
    subject, doc = clause.subject, clause.verb.doc
    if clause.negated or clause.verb.i + 1 >= len(doc):
        return None
    other = clause.part("attr", "oprd", "acomp", "dobj") or doc[clause.verb.i + 1]
    person, name = None, other
    if clause.lemma in ("call", "name") and clause.passive:
        person = referent(subject)
    elif clause.lemma == "be" and lemma(subject) == "name":
        person = _owner(subject)
    elif clause.lemma == "be" and subject.pos_ == "PROPN" and not relative(subject):
        person, name = relative(other), subject
    elif (
        clause.lemma == "be"
        and other.pos_ == "PROPN"
        and other.is_title
        and not child(other, "det")
    ):
        person = (
            relative(subject)
            if other.lower_ not in lexicon.NATIONALITIES | lexicon.LASTING_ADJECTIVES
            else None
        )
    if person is None or person == WRITER or person.name or name.is_stop:
        return None
    return replace(person, name=Phrase.of(name).text)


def _statement(
    segment: Segment, who: Mention, finding: Finding, clause: Clause | None
) -> Statement:
    starts_on = ends_on = None
    if clause and (when := clause.when):
        if finding.kind == "plan":
            starts_on, ends_on = max(when.period.first, clause.today), when.period.last
        elif when.lead in ("until", "till", "through"):
            ends_on = when.period.last if when.period.last >= clause.today else None
        elif when.period.first <= clause.today:
            began = when.lead in ("since", "for", "from") and clause.tense != "past"
            happened = finding.kind != "state" and when.lead != "for"
            starts_on = when.period.first if began or happened else None
    is_bare_name = bool(who.name) and not who.role
    return Statement(
        segment.start,
        segment.end,
        None if who == WRITER else who,
        finding.predicate,
        finding.value,
        finding.kind,
        finding.value_type,
        confidence=0.9 if finding.sure else 0.7,
        starts_on=starts_on,
        ends_on=ends_on,
        needs_known_subject=is_bare_name
        and not _SAID_OF_PEOPLE.fullmatch(f"{finding.predicate} {finding.value}"),
    )
