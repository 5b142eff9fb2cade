"""Takes an edited or regenerated turn out of memory, or puts it back. It stays in its thread."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from sqlalchemy import select, update

from app.database.models import Episode, Message, Thread
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.memory.episodes.service import read_again
from app.memory.messages import conditions
from app.memory.sources.messages import MESSAGES
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef


async def discard(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    thread: Thread,
    ids: Sequence[UUID],
    moment: datetime | None,
) -> None:
    """With no `moment`, the app has returned to them. The thread must be locked."""
    is_discarded = moment is not None
    revision = await next_revision(session, dataset.id, MESSAGES.corpus, erasing=is_discarded)
    changed = await session.scalars(
        update(Message)
        .where(conditions.of_thread(thread), is_in(Message.id, ids))
        .values(replaced_at=moment, is_discarded=is_discarded, revision=revision)
        .returning(Message.sequence_number),
        execution_options={"synchronize_session": False},
    )
    numbers = changed.all()
    episodes = select(Episode).where(
        Episode.dataset_id == dataset.id,
        Episode.thread_id == thread.id,
        Episode.end_sequence >= min(numbers),
        Episode.start_sequence <= max(numbers),
    )
    for episode in (await session.scalars(episodes.order_by(Episode.start_sequence))).all():
        await read_again(session, runtime, dataset, episode)
        episode.extracted_at = None
