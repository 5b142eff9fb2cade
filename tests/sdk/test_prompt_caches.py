"""With each framework, a request repeats the one before it, and Claude accepts its own thinking.

The Vercel middleware's twin is in sdk/typescript/test/ai.test.mjs.
"""

import asyncio
import json
import re
from itertools import count, pairwise

import agents
import pytest
from anthropic import AsyncAnthropic, BadRequestError
from google import adk
from google.adk.models import Gemini
from google.adk.models.anthropic_llm import AnthropicLlm
from google.adk.sessions import InMemorySessionService
from google.genai.types import Content, Part, UserContent
from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from memshelf_client import Memshelf, with_turn_context
from memshelf_client.adk import MemshelfMemoryService, remember
from memshelf_client.langgraph import MemshelfMemory
from memshelf_client.openai_agents import MemshelfSession
from openai import AsyncOpenAI

from tests.sdk.chat_models import THOUGHT, blocks_of

QUESTIONS = ("How are my bees?", "Which hive is best?", "Will my bees swarm?")
TOOLS = [{"name": "look", "input_schema": {"type": "object"}}]


@pytest.fixture
async def api(bare_service):
    api = await bare_service.project()
    await api.configure(episodic={"enabled": False})
    await api.write_fact("lives in", "Oslo")
    await api.write_fact("keeps", "bees")
    return api


@pytest.fixture
def look(api):
    """A tool after which recall would give another block."""
    numbers = count()

    async def look(query: str) -> str:
        """Looks."""
        await api.write_fact("owns", f"bee hive {next(numbers)}")
        return "Done"

    return look


@pytest.fixture
def claude(chat):
    client = AsyncAnthropic(base_url=chat.url, api_key="none")
    return lambda **prompt: client.messages.create(model="m", max_tokens=99, **prompt)


async def assert_cached(api, requests):
    """Each turn is two requests: the one that calls the tool, and the one with its results."""
    prompts = [blocks_of(request) for request in requests]
    assert len(prompts) == 2 * len(QUESTIONS)
    for step, (earlier, later) in enumerate(pairwise(prompts)):
        question = QUESTIONS[step // 2]
        asked = earlier.index(("user", question))
        [(_, system)], (_, block) = [b for b in earlier if b[0] == "system"], earlier[asked + 1]
        assert re.fullmatch(
            r".*Be kind\..*user lives in oslo.*", system, re.DOTALL | re.IGNORECASE
        ), system
        assert block.startswith("Facts known about the user")
        assert question not in block
        cached = earlier[: asked + 1] if step % 2 else earlier
        assert later[: len(cached)] == cached
    [thread] = (await api.export())["threads"]
    assert [m["content"] for m in thread["messages"] if m["role"] == "user"] == list(QUESTIONS)
    assert "breakpoint" not in json.dumps(thread)


def breakpoints(parts):
    return [part.get("prompt_cache_breakpoint") for part in parts]


@pytest.mark.parametrize("streamed", [False, True])
async def test_openai_agents(api, memory, chat, look, streamed):
    client = AsyncOpenAI(base_url=f"{chat.url}/v1", api_key="none")
    model = agents.OpenAIResponsesModel("gpt-6.1-sol", client)
    agent = agents.Agent(
        "a", instructions="Be kind.", model=model, tools=[agents.function_tool(look)]
    )
    for question in QUESTIONS:
        session = MemshelfSession("chat", api.dataset, memory)
        options = {"run_config": agents.RunConfig(call_model_input_filter=session.recall)}
        if streamed:
            result = agents.Runner.run_streamed(agent, question, session=session, **options)
            assert [event async for event in result.stream_events()]
        else:
            await agents.Runner.run(agent, question, session=session, **options)
    await assert_cached(api, chat.requests)
    assert breakpoints(chat.requests[-2]["input"][-1]["content"]) == [{"mode": "explicit"}, None]


@pytest.mark.parametrize("name", ["gemini-3.8-flash", "claude-opus-5-5"])
async def test_adk(api, memory, chat, look, monkeypatch, name):
    monkeypatch.setenv("GEMINI_API_KEY", "none")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", chat.url)
    model = AnthropicLlm(model=name) if "claude" in name else Gemini(model=name, base_url=chat.url)
    service = MemshelfMemoryService(memory, dataset=lambda _, user: user)
    hooks = {"before_model_callback": service.recall, "after_agent_callback": remember}
    agent = adk.Agent(name="helper", model=model, instruction="Be kind.", tools=[look], **hooks)
    sessions = InMemorySessionService()
    runner = adk.Runner(app_name="a", agent=agent, session_service=sessions, memory_service=service)
    await runner.run_debug(list(QUESTIONS), user_id=api.dataset, session_id="chat", quiet=True)
    await assert_cached(api, chat.requests)
    session = await sessions.get_session(app_name="a", user_id=api.dataset, session_id="chat")
    assert "keeps bees" not in session.model_dump_json()


async def test_langgraph(api, chat, look):
    model = ChatOpenAI(model="m", base_url=f"{chat.url}/v1", api_key="none").bind_tools([look])
    memory = MemshelfMemory(Memshelf(api.key, api.service.url), breakpoints="openai", timeout=60)

    def answer(state):
        prompt = memory.prompt(api.dataset, "chat", [SystemMessage("Be kind."), *state["messages"]])
        reply = model.invoke(prompt)
        memory.record(api.dataset, "chat", [*state["messages"], reply])
        return {"messages": [reply]}

    graph = StateGraph(MessagesState).add_node(answer).add_node("tools", ToolNode([look]))
    graph.add_edge(START, "answer").add_edge("tools", "answer")
    graph = graph.add_conditional_edges("answer", tools_condition).compile(InMemorySaver())
    for question in QUESTIONS:
        await graph.ainvoke({"messages": [question]}, {"configurable": {"thread_id": "chat"}})
    await assert_cached(api, chat.requests)
    assert breakpoints(chat.requests[-2]["messages"][-1]["content"]) == [{"mode": "explicit"}, None]


async def test_langgraph_goes_on_in_an_outage(outage):
    memory = MemshelfMemory(Memshelf("key", outage.url), **outage.options)
    [message] = await asyncio.to_thread(memory.prompt, "ana", "chat", ["Hello"])
    await asyncio.to_thread(memory.record, "ana", "chat", [message])
    assert (message.content, outage.stages) == ("Hello", ["recall", "write"])


def _reply(*parts, **fields):
    return {"role": "assistant", "content": [*parts, {"type": "text", "text": "Yes"}]} | fields


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("anthropic", [_reply({"type": "redacted_thinking", "data": "SEAL"})]),
        ("langchain", [_reply({"type": "reasoning", "extras": {"signature": "SEAL"}})]),
        ("openai", [_reply(reasoning_details=[{"type": "reasoning.text", "format": "SEAL"}])]),
        ("responses", [{"type": "reasoning", "provider_data": {"model": "SEAL"}}, _reply()]),
    ],
)
async def test_claude_s_thinking_is_known_in_other_libraries_messages(api, memory, name, reply):
    ask = {"role": "user", "content": "Go"}
    history = [ask, *json.loads(json.dumps(reply).replace("SEAL", "claude")), ask]
    if name == "langchain":
        history[1] = {"type": "ai", "content": history[1]["content"]}
    await memory.record(api.dataset, "chat", history)
    window = await memory.get_window(api.dataset, "chat", format=name)
    for prompt in (window["messages"], with_turn_context(history, "", format=name)):
        assert (len(prompt), "claude" in json.dumps(prompt)) == (3, False)


