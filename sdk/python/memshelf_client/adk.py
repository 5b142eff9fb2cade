"""A memory service for Google's Agent Development Kit. It needs the extra `adk`."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.adk.memory.base_memory_service import BaseMemoryService, SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session
from google.genai.types import Content, Part

from memshelf_client.client import AsyncMemshelf
from memshelf_client.conversations import as_query
from memshelf_client.options import RecallOptions
from memshelf_client.outages import TIMEOUT, OnError, or_reported, warn
from memshelf_client.transport import as_json

# The key of the thread for events that come without a session.
_NO_SESSION = "events"


async def remember(callback_context: CallbackContext) -> None:
    """As an agent's `after_agent_callback`, records each turn."""
    await callback_context.add_session_to_memory()


class MemshelfMemoryService(BaseMemoryService):
    """A session is a thread. `dataset` names the dataset of an app's user."""

    def __init__(
        self,
        memory: AsyncMemshelf | None = None,
        *,
        dataset: Callable[[str, str], str] = "{}/{}".format,
        recall_options: RecallOptions | None = None,
        timeout: float = TIMEOUT,
        on_error: OnError = warn,
    ) -> None:
        self._memory, self._dataset = memory or AsyncMemshelf(), dataset
        self._recall_options: RecallOptions = {"include": ["profile"], **(recall_options or {})}
        self._timeout, self._on_error = timeout, on_error

    async def add_session_to_memory(self, session: Session) -> None:
        dataset = self._dataset(session.app_name, session.user_id)
        await self._record(dataset, session.id, session.events, None, history=True)

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        dataset, thread = self._dataset(app_name, user_id), session_id or _NO_SESSION
        await self._record(dataset, thread, events, custom_metadata, history=False)

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Each is saved as a note."""
        for entry in memories:
            texts = [part.text for part in entry.content.parts or [] if not part.thought]
            work = self._memory.save_note(
                self._dataset(app_name, user_id),
                "\n".join(filter(None, texts)),
                source=entry.author,
                metadata={**(custom_metadata or {}), **entry.custom_metadata} or None,
            )
            await or_reported(work, "write", self._on_error, self._timeout)

    async def search_memory(
        self, *, app_name: str, user_id: str, query: str
    ) -> SearchMemoryResponse:
        """One entry, which holds the context block, or none."""
        dataset = self._dataset(app_name, user_id)
        work = self._memory.recall(dataset, as_query(query), **self._recall_options)
        found = await or_reported(work, "recall", self._on_error, self._timeout)
        if not (found and found["context"]):
            return SearchMemoryResponse()
        content = Content(role="user", parts=[Part(text=found["context"])])
        return SearchMemoryResponse(memories=[MemoryEntry(content=content)])

    async def _record(
        self,
        dataset: str,
        thread: str,
        events: Sequence[Event],
        metadata: Mapping[str, object] | None,
        *,
        history: bool,
    ) -> None:
        messages = [
            _message(event) | ({"metadata": dict(metadata)} if metadata else {})
            for event in _not_rewound(events)
            if event.content and event.content.parts and not event.partial
        ]
        if messages:
            work = self._memory.record(dataset, thread, messages, history=history)
            await or_reported(work, "write", self._on_error, self._timeout)


def _message(event: Event) -> dict[str, Any]:
    role = "user" if event.author == "user" else "model"
    said = datetime.fromtimestamp(event.timestamp, UTC)
    return {"role": role, **as_json(event.content), "id": event.id, "createdAt": said}


def _not_rewound(events: Sequence[Event]) -> list[Event]:
    kept: list[Event] = []
    for event in events:
        if target := event.actions.rewind_before_invocation_id:
            undone = (place for place, each in enumerate(kept) if each.invocation_id == target)
            del kept[next(undone, len(kept)) :]
        else:
            kept.append(event)
    return kept
