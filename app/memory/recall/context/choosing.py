"""Chooses which candidates go into the block, and why the others do not."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeVar
from uuid import UUID

from app.database.models import Note
from app.kit.threads import in_thread
from app.memory.recall.context.block import Block
from app.memory.recall.context.excerpts import REPEATS, Cut, Excerpter
from app.memory.recall.context.lines import Excerpt
from app.memory.recall.context.overview import one_for_each_topic
from app.memory.recall.context.packing import Exchange, Packer
from app.memory.recall.context.profile_block import pack_profile
from app.memory.recall.context.record_lines import RecordLines
from app.memory.recall.query.needs import Need, asks_for_order, asks_what_the_user_did
from app.memory.recall.query.understanding import Search
from app.memory.recall.ranking.questions import Asks
from app.memory.recall.retrieval.candidates import Candidates
from app.memory.recall.retrieval.loading import FoundMessage
from app.memory.recall.retrieval.merging import interleaved
from app.memory.recall.schemas import RecalledFact
from app.memory.sources.documents import PASSAGES
from app.memory.sources.messages import MESSAGES
from app.memory.sources.notes import NOTES
from app.memory.sources.records import RECORDS

# More text than this is excerpted on a thread, so that other requests need not wait for it.
_INLINE_CHARS = 50_000
# A user's turn that is longer than this stands without the question before it.
_SHORT_ANSWER_CHARS = 200
# So many of the best turns are shown with the reply that they got, and whole.
_ANSWERED = 2
_ANSWERED_IF_ASKED = 6
_ANSWERED_IN_A_SUMMARY = 5
_WHOLE = 5
# From this closeness up, an earlier question is taken to be on the same matter as the query.
_ASKED_AGAIN = 0.45
# Cutting a text takes a while, so none is cut once there is more than enough to fill the block.
_CHARS_PER_TOKEN = 5
_OVER_BUDGET = "it did not fit in maxTokens"
_BELOW_LIMIT = "it ranked below the limit"
_NOT_NEEDED = "the query does not need it"

_T = TypeVar("_T")


class Outcome(NamedTuple):
    """What became of a candidate."""

    kind: str
    id: UUID
    text: str
    # Why it is not in the block, if it is not.
    left_out: str | None


@dataclass(frozen=True)
class Choice:
    block: Block
    outcomes: list[Outcome]
    # What could have been shown, given the room.
    facts: Sequence[RecalledFact]
    excerpts: Sequence[Excerpt]

    def offered(self) -> dict[UUID, str]:
        texts = {e.id: " ".join([e.text, *e.remarks]) for e in self.excerpts if not e.withheld}
        return texts | {fact.fact_id: self.block.line(fact) for fact in self.facts}


async def choose(search: Search, found: Candidates) -> Choice:
    explains = "explain" in search.request.include
    size = sum(len(each.row.content) for each in found.passages)
    size += sum(len(row.content) for row in _texts(found) if explains or row.id in found.needed)
    size += sum(len(r.content) for r in chain(found.records, *found.named_records.values()))
    chooser = _Chooser(search, found)
    return await in_thread(chooser.choose) if size > _INLINE_CHARS else chooser.choose()


def _texts(found: Candidates) -> list[FoundMessage | Note]:
    return [*found.notes.notes, *found.messages]


class _Chooser:
    def __init__(self, search: Search, found: Candidates) -> None:
        self._search, self._found = search, found
        self._excerpter = Excerpter(search, found)
        self._records = RecordLines(search, found)
        self._excerpts: dict[UUID, Excerpt] = {}
        self._reasons = {each: _NOT_NEEDED for each in found.hits if each not in found.needed}

    def choose(self) -> Choice:
        search, found, semantic = self._search, self._found, self._search.settings.semantic
        facts = self._within_limit(found.facts, [f.fact_id for f in found.facts], search.fact_limit)
        self._excerpts.update((each.id, each) for each in self._excerpter.of_passages())
        passages = self._within_limit(
            list(self._excerpts.values()), list(self._excerpts), search.passage_limit
        )
        cited = [Exchange(passage) for passage in passages if not passage.withheld]
        later, exchanges, summaries = {}, [], []
        if semantic.excerpts_in_context:
            exchanges = list(self._exchanges(self._sources()))
            later = self._later_words()
            summaries = [Exchange(each) for each in self._excerpter.of_summaries()]
        else:
            self._reasons |= {each.id: "excerptsInContext is off" for each in _texts(found)}
        period, is_overview = search.focus.period, search.need is Need.TOPICS
        days = {each.id: each.said_at.date() for each in self._excerpts.values()}
        leading = {
            key for key, day in days.items() if period and period.first <= day <= period.last
        }
        if is_overview or search.focus.thread_id:
            leading.update(each.matched.id for each in summaries)
        block = Block(
            pack_profile(
                found.profile,
                search.request.max_tokens,
                search.meter.masked,
                masks_fields=search.dataset.masks_secrets,
            ),
            search.meter.masked,
            found.entity_types,
            leading=leading,
            is_overview=is_overview,
            has_triples=not semantic.excerpts_in_context,
        )
        ids = [each.id for each in found.records]
        records = self._within_limit(found.records, ids, search.record_limit)
        Packer(block, self._records.after(later), search.request).pack(
            facts,
            self._records.among([*summaries, *_in_one_order(exchanges, cited, found)], records),
            sure=0 if block.is_overview else search.request.limit or semantic.facts_in_context,
        )
        excerpts = [*self._excerpts.values(), *(each.matched for each in summaries)]
        return Choice(block, list(self._outcomes(block)), facts, excerpts)

    def _within_limit(self, items: Sequence[_T], ids: Sequence[UUID], limit: int) -> list[_T]:
        self._reasons |= dict.fromkeys(ids[limit:], _BELOW_LIMIT)
        pairs = zip(items, ids, strict=True)
        return [item for item, item_id in pairs if item_id not in self._reasons]

    def _sources(self) -> list[FoundMessage | Note]:
        """A note was saved on purpose, so one that matches well comes before what was only said."""
        search, found = self._search, self._found
        messages, notes = found.messages, found.notes.notes
        messages = self._within_limit(messages, [m.id for m in messages], search.excerpt_limit)
        notes = self._within_limit(notes, [note.id for note in notes], search.note_limit)
        if search.need is Need.TOPICS:
            self._reasons |= {message.id: REPEATS for message in messages}
            messages = one_for_each_topic(messages)
            for message in messages:
                del self._reasons[message.id]
        firm = [note for note in notes if note.id not in found.notes.loose]
        loose = [note for note in notes if note.id in found.notes.loose]
        first = search.request.message_limit
        return [*firm, *messages[:first], *loose, *messages[first:]]

    def _exchanges(self, sources: Sequence[FoundMessage | Note]) -> Iterator[Exchange]:
        search, found = self._search, self._found
        loaded: dict[UUID | None, FoundMessage] = {
            each.id: each for each in (*found.messages, *found.neighbours)
        }
        asks = Asks.of(search.query.text)
        is_summary = search.need is Need.TOPICS and not asks_for_order(search.request.query or "")
        room, place = _CHARS_PER_TOKEN * (search.request.max_tokens or math.inf), 0
        for source in sources:
            if room < 0:
                return
            question = reply = None
            if isinstance(source, FoundMessage):
                before, after = found.around.get(source.id, (None, None))
                question = _if_exchange(loaded.get(before), source)[0]
                reply = _if_exchange(source, loaded.get(after))[1]
            cut = self._cut(source, place)
            matched = self._excerpt(source, cut, question)
            if matched.withheld:
                continue
            companions = []
            if question and search.need is not Need.TOPICS:
                companions.append(self._excerpt(question, Cut.COMPANION))
            if (
                reply
                and cut is not Cut.GIST
                and (reply.role == "user" or self._is_worth(reply, source, place))
            ):
                is_wanted = asks.of_the_assistant or reply.id in found.needed
                shown = Cut.WHOLE if is_wanted else Cut.COMPANION
                companions.append(self._excerpt(reply, shown, source))
            elif reply and is_summary and place < _ANSWERED_IN_A_SUMMARY:
                companions.append(self._excerpt(reply, Cut.COMPANION))
            place += 1
            room -= sum(len(each.text) for each in (matched, *companions))
            yield Exchange(matched, [each for each in companions if not each.withheld])

    def _cut(self, source: FoundMessage | Note, place: int) -> Cut:
        """The further down, the shorter, so that more lines fit."""
        need = self._search.need
        if need is Need.TOPICS:
            return Cut.GIST
        is_laid_out = "```" in source.content
        if place < _WHOLE or is_laid_out or source.id in self._found.later.rows:
            return Cut.WHOLE
        return Cut.GIST if need is Need.ITEMS else Cut.BRIEF

    def _is_worth(self, reply: FoundMessage, asked: FoundMessage | Note, place: int) -> bool:
        """What an assistant replied to the user's news seldom adds to it."""
        query = self._search.query.text
        if Asks.of(query).of_the_assistant:
            return place < _ANSWERED_IF_ASKED
        is_close = self._found.hits[asked.id].signals.get("closeness", 0) >= _ASKED_AGAIN
        is_news = isinstance(asked, FoundMessage) and asked.themes
        if is_news and (not _asks(asked.content) or asks_what_the_user_did(query)):
            return False
        return place < _ANSWERED and (is_close or reply.id in self._found.needed)

    def _excerpt(
        self, source: FoundMessage | Note, cut: Cut, after: FoundMessage | Note | None = None
    ) -> Excerpt:
        if source.id not in self._excerpts:
            is_answer = after is not None and _asks(after.content)
            self._excerpts[source.id] = self._excerpter.of(source, cut, is_answer=is_answer)
        return self._excerpts[source.id]

    def _later_words(self) -> dict[UUID, list[Excerpt]]:
        later, rows = self._found.later, self._found.later.rows
        offered = {*rows, *(fact.fact_id for fact in self._found.facts)}
        shown = Cut.GIST if self._search.need is Need.TOPICS else Cut.WHOLE
        found = {
            earlier: [self._excerpt(rows[each], shown) for each in ids]
            for earlier, ids in later.of.items()
            if earlier in self._excerpts or earlier in offered
        }
        return {earlier: [e for e in own if not e.withheld] for earlier, own in found.items()}

    def _outcomes(self, block: Block) -> Iterator[Outcome]:
        found, explains = self._found, "explain" in self._search.request.include
        shown = {fact.fact_id for fact in block.facts} | {each.id for each in block.excerpts}
        shown |= block.profile.ids
        stated = {
            i for fact in (*block.facts, *block.profile.facts) for i in fact.source_message_ids
        }

        def outcome(kind: str, item_id: UUID, text: str, withheld: str | None = None) -> Outcome:
            reason = self._reasons.get(item_id) or withheld
            reason = reason or (REPEATS if item_id in stated else _OVER_BUDGET)
            return Outcome(kind, item_id, text, None if item_id in shown else reason)

        for fact in found.facts:
            yield outcome("fact", fact.fact_id, fact.statement)
        for kind, rows in ((NOTES.kind, found.notes.notes), (MESSAGES.kind, found.messages)):
            for row in rows:
                each = self._excerpt(row, Cut.WHOLE) if explains else self._excerpts.get(row.id)
                text = f"{each.speaker}: {each.text}" if each else ""
                yield outcome(kind, row.id, text, each and each.withheld)
        for each in (self._excerpts[passage.id] for passage in found.passages):
            yield outcome(PASSAGES.kind, each.id, f"{each.speaker}: {each.text}", each.withheld)
        for each in map(self._records.of, found.records):
            yield outcome(RECORDS.kind, each.id, f"{each.speaker}: {each.text}")