def test_the_block_follows_the_question_in_gemini_s_own_objects():
    result = UserContent(Part.from_function_response(name="look", response={"output": "Rain"}))
    asked, last = with_turn_context([UserContent("Go"), result], "A block", format="gemini")
    assert (Content(**asked).parts, last) == ([Part(text="Go"), Part(text="A block")], result)


def results(reply):
    calls = [block.id for block in reply.content if block.type == "tool_use"]
    return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": i} for i in calls]}


@pytest.mark.parametrize("keeps_history", [False, True])
async def test_the_recipe_for_claude(api, memory, chat, claude, look, keeps_history):
    history = []
    for question in QUESTIONS:
        turn = await memory.context(api.dataset, "chat", question, format="anthropic")
        history = [*(history if keeps_history else turn["messages"])]
        history.append({"role": "user", "content": question})
        for _ in range(2):
            options = {"format": "anthropic", "breakpoints": "anthropic"}
            messages = with_turn_context(history, turn["turnContext"], **options)
            system = f"Be kind.\n{turn['stableContext']}"
            reply = await claude(system=system, messages=messages, tools=TOOLS)
            history.append({"role": "assistant", "content": reply.content})
            if reply.stop_reason == "tool_use":
                await look("")
                history.append(results(reply))
        await memory.record(api.dataset, "chat", history)
    await assert_cached(api, chat.requests)
    assert json.dumps(chat.requests[-1]).count(THOUGHT) == 1
    with pytest.raises(BadRequestError, match="bound to a different conversation"):
        await claude(system=system, messages=[*history, history[0]], tools=TOOLS)


async def test_prepare_keeps_claude_s_thinking_only_while_it_holds(api, memory, chat, claude):
    """The app takes each request from the window, whose start and system prompt change."""
    thread, kept = await api.thread(), []
    for turn in range(5):
        await memory.add_message(thread, "user", f"I keep {turn} hives")
        for step in range(2):
            if (turn, step) == (4, 1):
                await memory.add_message(thread, "system", "Be brief")
            window = await memory.prepare(thread, format="anthropic", message_limit=10)
            prompt = {"system": window.get("system", ""), "messages": window["prompt"]}
            reply = await claude(tools=TOOLS, **prompt)
            await memory.add_messages(thread, [reply, *[results(reply)] * (step == 0)])
        kept.append(json.dumps(chat.requests[-1]).count(THOUGHT))
        if turn == 2:
            await memory.compact(thread)
    assert kept == [1, 1, 0, 1, 0]
