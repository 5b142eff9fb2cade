"""Chooses which candidates go into the block, and why the others do not."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from app.database.models import Note
from app.kit import clock
from app.kit.threads import in_thread
from app.memory.recall.context.block import Block, pack
from app.memory.recall.context.deletions import deletions_in, without_deleted
from app.memory.recall.context.excerpts import (
    COMPANION_CHARS,
    Excerpt,
    make_excerpts,
    passage_excerpts,
)
from app.memory.recall.query.understanding import Search
from app.memory.recall.retrieval.candidates import Candidates
from app.memory.recall.retrieval.loading import FoundMessage
from app.memory.recall.retrieval.merging import interleaved
from app.memory.sources.derived import fact_text
from app.memory.sources.messages import MESSAGES
from app.text.cleaning import one_line
from app.text.snippets import EXCERPT_CHARS

# More text than this is excerpted on a thread, so that other requests need not wait for it.
_INLINE_CHARS = 50_000
# A user's turn that is longer than this stands without the question before it.
_SHORT_ANSWER_CHARS = 200
_CHARS_PER_TOKEN = 4
_OVER_BUDGET = "it did not fit in maxTokens"
_BELOW_LIMIT = "it ranked below the limit"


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


async def choose(search: Search, found: Candidates) -> Choice:
    limit, facts = search.excerpt_limit, found.facts
    messages, runners_up = found.messages[:limit], found.messages[limit:]
    # A note was saved on purpose, so one that matches well comes before what was merely said.
    notes = found.notes.notes[: search.note_limit]
    firm = [note for note in notes if note.id not in found.notes.loose]
    loose = [note for note in notes if note.id in found.notes.loose]
    first = search.request.message_limit
    wanted: list[FoundMessage | Note] = []
    if search.query.text:
        wanted = [*firm, *messages[:first], *loose, *messages[first:]]
    companions = _companions(messages, [*found.messages, *found.neighbours])
    others = [
        message for own in companions.values() for message in own if message.id not in found.hits
    ]
    sources: list[FoundMessage | Note] = (
        [*wanted, *runners_up, *dict.fromkeys(others)] if wanted else []
    )

    # Cutting a long text takes a while, so one with no hope of a place is cut only for `explain`.
    hopeless = _far_past_the_budget(wanted, companions, search.request.max_tokens)
    last = [each for each in sources if each.id in hopeless and "explain" in search.request.include]
    sources = [each for each in sources if each.id not in hopeless] + last

    def excerpting() -> tuple[list[Excerpt], list[Excerpt]]:
        return make_excerpts(search, sources, found), passage_excerpts(search, found)

    size = sum(len(row.content) for row in sources)
    size += sum(len(each.row.content) for each in found.passages)
    excerpts, passages = await in_thread(excerpting) if size > _INLINE_CHARS else excerpting()

    held_back = {excerpt.id: excerpt.withheld for excerpt in excerpts if excerpt.withheld}
    if not search.settings.semantic.excerpts_in_context:
        held_back = {excerpt.id: "excerptsInContext is off" for excerpt in excerpts}
    held_back |= {passage.id: passage.withheld for passage in passages if passage.withheld}
    held_back |= dict.fromkeys(hopeless, _OVER_BUDGET)
    held_back |= {each.id: _BELOW_LIMIT for each in runners_up}
    held_back |= {each.id: _BELOW_LIMIT for each in passages[search.passage_limit :]}
    held_back |= {fact.fact_id: _BELOW_LIMIT for fact in facts[search.fact_limit :]}
    offered = {excerpt.id: excerpt for excerpt in excerpts if excerpt.id not in held_back}
    exchanges = [
        [
            offered[each.id]
            for each in (source, *companions.get(source.id, ()))
            if each.id in offered
        ]
        for source in wanted
        if source.id in offered
    ]
    cited = [[passage] for passage in passages if passage.id not in held_back]
    period = search.focus.period
    timely = {e.id for e in excerpts if period and period.first <= e.said_at.date() <= period.last}
    block = Block(entity_types=found.entity_types, timely=timely, mask=search.meter.masked)
    pack(
        block,
        found.profile,
        facts[: search.fact_limit],
        [*_last_summary(search, found), *_in_one_order(exchanges, cited, found)],
        search.request.max_tokens,
        sure=search.request.limit or search.settings.semantic.facts_in_context,
    )
    ranked = [each for each in (*excerpts, *passages) if each.id in found.hits]
    outcomes = _outcomes(found, ranked, block, held_back)
    uncut = hopeless.intersection(found.hits).difference(each.id for each in last)
    outcomes += [
        Outcome(MESSAGES.kind, each.id, "", _OVER_BUDGET) for each in messages if each.id in uncut
    ]
    return Choice(block, outcomes)


def _far_past_the_budget(
    wanted: Sequence[FoundMessage | Note],
    companions: Mapping[UUID, Sequence[FoundMessage]],
    max_tokens: int | None,
) -> set[UUID]:
    """The long messages that come after enough text to fill the block twice."""
    room = 2 * _CHARS_PER_TOKEN * (max_tokens or math.inf)
    is_late: dict[UUID, bool] = {}
    for source in wanted:
        late = room < 0
        for each in (source, *companions.get(source.id, ())):
            if each.id not in is_late:
                is_long = isinstance(each, FoundMessage) and len(each.content) > EXCERPT_CHARS
                is_late[each.id] = late and is_long
                room -= min(len(each.content), EXCERPT_CHARS if each is source else COMPANION_CHARS)
    return {message_id for message_id, late in is_late.items() if late}


def _in_one_order(
    exchanges: list[list[Excerpt]], passages: list[list[Excerpt]], found: Candidates
) -> list[list[Excerpt]]:
    """By how well they match, but a large handbook does not crowd out the user's own best line,
    nor a long history the handbook's."""
    if not passages and not found.origins:
        return exchanges
    own = [each for each in exchanges if each[0].origin is None]
    order = interleaved([exchanges, passages], lambda each: found.hits[each[0].id])
    first = {each[0].id for each in (*own[:1], *passages[:1], *(each for each, _ in order[:1]))}
    return sorted((each for each, _ in order), key=lambda each: each[0].id not in first)


