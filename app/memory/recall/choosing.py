"""Recall's third step: which candidates go into the block, and why the others do not."""

import asyncio
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from app.memory.recall.block import Block, pack
from app.memory.recall.excerpts import Excerpt, make_excerpts
from app.memory.recall.retrieval import Candidates
from app.memory.recall.schemas import Explained
from app.memory.recall.understanding import Search
from app.memory.sources.derived import fact_text

# More text than this is excerpted on a thread, so that other requests need not wait for it.
_INLINE_CHARS = 50_000
_OVER_BUDGET = "it did not fit in maxTokens"
_BELOW_LIMIT = "it ranked below the limit"


@dataclass(frozen=True)
class Choice:
    block: Block
    # Every candidate, with its score and any reason for leaving it out.
    explained: list[Explained]


async def choose(search: Search, found: Candidates) -> Choice:
    limit, facts = search.request.message_limit, found.facts
    messages, runners_up = found.messages[:limit], found.messages[limit:]
    # A note was saved on purpose, so one that matches well comes before what was merely said.
    firm = [note for note in found.notes.notes if note.id not in found.notes.loose]
    loose = [note for note in found.notes.notes if note.id in found.notes.loose]
    sources = [*firm, *messages, *loose, *runners_up] if search.query.text else []
    excerpting = partial(
        make_excerpts, sources, found.claims, search.query.text, search.view.moment
    )
    long = sum(len(source.content) for source in sources) > _INLINE_CHARS
    excerpts = await asyncio.to_thread(excerpting) if long else excerpting()

    held_back = {excerpt.id: excerpt.withheld for excerpt in excerpts if excerpt.withheld}
    if not search.settings.semantic.excerpts_in_context:
        held_back = {excerpt.id: "excerptsInContext is off" for excerpt in excerpts}
    held_back |= {message.id: _BELOW_LIMIT for message in runners_up}
    held_back |= {fact.fact_id: _BELOW_LIMIT for fact in facts[search.fact_limit :]}
    offered = [excerpt for excerpt in excerpts if excerpt.id not in held_back]
    block = pack(facts[: search.fact_limit], offered, found.entity_types, search.request.max_tokens)
    return Choice(block, _explained(found, excerpts, block, held_back))


def _explained(
    found: Candidates, excerpts: list[Excerpt], block: Block, held_back: dict[UUID, str]
) -> list[Explained]:
    shown = {fact.fact_id for fact in block.facts} | {excerpt.id for excerpt in block.excerpts}
    items = [("fact", fact.fact_id, fact_text(fact)) for fact in found.facts]
    items += [(each.kind, each.id, f"{each.speaker}: {each.text}") for each in excerpts]
    return [
        Explained(
            kind=kind,
            id=item_id,
            text=text,
            score=found.hits[item_id].score,
            signals=found.hits[item_id].signals,
            left_out=None if item_id in shown else held_back.get(item_id, _OVER_BUDGET),
        )
        for kind, item_id, text in items
    ]
