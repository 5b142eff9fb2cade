"""Takes secrets out of the facts and summaries that were made while they were not masked.

Such a fact has lost its label, as "user uses hunter2" has, so only its source shows what it is.
No model is called, and the sources stay as they are.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import ColumnElement, func, select, update

from app.database.models import Claim, Dataset, Episode, Message
from app.database.models.base import SourceRow
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.run import Run
from app.kit.threads import in_thread
from app.memory.facts.erasing import erase_claims
from app.memory.facts.redacting import redact
from app.memory.facts.writer import write_facts
from app.memory.indexing.service import queue_indexing
from app.memory.sources import CLAIM_SOURCES
from app.memory.sources.derived import EPISODES
from app.memory.sources.traces import erase_brief_answers
from app.runtime import Runtime
from app.tenancy.datasets.periodic import for_each_dataset
from app.tenancy.datasets.service import DatasetRef
from app.text.predicates import is_quote
from app.text.secrets import MASK, masked, secret_spans, with_masks
from app.text.terms import terms

_DATASETS_PER_TICK = 100
_ROWS_PER_PAGE = 200


@dataclass(frozen=True)
class _Secrets:
    """Those of one message or note."""

    source: SourceRow
    values: re.Pattern[str]
    # The words that it has only inside them.
    words: set[str]

    def without(self, text: str) -> str:
        return self.values.sub(MASK, masked(text))

    def show_in(self, text: str) -> bool:
        return not self.words.isdisjoint(terms(text))


async def queue_masking(runtime: Runtime) -> None:
    """For a few datasets at a time, so that a project of many keeps within its backlog. They are
    taken at random, so that those that are locked or unreachable cannot keep the others out."""
    waiting = select(Dataset.id).where(Dataset.needs_masking).order_by(func.random())
    async with runtime.db.read() as session:
        dataset_ids = (await session.scalars(waiting.limit(_DATASETS_PER_TICK))).all()
    await for_each_dataset(runtime.db, dataset_ids, _begin)


async def _begin(session: WriteSession, dataset: DatasetRef) -> None:
    own = update(Dataset).where(Dataset.id == dataset.id, Dataset.needs_masking)
    if await session.scalar(own.values(needs_masking=False).returning(Dataset.id)):
        await enqueue_masking(session, dataset)


async def enqueue_masking(session: WriteSession, dataset: DatasetRef) -> None:
    if dataset.masks_secrets:
        # A window that is being read may have been loaded unmasked.
        await queue.enqueue(session, dataset, JobKind.MASK, wait_for_lane=JobKind.SUMMARISE)


async def mask_derived(run: Run) -> None:
    for source in CLAIM_SOURCES if run.dataset.masks_secrets else ():
        table = source.model
        own = select(table).where(table.dataset_id == run.dataset.id).order_by(table.id)
        page = own.limit(_ROWS_PER_PAGE)
        while True:
            async with run.runtime.db.read() as session:
                sources = (await session.scalars(page)).all()
            if not sources:
                break
            for secrets in await in_thread(_secrets_in, sources):
                async with run.write() as session:
                    await _mask_claims(
                        session, run, secrets, source.claim_column == secrets.source.id
                    )
                    if isinstance(secrets.source, Message):
                        await _mask_summaries(session, run, secrets, secrets.source)
            page = own.where(table.id > sources[-1].id).limit(_ROWS_PER_PAGE)
    async with run.write(finish=True) as session:
        await erase_brief_answers(session, run.dataset.id)


def _secrets_in(sources: Sequence[SourceRow]) -> list[_Secrets]:
    found = []
    for source in sources:
        if spans := secret_spans(text := source.content):
            values = sorted({text[start:end] for start, end in spans}, key=len, reverse=True)
            pattern = re.compile(rf"(?i)(?<!\w)(?:{'|'.join(map(re.escape, values))})(?!\w)")
            words = set(terms(text)) - set(terms(pattern.sub(MASK, with_masks(text, spans))))
            found.append(_Secrets(source, pattern, words))
    return found


async def _mask_claims(
    session: WriteSession, run: Run, secrets: _Secrets, which: ColumnElement[bool]
) -> None:
    """A quote keeps its other words, which may be an allergy. Any other fact of a secret goes."""
    own = select(Claim).where(Claim.dataset_id == run.dataset.id, which)
    gone: list[UUID] = []
    async with write_facts(session, run.runtime, run.dataset) as writer:
        for claim in (await session.scalars(own.where(Claim.withdrawn.is_(None)))).all():
            value = secrets.without(claim.object) if is_quote(claim) else claim.object
            quote = claim.source_quote and secrets.without(claim.source_quote)
            if secrets.show_in(f"{claim.subject} {claim.predicate} {value}"):
                gone.append(claim.id)
            elif (value, quote) != (claim.object, claim.source_quote) or secrets.show_in(
                claim.statement or ""
            ):
                writer.touch([claim])
                claim.statement = None
                redact(claim, value)
                claim.source_quote = None if secrets.show_in(quote or "") else quote
    if gone:
        await erase_claims(session, run.runtime, run.dataset, is_in(Claim.id, gone))


async def _mask_summaries(
    session: WriteSession, run: Run, secrets: _Secrets, message: Message
) -> None:
    """Each summary of a thread carries on from the one before."""
    thread = {"dataset_id": run.dataset.id, "thread_id": message.thread_id}
    later = select(Episode).filter_by(**thread)
    later = later.where(Episode.end_sequence >= message.sequence_number)
    for episode in (await session.scalars(later.with_for_update())).all():
        episode.rejections = None
        episode.key_learnings = episode.key_learnings and [
            secrets.without(learning) for learning in episode.key_learnings
        ]
        if episode.summary and (summary := secrets.without(episode.summary)) != episode.summary:
            episode.summary, episode.embedding, episode.embedding_model = summary, None, None
            await queue_indexing(session, run.runtime, run.dataset, EPISODES.index_job)
    for compacted in await session.scalars(select(Message).filter_by(**thread, is_summary=True)):
        compacted.content = secrets.without(compacted.content)
