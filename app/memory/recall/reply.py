"""Recall's last step: the block as text, and the extras that were asked for."""

from sqlalchemy import func, select

from app.database.models.enums import Withdrawal
from app.memory.episodes.search import rank_episodes
from app.memory.episodes.service import of_status
from app.memory.facts.deletions import without_deleted
from app.memory.recall import schemas
from app.memory.recall.context.choosing import Choice, Outcome
from app.memory.recall.context.profile_block import ProfileBlock
from app.memory.recall.query.filters import episode_filter
from app.memory.recall.query.understanding import Search
from app.memory.recall.retrieval.candidates import Candidates
from app.memory.recall.retrieval.loading import FoundMessage, with_metadata
from app.memory.recall.schemas import Recall, RecallRequest
from app.text.private import without_private
from app.text.tokens import count_tokens

_NEAREST_EPISODES = 10


def empty_reply(request: RecallRequest) -> Recall:
    """Each extra that was asked for, with nothing in it."""
    reply = Recall()
    if "documents" in request.include:
        reply.documents = []
    if "records" in request.include:
        reply.records = []
    if "profile" in request.include:
        reply.profile = schemas.Profile()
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


async def write_reply(search: Search, found: Candidates, choice: Choice) -> Recall:
    request, block = search.request, choice.block
    reply = empty_reply(request)
    reply.stable_context, reply.turn_context = block.profile.text(), block.turn_text()
    reply.context = "\n\n".join(filter(None, (reply.stable_context, reply.turn_context)))
    reply.fact_count = len(block.facts)
    reply.token_count = count_tokens(reply.context)
    if reply.profile is not None:
        reply.profile = await _with_metadata(search, block.profile)
    if reply.facts is not None:
        unscored = {"relevance_score": None} if request.as_of else {}
        reply.facts = [fact.model_copy(update=unscored) for fact in block.facts]
        reply.groups = block.groups()
    if reply.messages is not None:
        reply.messages = [
            _recalled(message, found) for message in found.messages[: request.message_limit]
        ]
    if reply.notes is not None:
        reply.notes = found.notes.scored()[: request.note_limit]
        for note in reply.notes:
            note.dataset = found.origins.get(note.note_id)
    if reply.documents is not None:
        reply.documents = [
            schemas.RecalledPassage(
                passage_id=each.id,
                dataset=found.origins.get(each.id, request.dataset),
                name=each.name,
                headings=each.row.headings,
                page=each.row.page,
                content=each.row.content,
                metadata=each.metadata,
                relevance_score=found.hits[each.id].score,
            )
            for each in found.passages[: request.passage_limit]
        ]
    if reply.records is not None:
        reply.records = [
            schemas.RecalledRecord.of(
                each, relevance_score=found.hits[each.id].score, dataset=found.origins.get(each.id)
            )
            for each in found.records[: request.record_limit]
        ]
    if reply.episodes is not None:
        reply.episodes = await _episodes(search)
    if "synthesis" in request.include and (statements := block.statements()):
        with search.trace.stage("synthesis"):
            analyst = search.meter.analyst
            reply.synthesis = await analyst.synthesize(
                statements, query=search.meter.masked(request.query or "")
            )
    if reply.explain is not None:
        reply.explain = schemas.Explanation(
            candidates=[_explained(each, found) for each in choice.outcomes],
            milliseconds=search.trace.milliseconds,
        )
    reply.warnings = block.profile.warnings()
    reply.degraded = list(dict.fromkeys(search.trace.degraded))
    return reply


async def _with_metadata(search: Search, block: ProfileBlock) -> schemas.Profile:
    facts = {fact.fact_id: fact for fact in await with_metadata(search, block.facts)}
    sections = {
        name: [facts[fact.fact_id] for fact in getattr(block.shown, name)]
        for name in ("identity", "constraints", "requests")
    }
    return block.shown.model_copy(update=sections)


def _explained(outcome: Outcome, found: Candidates) -> schemas.Explained:
    hit = found.hits[outcome.id]
    return schemas.Explained(
        **outcome._asdict(), dataset=found.origins.get(hit.id), score=hit.score, signals=hit.signals
    )


def _recalled(message: FoundMessage, found: Candidates) -> schemas.RecalledMessage:
    """Without what was deleted or is off the record."""
    own = [claim for claim in found.claims if claim.source_id == message.id]
    content = without_private(message.content)
    for claim in (each for each in own if each.withdrawn == Withdrawal.DELETED):
        content = content.replace(claim.source_quote or "\0", "…")
    deletions = [d for d in found.deletions[message.dataset_id] if d.spares != message.id]
    return schemas.RecalledMessage(
        message_id=message.id,
        thread_id=message.thread_id,
        sequence_number=message.sequence_number,
        role=message.role,
        name=message.name,
        content=without_deleted(content, message.received_at, deletions),
        created_at=message.created_at,
        relevance_score=found.hits[message.id].score,
        metadata=found.metadata.get(message.id),
        dataset=found.origins.get(message.id),
        withdrawn=max(filter(None, (claim.withdrawn for claim in own)), default=None),
    )


async def _episodes(search: Search) -> schemas.RecalledEpisodes:
    settings = search.settings.episodic
    allowed = episode_filter(search.dataset.id, search.request, search.threads)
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
    for episode in episodes:
        mask = search.meter.masked
        episode.summary = episode.summary and mask(episode.summary)
        episode.key_learnings = episode.key_learnings and list(map(mask, episode.key_learnings))
    return schemas.RecalledEpisodes(episode_count=total, episodes=episodes if total else None)
