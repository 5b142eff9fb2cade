"""Brings with each needed line what was said of it later, so that no old word stands alone."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select

from app.database.models import Note
from app.database.statements import is_in
from app.memory.recall.query.needs import Need
from app.memory.recall.query.understanding import Search
from app.memory.recall.ranking.later_words import (
    SAME_THREAD,
    Anchor,
    Link,
    anchors_in,
    dated_by_messages,
    later_links,
)
from app.memory.recall.retrieval.best_messages import allowed_messages
from app.memory.recall.retrieval.best_notes import allowed_notes
from app.memory.recall.retrieval.loading import FoundMessage, load_messages
from app.memory.recall.retrieval.memo import once_for_each_row
from app.memory.recall.schemas import RecalledFact
from app.memory.sources.derived import FACT_CORPUS
from app.memory.sources.messages import MESSAGES
from app.memory.sources.notes import NOTES
from app.search.corpus import Corpus
from app.text.change_words import may_end, tells_of_change, tells_of_failure
from app.text.retractions import CORRECTS
from app.text.splitting import sentences


class _Effort(NamedTuple):
    """How hard a line's later words are looked for."""

    # For a link's score and its wording together.
    bar: float
    most: int
    # How plainly it must tell of a change.
    wording: float


# The block stands or falls by its best line, so for that even a possible change is shown, unless
# a plain one is found.
_FOR_THE_BEST = _Effort(0.3, 4, 0.3)
_FOR_THE_NEXT = _Effort(0.45, 1, 0.3)
_PLAIN = _Effort(0.6, 1, 1)
_FIRST_LINES = 3
_WORDING = 0.18
_ENDING = 0.12
_CERTAIN = 2.0
# What is this far behind the likeliest is not shown beside it.
_LEAD = 0.2
_MOST_ANCHORS = 40
_READ_CHARS = 1000
_SLIP_CHARS = 100
_REPORTS = re.compile(
    r"(?:\w+[,:] )?(?:(?:i|we|it|that|this|your|the)\b(?!['’]ll| will| would| can| should)|\w+ed\b)"
    r"(?!.*\b(?:if|you can|should|might|may)\b)",
    re.IGNORECASE,
)


class _News(NamedTuple):
    """What a later message or note tells."""

    text: str
    # How plainly it tells of a change.
    wording: float
    # Whether it tells that something failed or was undone, and whether it puts a slip right.
    undoes: bool
    corrects: bool


@dataclass(frozen=True)
class LaterWords:
    # By the id of a message, a note or a fact: the later messages and notes, likeliest first.
    of: dict[UUID, list[UUID]] = field(default_factory=dict)
    rows: dict[UUID, FoundMessage | Note] = field(default_factory=dict)


async def find_later_words(
    search: Search,
    messages: Sequence[FoundMessage],
    notes: Sequence[Note],
    facts: Sequence[RecalledFact],
    best: UUID | None,
) -> LaterWords:
    """Each list is best first. `best` is the one that matches best, if any matches well."""
    anchors = await _anchors(search, messages, notes, facts)
    if not anchors:
        return LaterWords()
    efforts = {anchor.id: _PLAIN for anchor in anchors}
    for ids in ([m.id for m in messages], [n.id for n in notes], [f.fact_id for f in facts]):
        efforts |= dict.fromkeys(ids[: _FIRST_LINES * (not search.wants_overview)], _FOR_THE_NEXT)
    if best and search.need is not Need.TOPICS:
        efforts[best] = _FOR_THE_BEST
    least = {
        anchor_id: effort.bar - _WORDING - _ENDING * (anchor_id == best)
        for anchor_id, effort in efforts.items()
    }
    links = await _links(search, anchors, facts, least)
    rows = await _load(search, {link.later_id for found in links.values() for link in found})
    news = {row_id: _news_in(row) for row_id, row in rows.items()}
    links = {key: [link for link in own if link.later_id in rows] for key, own in links.items()}
    # Only for the best line, as it is a guess.
    texts = {m.id: m.content for m in messages} | {f.fact_id: f.statement for f in facts}
    if best in links and best in texts:
        links[best] = [_with_ending(link, texts[best], news[link.later_id]) for link in links[best]]
    chosen = {
        anchor_id: _choose(found, news, efforts[anchor_id]) + _course_of_thread(found, rows, news)
        for anchor_id, found in links.items()
    }
    return LaterWords(
        {anchor_id: ids for anchor_id, ids in chosen.items() if ids},
        {row_id: rows[row_id] for ids in chosen.values() for row_id in ids},
    )


@once_for_each_row
def _news_in(row: FoundMessage | Note) -> _News:
    """Of a reply, only what the assistant says that it has done. The rest is advice."""
    text = row.content[:_READ_CHARS]
    if not (isinstance(row, Note) or row.role == "user"):
        text = " ".join(filter(_REPORTS.match, sentences(text)))
    wording, corrects = tells_of_change(text), CORRECTS.search(row.content[:_SLIP_CHARS])
    return _News(text, wording, wording == 1 and tells_of_failure(text), bool(corrects))


