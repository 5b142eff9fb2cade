"""A session for OpenAI's Agents SDK. It needs the extra `openai-agents`."""

from collections.abc import AsyncIterator
from typing import Any

from agents import SessionSettings, TResponseInputItem
from agents.memory import SessionABC
from agents.run_config import CallModelData, ModelInputData

from memshelf_client import types as t
from memshelf_client.client import AsyncMemshelf
from memshelf_client.options import RecallOptions
from memshelf_client.outages import TIMEOUT, OnError, or_reported, warn
from memshelf_client.prompts import Turn, breakpoints_for, question


class MemshelfSession(SessionABC):
    """Its items are the messages of the dataset's thread that has `session_id` as its key."""

    def __init__(
        self,
        session_id: str,
        dataset: str,
        memory: AsyncMemshelf | None = None,
        *,
        session_settings: SessionSettings | None = None,
        recall_options: RecallOptions | None = None,
        breakpoints: bool = True,
        timeout: float = TIMEOUT,
        on_error: OnError = warn,
    ) -> None:
        self.session_id, self.session_settings = session_id, session_settings
        self._dataset, self._memory = dataset, memory or AsyncMemshelf()
        self._recall_options: RecallOptions = recall_options or {}
        self._timeout, self._on_error = timeout, on_error
        self._breakpoints = breakpoints
        self._turn: Turn | None = None
        # A run stores its question before the first call of the model, and a streamed run after.
        self._last_added: Any = None

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        return await or_reported(self._items(limit), "recall", self._on_error, self._timeout) or []

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        if items:
            self._last_added = items[-1]
            work = self._memory.record(self._dataset, self.session_id, items, history=False)
            await or_reported(work, "write", self._on_error, self._timeout)

    async def pop_item(self) -> TResponseInputItem | None:
        """Erases it, with what was learnt from it. An outage raises."""
        async for message in self._newest_first(1):
            await self._memory.delete_message(message["threadId"], message["messageId"])
            item: TResponseInputItem = _item(message)
            return item
        return None

    async def clear_session(self) -> None:
        """Erases the thread, with what was learnt from it. An outage raises."""
        if thread_id := await self._thread_id():
            await self._memory.delete_thread(thread_id)

    async def recall(self, call: CallModelData[Any]) -> ModelInputData:
        """As `call_model_input_filter`, adds the user's memory to the prompt.

        The profile goes into the instructions, and the rest after the user's last message.
        """
        given, turn = call.model_data, self._turn
        if not (turn and turn.goes_on_in(given.input)):
            turn = self._turn = await self._recalled(given.input)
        model = getattr(call.agent.model, "model", call.agent.model)
        breakpoints = breakpoints_for(model) if self._breakpoints else None
        instructions = "\n\n".join(filter(None, (given.instructions, turn.stable_context)))
        prompt = turn.prompt(given.input, "responses", breakpoints)
        return ModelInputData(input=prompt, instructions=instructions or None)

    async def _recalled(self, items: list[Any]) -> Turn:
        place, query = question(items)
        is_unstored = place == len(items) - 1 and question([self._last_added])[1] != query
        options: Any = {"thread_window": min(len(items) - is_unstored, 100)} | self._recall_options
        work = self._memory.context(self._dataset, self.session_id, query, window=0, **options)
        return Turn.of(items, await or_reported(work, "recall", self._on_error, self._timeout))

    async def _thread_id(self) -> str | None:
        window = await self._memory.get_window(self._dataset, self.session_id, message_limit=0)
        return window["threadId"]

    async def _newest_first(self, page: int) -> AsyncIterator[t.MessageRead]:
        if thread_id := await self._thread_id():
            async for message in self._memory.list_messages(thread_id, order="desc", limit=page):
                is_summary = (message["metadata"] or {}).get("type") == "compact_summary"
                if not is_summary and "replacedAt" not in message:
                    yield message

    async def _items(self, limit: int | None) -> list[Any]:
        items: list[Any] = []
        async for message in self._newest_first(max(1, min(limit or 100, 100))):
            if limit is not None and len(items) >= limit:
                return items[::-1]
            items.append(_item(message))
        # The model refuses a result whose call was erased, or was lost in an outage.
        calls = {item.get("call_id") for item in items if not _is_result(item)}
        return [i for i in reversed(items) if not _is_result(i) or i.get("call_id") in calls]


def _item(message: t.MessageRead) -> Any:
    return message.get("original") or {"role": message["role"], "content": message["content"]}


def _is_result(item: Any) -> bool:
    return bool(item.get("call_id")) and item.get("type", "").endswith("_output")
