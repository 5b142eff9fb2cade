"""Keeps an assistant's echo of an erased message out of memory.

While a deleted fact exists, recall hides what repeats it. Erasure takes the fact too, and with it
the means to tell, so the replies that repeat it are marked beforehand. They stay in their threads.
"""

from collections import defaultdict

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import aliased

from app.database.models import Claim, Fact, Message, Thread
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.kit.threads import in_thread
from app.memory.facts.deletions import claims_as_deletions, echoes, read_deletions
from app.memory.messages.editing import HistoryEditor
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef
from app.text.terms import hash_of


async def discard_echoes(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, erased: ColumnElement[bool]
) -> None:
    """`erased` picks the messages that are about to go."""
    ids = (await session.scalars(select(Message.id).where(erased))).all()
    other = aliased(Claim)
    is_told_elsewhere = exists().where(
        other.dataset_id == dataset.id,
        other.fact_id == Fact.id,
        other.message_id.is_(None) | ~is_in(other.message_id, ids),
    )
    going = claims_as_deletions(dataset.id).where(is_in(Claim.message_id, ids), ~is_told_elsewhere)
    if not (deletions := await read_deletions(session, going)):
        return
    words = list({hash_of(term) for deletion in deletions for term in deletion.value})
    alike = await session.execute(
        select(
            *(Message.id, Message.thread_id, Message.sequence_number),
            *(Message.content, Message.received_at),
        ).where(
            Message.dataset_id == dataset.id,
            Message.role != "user",
            ~Message.is_summary & ~Message.is_discarded & ~is_in(Message.id, ids),
            Message.terms.overlap(words),
        )
    )
    by_thread = defaultdict(list)

    def gather() -> None:
        for row in alike.all():
            if echoes(
                row.content, row.received_at, (row.thread_id, row.sequence_number), deletions
            ):
                by_thread[row.thread_id].append(row.id)

    await in_thread(gather)
    for thread_id, found in by_thread.items():
        thread = await session.get_one(Thread, (dataset.id, thread_id))
        editor = HistoryEditor(session, runtime, dataset, thread)
        await editor.read_again(await editor.change(found, is_discarded=True))
