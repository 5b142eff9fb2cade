"""Proposes the facts of a window without a language model.

The tagger says which clauses are worth remembering. A plain statement becomes a triple, and any
other is kept as the whole sentence that has it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.extractor.local.changes import ChangeFinder, Changes, Nearness
from app.extractor.local.dialogue import Dialogue
from app.extractor.local.plain import read_plainly
from app.extractor.local.quoting import quoted, quotes
from app.extractor.local.slips import read_slip
from app.extractor.local.statements import Introduction, Sentence, Statement
from app.extractor.protocols import Background, KnownFact, Proposal, TaggedTurn, Turn
from app.extractor.tagger.labels import Act
from app.extractor.tagger.tagging import Clause, Tagger
from app.text import predicates
from app.text.people import INTRODUCES
from app.text.splitting import sentence_spans
from app.text.terms import mentions, terms
from app.text.voice import blanked

# A sentence keeps a quotation up to this long: never say "I hope this helps".
_INLINE_CHARS = 80
# With fewer words, a sentence is a fragment, and goes with a neighbour that is worth keeping too.
_FRAGMENT_WORDS = 5


def propose(
    turns: Sequence[Turn], background: Background, tagger: Tagger, nearness: Nearness | None
) -> list[Proposal]:
    dialogue, finder = Dialogue(turns, background), ChangeFinder(tagger, nearness)
    for turn in turns:
        if reading := background.readings.get(turn.number):
            dialogue.begin(turn, own := blanked(turn.text, reading.foreign))
            start = len(own) - len(own.lstrip())
            whole = Sentence(start, len(own), own.strip(), reading.tags.clauses)
            if not read_slip(whole, dialogue, finder):
                _read(list(_sentences(turn.text, reading)), dialogue, finder)
        dialogue.end(turn)
    return dialogue.proposals


def _read(sentences: Sequence[Sentence], dialogue: Dialogue, finder: ChangeFinder) -> None:
    unsure: list[Sentence] = []
    for sentence in sentences:
        rest = replace(sentence, clauses=_propose_triples(sentence, dialogue))
        if not rest.clauses:
            # The timeline settles its triples against other triples, but not against quotes.
            changes = finder.changes(sentence, list(filter(predicates.is_quote, dialogue.facts)))
            _propose(sentence, [], changes, dialogue)
        elif unsure and _belong_together(first := unsure[-1], rest):
            text = first.text.ljust(rest.start - first.start) + rest.text
            unsure[-1] = Sentence(first.start, rest.end, text, [*first.clauses, *rest.clauses])
        else:
            unsure.append(rest)
    for sentence in unsure:
        earlier = dialogue.sentences_before(sentence) if dialogue.follows_in_turn(sentence) else []
        before = earlier[0] if earlier else ""
        changes = finder.changes(sentence, dialogue.facts, before)
        _propose(sentence, list(quotes(sentence, dialogue)), changes, dialogue)


def _propose(
    sentence: Sentence, found: Sequence[Statement], changes: Changes, dialogue: Dialogue
) -> None:
    """The last statement carries the changes. What may have changed a constraint is always kept."""
    if not found and any(fact.is_constraint for fact in changes.facts):
        found = [quoted(sentence, dialogue)]
    if changes.facts:
        ending = Statement(dialogue.own_words(sentence), predicates.SAID, "", kind="end")
        *found, last = found or [ending]
        found = [*found, replace(last, replaces=changes.replaces, doubts=changes.doubts)]
    for statement in found:
        dialogue.propose(statement)


def _sentences(text: str, reading: TaggedTurn) -> Iterator[Sentence]:
    """Those that have a clause."""
    inline = [
        (start, end)
        for start, end in reading.foreign
        if end - start <= _INLINE_CHARS and text[start] in "\"“'‘`" and "\n" not in text[start:end]
    ]
    outline = blanked(blanked(text, reading.foreign), inline, filler="x")
    for start, end in sentence_spans(outline) if reading.tags.clauses else ():
        clauses = [
            replace(clause, start=max(start, clause.start), end=min(end, clause.end))
            for clause in reading.tags.clauses
            if clause.start < end and start < clause.end
        ]
        if clauses:
            yield Sentence(start, end, text[start:end], clauses)


def _belong_together(first: Sentence, second: Sentence) -> bool:
    shortest = min(len(each.text.split()) for each in (first, second))
    requests = {clause.act is Act.REQUEST for clause in (*first.clauses, *second.clauses)}
    return second.start - first.end <= 2 and shortest < _FRAGMENT_WORDS and len(requests) == 1


def _propose_triples(sentence: Sentence, dialogue: Dialogue) -> list[Clause]:
    """Returns the clauses that they leave unsaid."""
    plain = read_plainly(sentence, dialogue)
    covered = [found.quote for found in plain.introductions]
    for found in plain.introductions:
        misnamed = _misnamed(found, sentence, dialogue)
        dialogue.introduce(found, replaces=misnamed)
        covered += [f"not {fact.object}" for fact in misnamed]
    for statement in plain.statements:
        if person := dialogue.subject_of(statement.about, sentence):
            dialogue.propose(statement, person)
            covered.append(statement.quote)
    said = set(terms(" ".join(covered)))
    return [
        clause
        for clause in sentence.clauses
        if not covered or set(terms(sentence.text_of(clause))) - said
    ]


def _misnamed(found: Introduction, sentence: Sentence, dialogue: Dialogue) -> list[KnownFact]:
    """In "my hamster is called Paco, not Pico", the hamster named Pico."""
    wrong = re.search(rf"{re.escape(found.name)},? not (\w+)", sentence.text)
    return [
        fact
        for fact in (dialogue.facts if wrong else ())
        if wrong
        and (role := INTRODUCES.fullmatch(fact.predicate))
        and role[1] == found.role
        and mentions(fact.object, wrong[1])
    ]
