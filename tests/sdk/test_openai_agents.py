import json

import pytest
from agents import Agent, OpenAIResponsesModel, RunConfig, Runner, SQLiteSession, function_tool
from memshelf_client import AsyncMemshelf, NetworkError
from memshelf_client.openai_agents import MemshelfSession
from openai import AsyncOpenAI

from tests.sdk.chat_models import REPLY


@function_tool
def look(query: str) -> str:
    return ""


async def turn(chat, session, text, *, streamed=False):
    model = OpenAIResponsesModel("m", AsyncOpenAI(base_url=f"{chat.url}/v1", api_key="none"))
    agent = Agent(name="helper", instructions="Be kind.", model=model, tools=[look])
    recall = getattr(session, "recall", None)
    config = RunConfig(tracing_disabled=True, call_model_input_filter=recall)
    if not streamed:
        return (await Runner.run(agent, text, session=session, run_config=config)).final_output
    result = Runner.run_streamed(agent, text, session=session, run_config=config)
    events = [each.data async for each in result.stream_events() if hasattr(each, "data")]
    return "".join(each.delta for each in events if each.type == "response.output_text.delta")


@pytest.mark.parametrize("streamed", [False, True])
async def test_an_agent_keeps_its_history_and_is_given_memory(api, memory, chat, streamed):
    await api.write_fact("keeps", "bees")
    question = "Some filler. " * 300 + "Any tips for my bees?"
    for _ in range(2):
        session = MemshelfSession("chat", api.dataset, memory)
        assert await turn(chat, session, question, streamed=streamed) == REPLY
    last = chat.requests[-1]
    assert last["instructions"] == "Be kind."
    assert len(last["input"]) == 13
    items = await session.get_items()
    asked, block = last["input"][7]["content"]
    assert (asked["text"], "user keeps bees" in block["text"]) == (question, True)
    assert items[:7] + items[8:-1] == last["input"][:7] + last["input"][8:]
    assert "keeps bees" not in json.dumps(items)


async def test_it_behaves_as_the_sdk_s_own_session(api, memory, chat):
    own, ours = SQLiteSession("chat"), MemshelfSession("chat", api.dataset, memory)
    await turn(chat, own, "Hello")
    items = [{"role": "developer", "content": "Be brief"}, *await own.get_items()]
    await own.clear_session()
    seen = []
    for session in (own, ours):
        steps = [await session.get_items(), await session.pop_item()]
        await session.add_items(items)
        steps += [await session.get_items(limit) for limit in (None, 0, 2, 99)]
        await session.add_items([await session.pop_item()])
        steps += [await session.get_items(), await session.clear_session()]
        await session.add_items(items[-2:][::-1][:1])
        seen.append([*steps, await session.get_items()])
    assert seen[0] == seen[1]


async def test_an_outage_is_reported_and_fails_no_run(chat, outage):
    async with AsyncMemshelf("key", outage.url, timeout=0.2, max_retries=0) as memory:
        session = MemshelfSession("chat", "ana", memory, **outage.options)
        assert await turn(chat, session, "Hello") == REPLY
        assert set(outage.stages) == {"recall", "write"}
        with pytest.raises(NetworkError):
            await session.clear_session()