def _with_ending(link: Link, earlier: str, later: _News) -> Link:
    return link._replace(score=link.score + _ENDING * may_end(earlier[:_READ_CHARS], later.text))


def _choose(links: Sequence[Link], news: Mapping[UUID, _News], effort: _Effort) -> list[UUID]:
    scored = []
    for link in links:
        told = news[link.later_id]
        if link.may_correct and told.corrects:
            scored.append((_CERTAIN + _WORDING, link.later_id))
            continue
        is_telling = told.wording >= effort.wording
        # Without a sign of news, it must be much alike. Nearness in a thread is no reason.
        is_alike = link.score >= _PLAIN.bar + SAME_THREAD * link.is_in_thread
        if (
            is_telling
            or link.score >= _CERTAIN
            or (is_alike and effort is not _PLAIN and told.text)
        ):
            scored.append((link.score + _WORDING * told.wording, link.later_id))
    scored.sort(reverse=True)
    least = max(effort.bar, min(scored[0][0] - _LEAD, _PLAIN.bar)) if scored else 0
    return [row_id for score, row_id in scored[: effort.most] if score >= least]


def _course_of_thread(
    links: Sequence[Link], rows: Mapping[UUID, FoundMessage | Note], news: Mapping[UUID, _News]
) -> list[UUID]:
    """If a thread goes on to take a line back, its last such turn and the reply that settles it:
    "I have reverted that", and then the real fix."""
    if not any(link.is_in_thread and news[link.later_id].undoes for link in links):
        return []
    likeliest = sorted(links, key=lambda link: -link.score)
    turns = [rows[link.later_id] for link in likeliest if link.is_in_thread]
    said = [turn for turn in turns if isinstance(turn, FoundMessage)]
    undoing = (turn for turn in said if news[turn.id].undoes)
    last = max(undoing, key=lambda turn: turn.sequence_number)
    after = (t for t in said if t.role != "user" and t.sequence_number > last.sequence_number)
    return [last.id, *(turn.id for turn in islice(after, 1))]


async def _anchors(
    search: Search,
    messages: Sequence[FoundMessage],
    notes: Sequence[Note],
    facts: Sequence[RecalledFact],
) -> list[Anchor]:
    stated = {message.id for message in messages[:_FIRST_LINES]}
    fact_ids = [fact.fact_id for fact in facts if stated.isdisjoint(fact.source_message_ids)]
    anchors: list[Anchor] = []
    for spec, ids, time in (
        (MESSAGES.corpus, [message.id for message in messages], "said"),
        (NOTES.corpus, [note.id for note in notes], "said"),
        (FACT_CORPUS, fact_ids, "valid_at"),
    ):

        def read(corpus: Corpus, ids: Sequence[UUID] = ids, time: str = time) -> list[Anchor]:
            return anchors_in(corpus, ids[:_MOST_ANCHORS], search.query, time)

        anchors += await search.searcher.scan(spec, read) if ids else []
    return anchors


async def _links(
    search: Search,
    anchors: Sequence[Anchor],
    facts: Sequence[RecalledFact],
    least: Mapping[UUID, float],
) -> dict[UUID, list[Link]]:
    sources = {fact.fact_id: fact.source_message_ids for fact in facts}
    links: dict[UUID, list[Link]] = {anchor.id: [] for anchor in anchors}
    dated = list(anchors)
    if MESSAGES.corpus.name in search.searcher.revisions:
        allowed = await allowed_messages(search)

        def among_messages(corpus: Corpus) -> dict[UUID, list[Link]]:
            dated[:] = [dated_by_messages(corpus, a, sources.get(a.id, [a.id])) for a in anchors]
            mask = allowed(corpus)
            found = later_links(corpus, dated, search.query, mask, least)
            # The extractor has seen to these, however unlike they are.
            for fact in facts:
                later = fact.doubted_in
                if later and fact.fact_id in found and mask[corpus.places([later])].any():
                    found[fact.fact_id].append(Link(later, _CERTAIN))
            return found

        links = await search.searcher.scan(MESSAGES.corpus, among_messages)
    if passes := await allowed_notes(search):
        more = await search.searcher.scan(
            NOTES.corpus,
            lambda corpus: later_links(corpus, dated, search.query, passes(corpus), least),
        )
        links = {anchor_id: [*found, *more[anchor_id]] for anchor_id, found in links.items()}
    return links


async def _load(search: Search, ids: Collection[UUID]) -> dict[UUID, FoundMessage | Note]:
    rows: dict[UUID, FoundMessage | Note] = {**await load_messages(search, list(ids))}
    if rest := [each for each in ids if each not in rows]:
        notes = select(Note).where(Note.dataset_id == search.dataset.id, is_in(Note.id, rest))
        async with search.runtime.db.read() as session:
            rows |= {note.id: note for note in await session.scalars(notes)}
    return rows
