"""Proposes facts for the user turns of a window. Each message is read on its own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import spacy
from spacy.tokens import Doc, Token
from spacy.util import compile_infix_regex

from app.providers.local.english import lexicon
from app.providers.local.english.clauses import Clause, clauses
from app.providers.local.english.copula import read_attribute, read_copula
from app.providers.local.english.events import read_appointment
from app.providers.local.english.findings import Finding
from app.providers.local.english.people import WRITER, Cast, Person, relative
from app.providers.local.english.phrases import Phrase, child, lemma
from app.providers.local.english.segments import Segment, segments
from app.providers.local.english.verbs import read_verb
from app.providers.protocols import Proposal, Turn
from app.text.mood import is_asserted
from app.text.own_words import own_words

# Past this, a message is a pasted document and not chat. All of it stays searchable.
MAX_CHARS = 20_000

_PERSONAL = re.compile(
    rf"\b(?:I|me|we|my|our|he|she|his|her|{'|'.join(lexicon.ELDERS)})\b"
    r""
    r"|^\w+(?: \w+)? (?:is|\w+s)\b",
    re.IGNORECASE,
)
# All that is believed of someone who is known only by a capitalised name.
_SAID_OF_PEOPLE = re.compile(
    r"(?:lives in|works (?:at|as|for)|likes|dislikes|is allergic to|is also called"
    r"|is married to) .*"
    r"|is (?:an? )?(?:vegan|vegetarian|pregnant|married|diabetic|retired)"
)
_ALIAS = re.compile(
    r"\b(?:goes by|go by|(?:we|everyone|people|friends) calls? (?:him|her|me)"
    r"|(?:^|can |please |just )(?:call me|address me as)) ((?:\w+\. )?\w+)$",
    re.I,
)


class Extractor:
    def __init__(self, parser_folder: Path) -> None:
        self._nlp = spacy.load(parser_folder, exclude=["ner", "senter"])
        # Keep "sister-in-law" and "left-handed" whole.
        infixes = [rule for rule in self._nlp.Defaults.infixes or [] if "-|–|—" not in str(rule)]
        self._nlp.tokenizer.infix_finditer = compile_infix_regex(infixes).finditer  # type: ignore[union-attr]
        tables = self._nlp.get_pipe("lemmatizer").lookups  # type: ignore[attr-defined]
        index, irregular = tables.get_table("lemma_index"), tables.get_table("lemma_exc")
        self._verbs = frozenset(index["verb"])
        self._irregular_pasts = {
            form: bases[0] for form, bases in irregular["verb"].items() if form not in self._verbs
        }
        self._words = frozenset(
            word
            for kind in ("noun", "verb", "adj", "adv")
            for word in (*index[kind], *irregular[kind])
            if word.isalpha()
        )

    def propose(self, turns: Sequence[Turn]) -> list[Proposal]:
        work = []
        for turn in turns:
            text = own_words(turn.text[:MAX_CHARS]) if turn.role == "user" else ""
            for segment in map(self._with_subject, segments(text, self._is_common)):
                if _PERSONAL.search(segment.text) and is_asserted(text, segment.start, segment.end):
                    work.append((turn, text[segment.start : segment.end], segment.text))
        casts = {turn.number: Cast() for turn in turns}
        proposals: list[Proposal] = []
        # The zone frees the strings that the parser would otherwise keep for ever.
        with self._nlp.memory_zone():
            docs = self._nlp.pipe((tidy for *_, tidy in work), batch_size=64)
            for (turn, quote, _), doc in zip(work, docs, strict=True):
                proposals += self._read(doc, turn, quote, casts[turn.number])
        return proposals

    def plain_form(self, verb: str) -> str:
        """The dictionary form of an irregular verb."""
        return str(self._irregular_pasts.get(verb, verb))

    def _is_common(self, word: str) -> bool:
        bases = {word}
        for ending in ("s", "es", "ed", "ing", "er", "est", "ly"):
            if word.endswith(ending) and len(base := word.removesuffix(ending)) > 1:
                bases |= {base} if ending == "s" else {base, base + "e", base[:-1], base[:-1] + "y"}
        return word in lexicon.CHAT_WORDS or not self._words.isdisjoint(bases)

    def _with_subject(self, segment: Segment) -> Segment:
        """ "Moved to Oslo in May" has lost its "I"; a command would not be in the past tense."""
        words = re.sub(r"^(?:just|finally|recently) ", "", segment.text.lower()).split()
        first = words[0]
        is_past = (
            first in self._irregular_pasts
            and not first.endswith(("ing", "s"))
            and first not in lexicon.NOT_OPENING_PASTS
        )
        is_past |= first.endswith("ed") and not self._verbs.isdisjoint(
            (first[:-1], first[:-2], first[:-3])
        )
        has_a_verb = not {"is", "are"}.isdisjoint(words[1:4])
        if segment.opens_sentence and len(words) > 1 and is_past and not has_a_verb:
            return replace(segment, text=f"I {segment.text[0].lower()}{segment.text[1:]}")
        if (
            segment.opens_sentence
            and first.endswith("ing")
            and first[:-3] in lexicon.PURSUITS | {"do", "fly", "start", "mov", "liv", "go"}
        ):
            return replace(segment, text=f"I'm {segment.text[0].lower()}{segment.text[1:]}")
        return segment

    def _read(self, doc: Doc, turn: Turn, quote: str, cast: Cast) -> Iterator[Proposal]:
        met = cast.meet(doc)
        found: list[tuple[Person, Finding, Clause | None]] = []
        for clause in clauses(doc, turn.said_at.date()):
            if (
                clause.lemma not in self._verbs and not clause.passive
            ):  # not English, or not a verb after all
                continue
            if named := _naming(clause, cast):
                met = [person for person in met if person.relation != named.relation] + [named]
            else:
                found += [(person, finding, clause) for person, finding in _findings(clause, cast)]
        if alias := _ALIAS.search(doc.text):
            about_writer = re.search(r"\b(?:me|go by)\b", alias[0], re.IGNORECASE)
            person = (
                WRITER if about_writer else cast.seen[-1] if cast.seen else cast.subject(doc[0])
            )
            if person and not doc[-1].is_stop and (doc[-1].is_title or person.is_writer):
                found = [
                    (
                        person,
                        Finding(
                            "is also called",
                            alias[1],
                            value_type=None if person.is_writer else "PERSON",
                        ),
                        None,
                    )
                ]
        found += [(WRITER, finding, None) for finding in _possessions(doc)]
        found += [(WRITER, finding, None) for person in met if (finding := _kinship(person))]
        for person, finding, source in found:
            if not person.uncertain or _SAID_OF_PEOPLE.fullmatch(
                f"{finding.predicate} {finding.value}"
            ):
                yield _proposal(turn, quote, person, finding, source)


def _findings(clause: Clause, cast: Cast) -> Iterator[tuple[Person, Finding]]:
    if person := cast.subject(clause.subject):
        findings = read_copula(clause, person) if clause.lemma == "be" else read_verb(clause)
        yield from ((person, finding) for finding in findings)
    elif _owner(clause.subject, cast) == WRITER:
        yield from ((WRITER, finding) for finding in read_appointment(clause))
    if clause.lemma != "be":
        return
    after = [token for token in clause.verb.rights if not token.is_punct]
    other = next((token for token in after if token.dep_ == "attr"), after[0] if after else None)
    if other is None:
        return
    for noun, value in ((clause.subject, other), (other, clause.subject)):
        owner = _owner(noun, cast)
        if owner and not relative(noun):
            yield from ((owner, finding) for finding in read_attribute(clause, noun, value))


def _possessions(doc: Doc) -> Iterator[Finding]:
    """What "my ..." gives away whatever the verb: a condition, or what a machine runs."""
    for word in doc:
        owner = child(word, "poss")
        if owner is None or owner.lower_ != "my":
            continue
        if word.lower_ in lexicon.CONDITIONS:
            yield Finding("has", word.lower_)
        system = doc[word.i + 2 : word.i + 4]
        if doc[word.i + 1 : word.i + 2].text == "runs" and len(system) and system[0].is_title:
            yield Finding("uses", system[0].text, value_type="PRODUCT")


def _owner(noun: Token, cast: Cast) -> Person | None:
    owner = child(noun, "poss")
    if owner is None:
        return None
    return WRITER if owner.lower_ in ("my", "our") else cast.subject(owner)


def _naming(clause: Clause, cast: Cast) -> Person | None:
    """The person or pet that "is called X", whose "name is X", or of whom "X is my ..." is said."""
    subject, doc = clause.subject, clause.verb.doc
    if clause.negated or clause.verb.i + 1 >= len(doc):
        return None
    other = clause.part("attr", "oprd", "acomp", "dobj") or doc[clause.verb.i + 1]
    person, name = None, other
    if clause.lemma in ("call", "name") and clause.passive:
        person = cast.subject(subject)
    elif clause.lemma == "be" and lemma(subject) == "name":
        person = _owner(subject, cast)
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
    if (
        person is None
        or person.relation is None
        or name.is_stop
        or not person.name.startswith("user's")
    ):
        return None
    return cast.rename(person, Phrase.of(name).text)


def _kinship(person: Person) -> Finding | None:
    kind = person.relation or ""
    article = "an" if kind[0] in "aeiou" else "a"
    if not person.name.startswith("user's"):
        return Finding(f"has {article} {kind} named", person.name, value_type=person.entity_type)
    if kind in lexicon.HOUSEHOLD | lexicon.PETS and kind not in ("baby", "lab", "fish", "chicken"):
        return Finding("has", f"{article} {kind}", sure=False)
    return (
        Finding("has", kind, sure=False)
        if kind in ("kids", "children", "twins", "grandchildren")
        else None
    )


def _proposal(
    turn: Turn, quote: str, person: Person, finding: Finding, clause: Clause | None
) -> Proposal:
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
    return Proposal(
        turn=turn.number,
        subject=person.name,
        subject_type=person.entity_type,
        predicate=finding.predicate,
        object=finding.value,
        object_type=finding.value_type,
        kind=finding.kind,
        quote=quote,
        confidence=0.9 if finding.sure else 0.7,
        starts_on=starts_on,
        ends_on=ends_on,
    )
