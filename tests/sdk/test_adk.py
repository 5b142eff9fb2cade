import json

import pytest
from google.adk import Agent, Runner
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.events import Event, EventActions
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.models import Gemini
from google.adk.sessions import InMemorySessionService, Session
from google.adk.tools import load_memory, preload_memory
from google.genai.types import UserContent
from memshelf_client import AsyncMemshelf
from memshelf_client.adk import MemshelfMemoryService, remember

from tests.sdk.chat_models import REPLY


@pytest.fixture
def talk(chat, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "none")

    async def say(service, tool, *texts, mode=StreamingMode.NONE):
        """In a new session. Gives the last reply."""
        model = Gemini(model="gemini-3.8-flash", base_url=chat.url)
        agent = Agent(name="helper", model=model, tools=[tool], after_agent_callback=remember)
        sessions = InMemorySessionService()
        runner = Runner(
            app_name="shop", agent=agent, session_service=sessions, memory_service=service
        )
        session = await sessions.create_session(app_name="shop", user_id="ana")
        for text in texts:
            events = runner.run_async(
                user_id="ana",
                session_id=session.id,
                new_message=UserContent(text),
                run_config=RunConfig(streaming_mode=mode),
            )
            replies = [each.content async for each in events if each.content and not each.partial]
        return replies[-1].parts[0].text

    return say


@pytest.mark.parametrize("mode", [StreamingMode.NONE, StreamingMode.SSE])
async def test_one_session_is_remembered_in_the_next(api, memory, chat, talk, mode):
    service, api.dataset = MemshelfMemoryService(memory), "shop/ana"
    assert await talk(service, preload_memory, "I keep bees", "yes", "yes", mode=mode) == REPLY
    [thread] = (await api.export())["threads"]
    said = [message["content"] for message in thread["messages"]]
    assert said == ["I keep bees", REPLY, "yes", REPLY, "yes", REPLY]
    await api.flush()
    for tool in (preload_memory, load_memory):
        await talk(service, tool, "Some filler. " * 300 + "Any tips for bees?", mode=mode)
        assert "user keeps bees" in json.dumps(chat.requests[-1]["contents"])
    assert "user keeps bees" not in json.dumps((await api.export())["threads"])
    for app, user in (("shop", "ben"), ("bank", "ana")):
        assert not (await service.search_memory(app_name=app, user_id=user, query="bees")).memories


async def test_events_memories_and_rewinds(api, memory):
    service = MemshelfMemoryService(memory, dataset=lambda _, user: user)
    whose = {"app_name": "shop", "user_id": api.dataset}
    kept, undone = (
        Event(author="user", invocation_id=text, content=UserContent(text)) for text in "ab"
    )
    rewind = Event(author="user", actions=EventActions(rewind_before_invocation_id="b"))
    await service.add_events_to_memory(**whose, events=[kept], session_id="s")
    await service.add_session_to_memory(Session(**whose, id="s", events=[kept, undone, rewind]))
    assert [m["content"] for m in (await api.export())["threads"][0]["messages"]] == ["a"]
    await service.add_memory(**whose, memories=[MemoryEntry(content=UserContent("Size 38 boots"))])
    [found] = (await service.search_memory(**whose, query="boots")).memories
    assert "Size 38 boots" in found.content.parts[0].text


async def test_an_outage_is_reported_and_fails_no_run(talk, outage):
    async with AsyncMemshelf("key", outage.url) as memory:
        service = MemshelfMemoryService(memory, **outage.options)
        assert await talk(service, load_memory, "Hello") == REPLY
    assert outage.stages == ["recall", "recall", "write"]
