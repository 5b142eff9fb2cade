"""Finds by time, and not by likeness, what a query about time asks for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from uuid import UUID

import numpy as np
from sqlalchemy import ColumnElement, Select, func, or_, select

from app.database.models import Episode, Fact, Message
from app.database.sessions import ReadSession
from app.database.where import icontains
from app.kit import clock
from app.memory.extraction.service import BY_A_MODEL
from app.memory.facts.queries import Viewpoint, as_facts, facts_from
from app.memory.recall.query.intent import Intent
from app.search.corpus import Corpus, Mask
from app.text.dates import Period, time_phrases
from app.text.predicates import PLANS
from app.text.splitting import sentences
from app.text.terms import terms

_DAY = 86400
_PLANS = 20
_TOPIC_TERMS = 3
_STEM_CHARS = 5
# So many of the latest messages are looked through for a day ahead, or for advice.
_LATEST = 60
_ADVICE = r"recommend|suggest|I['’]d |I would|\mtry\M|go (with|for)|consider|you (should|could)"


@dataclass(frozen=True)
class Focus:
    period: Period | None = None
    # The user's minutes from UTC.
    utc_offset: int = 0
    message_ids: Collection[UUID] = ()
    fact_ids: Collection[UUID] = ()
    # The conversations whose summaries open the excerpts.
    episodes: Sequence[Episode] = ()
    # The last conversation, if that is what is asked about.
    thread_id: UUID | None = None
    # The query has no subject of its own, so nothing outside the focus answers it.
    exclusive: bool = False

    def in_period(self, corpus: Corpus) -> Mask:
        if self.period is None:
            return np.zeros(len(corpus), np.bool_)
        days = (corpus.column("said") + self.utc_offset * 60) // _DAY + date(1970, 1, 1).toordinal()
        first, last = self.period.first.toordinal(), self.period.last.toordinal()
        within: Mask = (days >= first) & (days <= last)
        return within

    def messages(self, corpus: Corpus) -> Mask:
        threads = [self.thread_id] if self.thread_id else []
        return (
            self.in_period(corpus)
            | corpus.among(self.message_ids)
            | corpus.labelled("thread", threads)
        )


async def find_focus(
    session: ReadSession,
    dataset_id: UUID,
    intent: Intent,
    view: Viewpoint,
    *,
    utc_offset: int,
    episodes: ColumnElement[bool],
) -> Focus:
    """`episodes` is the condition on those that may count as the last conversation."""
    focus = Focus(intent.period, utc_offset, exclusive=not intent.has_topic)
    latest = (
        select(Message.id, func.left(Message.content, 1000), Message.created_at, Message.utc_offset)
        .where(
            Message.dataset_id == dataset_id, ~Message.is_summary, Message.created_at <= view.moment
        )
        .order_by(Message.created_at.desc())
    )
    if intent.upcoming:
        has_begun = Fact.valid_until.is_(None) & (Fact.planned_for < f"{view.moment:%Y-%m}")
        plans = facts_from(dataset_id, view).where(
            Fact.predicate.startswith(PLANS), has_begun.is_not(True)
        )
        facts = as_facts(
            (
                await session.execute(
                    plans.order_by(Fact.valid_until, Fact.valid_at.desc()).limit(_PLANS)
                )
            ).all()
        )
        today = clock.at_offset(view.moment, utc_offset).date()
        dated = await session.execute(latest.where(Message.self_disclosure >= 2).limit(_LATEST))
        ahead = [
            message_id
            for message_id, text, said_at, offset in dated
            if any(
                p.lead != "for"
                and p.period.last >= today
                and p.period.first > clock.at_offset(said_at, offset).date()
                for p in time_phrases(text, clock.at_offset(said_at, offset).date(), "future")
            )
        ]
        sources = [
            source for fact in facts if fact.valid_until for source in fact.source_message_ids
        ]
        return replace(
            focus, fact_ids=[fact.fact_id for fact in facts], message_ids={*sources, *ahead}
        )
    if intent.period:
        return focus
    if intent.advice and not intent.has_topic:
        replies = latest.where(Message.role == "assistant").with_only_columns(Message.id).limit(3)
        advising = (
            await session.scalars(replies.where(Message.content.regexp_match(_ADVICE, "i")))
        ).all()
        return replace(focus, message_ids=advising or (await session.scalars(replies)).all())
    if intent.last_time and not intent.has_topic:
        if last := await session.scalar(_summarised(dataset_id, episodes).limit(1)):
            return replace(focus, episodes=[last], thread_id=last.thread_id)
        return focus
    return Focus()


async def find_topics(
    session: ReadSession, dataset_id: UUID, intent: Intent, episodes: ColumnElement[bool]
) -> Focus:
    """For an overview. With no subject, it is of the turns that opened the latest episodes. A
    summary that was only pieced together from sentences says no more than those turns do."""
    written = _summarised(dataset_id, episodes).where(Episode.extractor == BY_A_MODEL)
    summaries = (await session.scalars(written.limit(_LATEST))).all()
    if intent.has_topic:
        return Focus(episodes=summaries)
    opening = (
        select(Message.id)
        .where(Message.dataset_id == dataset_id, Message.thread_id == Episode.thread_id)
        .where(Message.sequence_number >= Episode.start_sequence, Message.role == "user")
        # "Hi" opens no topic.
        .where(func.cardinality(Message.terms) >= _TOPIC_TERMS)
        .order_by(Message.sequence_number)
        .limit(1)
    )
    latest = select(opening.scalar_subquery()).where(Episode.dataset_id == dataset_id, episodes)
    ids = await session.scalars(latest.order_by(Episode.ended_at.desc()).limit(_LATEST))
    if not (message_ids := [each for each in ids if each]):
        return Focus()
    return Focus(message_ids=message_ids, episodes=summaries, exclusive=True)


async def find_summaries(
    session: ReadSession, dataset_id: UUID, topic: str, episodes: ColumnElement[bool]
) -> Focus:
    """A model's summary may say "the trip is cancelled" where the turns say only "call it off".
    This finds the latest that has most of the question's words in one sentence."""
    if not (wanted := set(terms(topic, query=True))):
        return Focus()
    has_a_word = or_(
        *(icontains(func.coalesce(Episode.summary, ""), term[:_STEM_CHARS]) for term in wanted)
    )
    written = _summarised(dataset_id, episodes).where(Episode.extractor == BY_A_MODEL, has_a_word)
    for episode in await session.scalars(written.limit(_LATEST)):
        shared = (wanted.intersection(terms(each)) for each in sentences(episode.summary or ""))
        if max(map(len, shared), default=0) * 2 > len(wanted):
            return Focus(episodes=[episode])
    return Focus()


def _summarised(dataset_id: UUID, episodes: ColumnElement[bool]) -> Select[Episode]:
    """The latest summary of each thread, newest first."""
    current = Episode.summary.is_not(None) & Episode.archived_by.is_(None)
    told = select(Episode).where(Episode.dataset_id == dataset_id, current, episodes)
    return told.order_by(Episode.ended_at.desc())
