"""Follows an app's changes to its history: a turn is left out, taken back, or edited in place.

The caller has locked the thread. Every message stays in the thread's list.
"""

from collections.abc import Collection, Sequence
from uuid import UUID

from sqlalchemy import delete, select, update

from app.database.models import Episode, Message, Thread
from app.database.models.base import Json
from app.database.models.threads import MessagePassage
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.memory.episodes.service import read_again
from app.memory.indexing.service import queue_indexing
from app.memory.messages import conditions
from app.memory.messages.compaction import undo_compaction
from app.memory.sources.messages import MESSAGES
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef

_SAID = ("content", "parts", "original", "fingerprint", "terms", "self_disclosure", "is_private")


class HistoryEditor:
    def __init__(
        self, session: WriteSession, runtime: Runtime, dataset: DatasetRef, thread: Thread
    ) -> None:
        self._session, self._runtime = session, runtime
        self._dataset, self._thread = dataset, thread

    async def change(self, ids: Collection[UUID], **values: object) -> Sequence[int]:
        """Returns their sequence numbers."""
        if not ids:
            return []
        # The revision comes before the rows in the lock order, or an index job could deadlock.
        leaves = bool(values.get("is_discarded"))
        revision = await next_revision(
            self._session, self._dataset.id, MESSAGES.corpus, erasing=leaves
        )
        changed = await self._session.scalars(
            update(Message)
            .where(conditions.of_thread(self._thread), is_in(Message.id, ids))
            .values(revision=revision, **values)
            .returning(Message.sequence_number),
            execution_options={"synchronize_session": False},
        )
        return changed.all()

    async def swap(self, old_id: UUID, new_id: UUID) -> int:
        """The new version takes the old one's place, and returns that. The old one goes where the
        new one was, out of line and out of memory."""
        [there] = await self.change([new_id], replaced_at=None, is_discarded=False)
        gone = {"replaced_at": Message.received_at, "is_discarded": True}
        [place] = await self.change([old_id], sequence_number=-Message.sequence_number, **gone)
        await self.change([new_id], sequence_number=-place, compacted_at=None)
        await self.change([old_id], sequence_number=there)
        await self.read_again([-place])
        return -place

    async def rewrite(self, message_id: UUID, row: Json) -> None:
        """The same turn in the form that the app keeps. `row` is from `rows_of`."""
        said = {name: row[name] for name in _SAID}
        numbers = await self.change(
            [message_id], **said, embedding_model=None, embedding_progress=None
        )
        passages = delete(MessagePassage).filter_by(
            dataset_id=self._dataset.id, owner_id=message_id
        )
        await self._session.execute(passages)
        await queue_indexing(self._session, self._runtime, self._dataset, MESSAGES.index_job)
        await self.read_again(numbers)

    async def read_again(self, numbers: Sequence[int]) -> None:
        """Has the summaries and facts of these messages made anew."""
        if not numbers:
            return
        await undo_compaction(self._session, self._dataset, self._thread, min(numbers))
        episodes = select(Episode).where(
            Episode.dataset_id == self._dataset.id,
            Episode.thread_id == self._thread.id,
            Episode.end_sequence >= min(numbers),
            Episode.start_sequence <= max(numbers),
        )
        for episode in (await self._session.scalars(episodes.order_by("start_sequence"))).all():
            if any(episode.start_sequence <= each <= episode.end_sequence for each in numbers):
                await read_again(self._session, self._runtime, self._dataset, episode)
                episode.extracted_at = None
