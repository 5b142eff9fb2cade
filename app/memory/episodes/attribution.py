"""Works out, once, whether the local extractor or a language model read an episode or a note.

Version 0.1.0 did not record it. In doubt it was a model, whose facts are then left as they are.
"""

import re
from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, exists, func, select

from app.database.models import Claim, Episode, Note, UsageLog
from app.database.sessions import ReadSession
from app.jobs.run import Run
from app.memory.extraction.service import BY_A_MODEL
from app.text.predicates import SAID

# A model's call is logged no longer than this before the claims that came of it.
_CALL_TO_CLAIMS = timedelta(days=1)
_LOGGED_WITHIN = timedelta(minutes=1)
_OPENS_WITH_A_SPEAKER = "^[^:.]{1,100}: "


def has_local_summary(episode: Episode, speakers: Collection[str]) -> bool:
    """The local one is made of the turns' own sentences, each after its speaker."""
    openings = tuple(f"{speaker}: " for speaker in {*speakers, "user", "assistant"})
    texts = [episode.summary, *(episode.key_learnings or [])]
    return all(text.startswith(openings) for text in texts if text)


async def was_read_locally(
    session: ReadSession,
    run: Run,
    source: Episode | Note,
    own_claims: ColumnElement[bool],
    speakers: Collection[str],
) -> bool:
    if source.extractor:
        return source.extractor != BY_A_MODEL
    stored_at = await session.scalar(
        select(func.max(Claim.created_at)).where(Claim.dataset_id == run.dataset.id, own_claims)
    )
    if isinstance(source, Note):
        return await _had_no_model(session, run, stored_at or source.updated_at)
    is_local = has_local_summary(source, speakers)
    written_at, read_at = source.processing_completed_at, source.extracted_at
    # After an erasure a summary is written again, perhaps by another analyst than read the facts.
    is_rewritten = written_at and read_at and written_at > read_at
    if stored_at and (is_rewritten or (is_local and not source.key_learnings)):
        return await _had_no_model(session, run, stored_at)
    return is_local


async def _had_no_model(session: ReadSession, run: Run, moment: datetime) -> bool:
    """By the usage log. If that does not reach back so far, by the summary that is nearest in time,
    or else by a quote, which only the local extractor makes."""
    dataset = run.dataset
    calls, logged = (
        await session.execute(
            select(
                func.count().filter(UsageLog.kind == "llm", UsageLog.stage == "digest"),
                func.count(),
            )
            .where(UsageLog.project_id == dataset.project_id, UsageLog.dataset_id == dataset.id)
            .where(UsageLog.created_at.between(moment - _CALL_TO_CLAIMS, moment + _LOGGED_WITHIN))
        )
    ).one()
    if logged:
        return not calls
    nearest = await session.scalar(
        select(Episode.summary)
        .where(Episode.dataset_id == dataset.id, Episode.summary.is_not(None))
        .order_by(
            func.abs(func.extract("epoch", Episode.processing_completed_at - moment)),
            Episode.summary.regexp_match(_OPENS_WITH_A_SPEAKER),
        )
        .limit(1)
    )
    if nearest:
        return bool(re.match(_OPENS_WITH_A_SPEAKER, nearest))
    quoted = exists().where(
        Claim.dataset_id == dataset.id, Claim.predicate == SAID, Claim.object.startswith('"')
    )
    return bool(await session.scalar(select(quoted)))
