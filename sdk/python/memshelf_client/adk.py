"""A memory service for Google's Agent Development Kit. It needs the extra `adk`."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.adk.memory.base_memory_service import BaseMemoryService, SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.models.llm_request import LlmRequest
from google.adk.sessions import Session
from google.genai.types import Content, Part

from memshelf_client.client import AsyncMemshelf
from memshelf_client.conversations import as_query
from memshelf_client.options import RecallOptions
from memshelf_client.outages import TIMEOUT, OnError, or_reported, warn
from memshelf_client.prompts import last_question, question
from memshelf_client.transport import as_json

# The key of the thread for events that come without a session.
_NO_SESSION = "events"
# In a session's state. ADK stores no key with this prefix, and forgets it after the invocation.
_RECALLED = "temp:memshelf"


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

    async def recall(self, callback_context: CallbackContext, llm_request: LlmRequest) -> None:
        """As an agent's `before_model_callback`, adds the user's memory to the prompt.

        The profile goes into the system instruction, and the rest after the user's last message.
        One recall serves the whole invocation, so that the prompt cache lasts through it.
        """
        state, contents = callback_context.state, llm_request.contents
        if state.get(_RECALLED, [None])[0] != callback_context.invocation_id:
            parts = await self._recalled(callback_context, shown=len(contents))
            state[_RECALLED] = [callback_context.invocation_id, len(contents), *parts]
        _, length, stable_context, turn_context = state[_RECALLED]
        if stable_context:
            llm_request.append_instructions([stable_context])
        asked = last_question(contents)
        if turn_context and asked is not None:
            parts_asked = [*(contents[asked].parts or []), Part(text=turn_context)]
            contents[asked] = Content(role="user", parts=parts_asked)
        if "claude" in (llm_request.model or ""):  # it refuses thinking that followed another block
            contents[:length] = filter(None, map(_without_thoughts, contents[:length]))

    async def _recalled(self, context: CallbackContext, shown: int) -> tuple[str, str]:
        session = context.session
        # Another agent may have recorded the question already, and may not show it to this one.
        current = sum(event.invocation_id == context.invocation_id for event in session.events)
        options: Any = {"thread_window": min(max(shown, current), 100)} | self._recall_options
        dataset = self._dataset(session.app_name, session.user_id)
        _, query = question([context.user_content])
        work = self._memory.context(dataset, session.id, query, window=0, **options)
        found = await or_reported(work, "recall", self._on_error, self._timeout)
        return (found["stableContext"], found["turnContext"]) if found else ("", "")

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


def _without_thoughts(content: Content) -> Content | None:
    parts = [part for part in content.parts or [] if not part.thought]
    return Content(role=content.role, parts=parts) if parts else None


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