def _in_one_order(
    exchanges: list[Exchange], passages: list[Exchange], found: Candidates
) -> list[Exchange]:
    """By how well they match, but a large handbook does not crowd out the user's own best line,
    nor a long history the handbook's."""
    if not passages and not found.origins:
        return exchanges
    own = [each for each in exchanges if each.matched.origin is None]
    scored = interleaved([exchanges, passages], lambda each: found.hits[each.matched.id])
    order = [each for each, _ in scored]
    first = {each.matched.id for each in (*own[:1], *passages[:1], *order[:1])}
    return sorted(order, key=lambda each: each.matched.id not in first)


def _asks(text: str) -> bool:
    return "?" in text[-200:]


def _if_exchange(
    first: FoundMessage | None, second: FoundMessage | None
) -> tuple[FoundMessage, FoundMessage] | tuple[None, None]:
    """The two turns, if the second answers the first."""
    if not first or not second or (first.role, first.name) == (second.role, second.name):
        return None, None
    is_short_answer = _asks(first.content) and len(second.content) < _SHORT_ANSWER_CHARS
    is_short_answer &= second.name is not None or "?" not in second.content
    is_reply = (first.role, second.role) == ("user", "assistant")
    return (
        (first, second) if is_reply or (is_short_answer and second.role == "user") else (None, None)
    )
