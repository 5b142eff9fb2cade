"""Recall: search, choose what fits, and add the extras that were asked for."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import func, select

from app.memory.episodes.search import rank_episodes
from app.memory.episodes.service import of_status
from app.memory.facts.queries import Viewpoint
from app.memory.indexing.texts import fact_text
from app.memory.notes.search import BELOW_THRESHOLD, FoundNotes, mark_recalled
from app.memory.recall import schemas
from app.memory.recall.block import Block, pack
from app.memory.recall.excerpts import Excerpt, load_claims, make_excerpts
from app.memory.recall.filters import episode_filter
from app.memory.recall.retrieval import RUNNERS_UP, Retrieval
from app.memory.recall.schemas import Explained, Recall, RecallRequest
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import find_dataset
from app.tenancy.projects.settings import EpisodicSettings, ProjectSettings, effective_settings
from app.text.tokens import count_tokens

# Facts said in this many of the best messages get a lift.
_SOURCE_MESSAGES = 3
_NEAREST_EPISODES = 10
# More text than this is excerpted on a thread, so that other requests need not wait for it.
_INLINE_CHARS = 50_000
_OVER_BUDGET = "it did not fit in maxTokens"
_BELOW_LIMIT = "it ranked below the limit"


async def recall(runtime: Runtime, caller: Caller, request: RecallRequest) -> Recall:
    async with runtime.db.read() as session:
        dataset = await find_dataset(session, caller, request.dataset)
    meter = runtime.meter(caller, dataset.id if dataset else None, "recall")
    with meter.span() as counts:
        if dataset is None:
            return _empty(request)
        settings = effective_settings(runtime, dataset.project_settings)
        reply = await _answer(
            Retrieval(runtime, meter, dataset, request, settings.semantic), settings
        )
        counts.update(facts=reply.fact_count, tokens=reply.token_count)
        return reply


def _empty(request: RecallRequest) -> Recall:
    """Each extra that was asked for, with nothing in it."""
    reply = Recall()
    if "raw" in request.include:
        reply.facts, reply.groups = [], []
    if "messages" in request.include:
        reply.messages = []
    if "notes" in request.include:
        reply.notes = []
    if "episodes" in request.include:
        reply.episodes = schemas.RecalledEpisodes(episode_count=0, episodes=None)
    if "explain" in request.include:
        reply.explain = schemas.Explanation(candidates=[], milliseconds={})
    return reply


async def _answer(search: Retrieval, settings: ProjectSettings) -> Recall:
    request = search.request
    spare = RUNNERS_UP if "explain" in request.include else 0
    limit = request.limit or settings.semantic.facts_in_context
    await search.start()
    text = search.query.text
    with search.stage("messages"):
        wanted = text or "messages" in request.include
        messages = await search.messages(request.message_limit + spare) if wanted else []
        messages, runners_up = messages[: request.message_limit], messages[request.message_limit :]
        notes = await search.notes(settings.notes)
        # A note was saved on purpose, so one that matches well comes before what was merely said.
        firm = [note for note in notes.notes if note.id not in notes.loose]
        loose = [note for note in notes.notes if note.id in notes.loose]
        sources = [*firm, *messages, *loose, *runners_up] if text else []
        claims: Sequence[Any] = []
        if sources:
            async with search.runtime.db.read() as session:
                claims = await load_claims(session, search.dataset.id, [row.id for row in sources])
    with search.stage("facts"):
        best = {message.id for message in messages[:_SOURCE_MESSAGES]}
        sourced = [claim.fact_id for claim in claims if claim.source_id in best]
        facts = await search.facts(limit + spare, sourced) if settings.semantic.enabled else []
        entity_types = await search.entity_types(facts[:limit])
    with search.stage("context"):
        moment = Viewpoint(request.as_of, request.valid_at).moment
        excerpting = partial(make_excerpts, sources, claims, text, moment)
        long = sum(len(source.content) for source in sources) > _INLINE_CHARS
        excerpts = await asyncio.to_thread(excerpting) if long else excerpting()
        held_back = {excerpt.id: excerpt.withheld for excerpt in excerpts if excerpt.withheld}
        if not settings.semantic.excerpts_in_context:
            held_back = {excerpt.id: "excerptsInContext is off" for excerpt in excerpts}
        held_back |= {row.id: _BELOW_LIMIT for row in runners_up}
        held_back |= {fact.fact_id: _BELOW_LIMIT for fact in facts[limit:]}
        offered = [excerpt for excerpt in excerpts if excerpt.id not in held_back]
        block = pack(facts[:limit], offered, entity_types, request.max_tokens)

    reply = _empty(request)
    reply.context, reply.fact_count = block.text(), len(block.facts)
    reply.token_count = count_tokens(reply.context)
    await _add_extras(reply, search, block, messages, notes, settings.episodic)
    candidates = _candidates(search, block, facts, excerpts, held_back)
    if reply.explain is not None:
        reply.explain = schemas.Explanation(candidates=candidates, milliseconds=search.milliseconds)
    reply.degraded = search.degraded
    await mark_recalled(search.runtime, notes.notes)
    _log(search, settings, candidates, notes, reply.token_count)
    return reply


async def _add_extras(
    reply: Recall,
    search: Retrieval,
    block: Block,
    messages: list[Any],
    notes: FoundNotes,
    episodic: EpisodicSettings,
) -> None:
    if reply.facts is not None:
        unscored = {"relevance_score": None} if search.request.as_of else {}
        reply.facts = [fact.model_copy(update=unscored) for fact in block.facts]
        reply.groups = block.groups()
    if reply.messages is not None:
        reply.messages = [
            schemas.RecalledMessage(
                **row._asdict(), message_id=row.id, relevance_score=search.hits[row.id].score
            )
            for row in messages
        ]
    if reply.notes is not None:
        reply.notes = notes.scored()
    if reply.episodes is not None:
        reply.episodes = await _episodes(search, episodic)
    if "synthesis" in search.request.include and (statements := block.statements()):
        with search.stage("synthesis"):
            analyst = search.meter.analyst
            reply.synthesis = await analyst.synthesize(statements, query=search.query.text)


async def _episodes(search: Retrieval, settings: EpisodicSettings) -> schemas.RecalledEpisodes:
    allowed = episode_filter(search.request, search.threads)
    async with search.runtime.db.read() as session:
        total = await session.scalar(
            select(func.count()).where(of_status(search.dataset, "completed"), allowed)
        )
        episodes = await rank_episodes(
            session,
            search.dataset,
            search.query,
            embedding_model=search.runtime.providers.embedding_model,
            weights=settings,
            candidates=max(_NEAREST_EPISODES, settings.context_episodes),
            limit=settings.context_episodes,
            where=[allowed],
        )
    return schemas.RecalledEpisodes(episode_count=total, episodes=episodes if total else None)


def _candidates(
    search: Retrieval,
    block: Block,
    facts: list[schemas.RecalledFact],
    excerpts: list[Excerpt],
    held_back: dict[Any, str],
) -> list[Explained]:
    shown = {fact.fact_id for fact in block.facts} | {excerpt.id for excerpt in block.excerpts}
    items = [("fact", fact.fact_id, fact_text(fact)) for fact in facts]
    items += [
        (excerpt.kind, excerpt.id, f"{excerpt.speaker}: {excerpt.text}") for excerpt in excerpts
    ]
    return [
        Explained(
            **vars(search.hits[item_id]),
            kind=kind,
            text=text,
            left_out=None if item_id in shown else held_back.get(item_id, _OVER_BUDGET),
        )
        for kind, item_id, text in items
    ]


def _log(
    search: Retrieval,
    settings: ProjectSettings,
    candidates: list[Explained],
    notes: FoundNotes,
    token_count: int,
) -> None:
    # An app's query is usually its user's latest message, which is not ours to copy unasked.
    keep = settings.retention.keep_queries or search.meter.caller.channel == "dashboard"
    keep |= "notes" in search.request.include
    search.runtime.recalls.add(
        search.searcher,
        search.query.text if keep else None,
        scope_ids=[ref.scope_id or ref.scope for ref in search.request.scopes or []],
        injected=[(c.kind, search.hits[c.id]) for c in candidates if c.left_out is None],
        left_out=[
            *((c.kind, search.hits[c.id], c.left_out) for c in candidates if c.left_out),
            *(("note", hit, BELOW_THRESHOLD) for hit in notes.below),
        ],
        token_count=token_count,
    )