def _companions(
    messages: Sequence[FoundMessage], loaded: Sequence[FoundMessage]
) -> dict[UUID, list[FoundMessage]]:
    """For each message, the question that it answers and the answer that it got."""
    at = {each.place: each for each in loaded}

    def is_exchange(first: FoundMessage | None, second: FoundMessage | None) -> bool:
        if not first or not second or (first.role, first.name) == (second.role, second.name):
            return False
        asks = "?" in first.content[-200:] and len(second.content) < _SHORT_ANSWER_CHARS
        return (first.role, second.role) == ("user", "assistant") or (
            asks and second.role == "user"
        )

    found = {}
    for message in messages:
        before, after = (
            at.get((message.thread_id, message.sequence_number + step)) for step in (-1, 1)
        )
        pairs = ((before, is_exchange(before, message)), (after, is_exchange(message, after)))
        found[message.id] = [other for other, belongs in pairs if other and belongs]
    return found


def _last_summary(search: Search, found: Candidates) -> list[list[Excerpt]]:
    episode = search.focus.episode
    if episode is None or not search.settings.semantic.excerpts_in_context:
        return []
    text = without_deleted(
        search.meter.masked(episode.summary or ""),
        episode.created_at,
        deletions_in(found.claims, search.dataset.id),
    )
    speaker = "summary of the last conversation"
    ended_at = clock.at_offset(episode.ended_at, search.focus.utc_offset)
    return (
        [[Excerpt("episode", episode.id, ended_at, speaker, one_line(text), None, None)]]
        if text
        else []
    )


def _outcomes(
    found: Candidates, excerpts: list[Excerpt], block: Block, held_back: dict[UUID, str]
) -> list[Outcome]:
    shown = {fact.fact_id for fact in block.facts} | {excerpt.id for excerpt in block.excerpts}
    shown |= block.profile_ids
    items = [("fact", fact.fact_id, fact_text(fact)) for fact in found.facts]
    items += [(each.kind, each.id, f"{each.speaker}: {each.text}") for each in excerpts]
    return [
        Outcome(
            kind, item_id, text, None if item_id in shown else held_back.get(item_id, _OVER_BUDGET)
        )
        for kind, item_id, text in items
    ]
