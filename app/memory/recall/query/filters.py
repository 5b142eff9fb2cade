"""Turns a request's filters and times into the rows of a corpus that may be returned."""

import operator
from datetime import datetime
from functools import reduce
from uuid import UUID

from sqlalchemy import ColumnElement, and_, func, select, true

from app.database.engine import Database
from app.database.models import Claim, Episode, Fact, Message, Note, Thread
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.database.where import matching
from app.memory.facts.queries import Viewpoint, facts_from
from app.memory.recall.schemas import RecallRequest
from app.memory.sources.metadata import episode_matches, matching_claims, matching_messages
from app.memory.sources.notes import SHOWN_METADATA, unexpired
from app.search.corpus import Corpus, Mask
from app.search.filters import Filter, only_selected, selected_ids


async def chosen_threads(
    session: ReadSession, dataset_id: UUID, request: RecallRequest
) -> set[UUID] | None:
    """None if the request does not narrow the threads."""
    named = None if request.thread_ids is None else set(request.thread_ids)
    if request.tags is None:
        return named
    tagged = select(Thread.id).where(
        Thread.dataset_id == dataset_id, Thread.tags.overlap(request.tags)
    )
    threads = set(await session.scalars(tagged))
    return threads if named is None else threads & named


def _said_by(request: RecallRequest) -> datetime | None:
    return min(filter(None, (request.until, request.valid_at, request.as_of)), default=None)


async def message_filter(
    database: Database, dataset_id: UUID, request: RecallRequest, threads: set[UUID] | None
) -> Filter:
    parts = [time_filter(request)]
    if threads is not None:
        parts.append(lambda corpus: corpus.labelled("thread", threads))
    if request.where:
        parts.append(await only_selected(database, matching_messages(dataset_id, request.where)))
    return lambda corpus: reduce(operator.and_, (part(corpus) for part in parts))


def time_filter(request: RecallRequest) -> Filter:
    def allowed(corpus: Corpus) -> Mask:
        mask = corpus.alive
        if request.since:
            mask &= corpus.column("said") >= request.since.timestamp()
        if latest := _said_by(request):
            mask &= corpus.column("said") <= latest.timestamp()
        if request.as_of:
            mask &= corpus.column("received") <= request.as_of.timestamp()
        return mask

    return allowed


def note_filter(request: RecallRequest) -> ColumnElement[bool]:
    """In SQL, for the pinned ones, which are part of the profile."""
    conditions = [unexpired(), matching(request.where, SHOWN_METADATA, lenient=True)]
    if request.since:
        conditions.append(Note.created_at >= request.since)
    if latest := _said_by(request):
        conditions.append(Note.created_at <= latest)
    if request.as_of:
        conditions.append(func.greatest(Note.received_at, Note.updated_at) <= request.as_of)
    return and_(true(), *conditions)


def episode_filter(
    dataset_id: UUID, request: RecallRequest, threads: set[UUID] | None
) -> ColumnElement[bool]:
    """A summary tells of all that came before it, so it is placed in time by its end."""
    conditions = [episode_matches(dataset_id, request.where)]
    if latest := _said_by(request):
        conditions.append(Episode.ended_at <= latest)
    if threads is not None:
        conditions.append(is_in(Episode.thread_id, threads))
    if request.since:
        conditions.append(Episode.ended_at >= request.since)
    if request.as_of:
        conditions.append(Episode.created_at <= request.as_of)
    return and_(true(), *conditions)


async def fact_filter(
    database: Database,
    dataset_id: UUID,
    request: RecallRequest,
    threads: set[UUID] | None,
    min_confidence: float,
    *,
    lenient: bool = False,
) -> Filter:
    """A fact passes a filter on threads, time or metadata if one of its claims does. If `lenient`,
    it also passes a comparison with a key that its source does not have."""
    view = Viewpoint(request.as_of, request.valid_at)
    told = []
    if threads is not None:
        told.append(is_in(Message.thread_id, threads))
    if request.since:
        told.append(Claim.said_at >= request.since)
    if request.until:
        told.append(Claim.said_at <= request.until)
    listed = None
    if told or request.where or request.as_of:
        statement = facts_from(dataset_id, view).with_only_columns(Fact.id)
        if told or request.where:
            claims = matching_claims(dataset_id, request.where, lenient=lenient)
            statement = statement.where(Fact.id.in_(claims.where(*told)))
        listed = await selected_ids(database, statement)

    def allowed(corpus: Corpus) -> Mask:
        confident: Mask = corpus.column("confidence") >= min_confidence
        if listed is not None:
            return confident & corpus.among_packed(listed)
        moment = view.moment.timestamp()
        holds = (corpus.column("valid_at") <= moment) & (corpus.column("valid_until") > moment)
        current: Mask = corpus.alive & holds & (corpus.column("retracted") == 0)
        return confident & current

    return allowed
