"""Each library's own message objects go in, and what comes out goes into every library's client."""

import base64
import json
from types import SimpleNamespace

import pytest
from anthropic import AsyncAnthropic
from google import genai
from google.genai import types
from langchain_core.load import dumpd
from langchain_core.messages import HumanMessage, ToolMessage, messages_to_dict
from langchain_openai import ChatOpenAI
from memshelf_client.transport import as_json
from openai import AsyncOpenAI

from tests.sdk.chat_models import REPLY, THOUGHT

QUESTION = "How are my hives?"
RESULTS = ("The queen lives in Zanzibar. " * 830, "")
TOOL = {"name": "look", "parameters": {"type": "object", "properties": {}}}
IMAGE = b"\xfb\xff\xbf an image"
BASE64 = base64.b64encode(IMAGE).decode()
DATA_URL = f"data:image/png;base64,{BASE64}"


def openai(url):
    client = AsyncOpenAI(base_url=f"{url}/v1", api_key="none")

    async def ask(messages, system=None):
        tools = [{"type": "function", "function": TOOL}]
        reply = await client.chat.completions.create(model="m", messages=messages, tools=tools)
        return [reply.choices[0].message]

    def answer(reply):
        calls = zip(reply[0].tool_calls, RESULTS, strict=True)
        return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in calls]

    parts = [
        {"type": "text", "text": QUESTION},
        {"type": "image_url", "image_url": {"url": DATA_URL}},
    ]
    return SimpleNamespace(question={"role": "user", "content": parts}, ask=ask, answer=answer)


def responses(url):
    client = AsyncOpenAI(base_url=f"{url}/v1", api_key="none")

    async def ask(items, system=None):
        tools = [{"type": "function"} | TOOL]
        return (await client.responses.create(model="m", input=items, tools=tools)).output

    def answer(reply):
        return [
            {"type": "function_call_output", "call_id": call.call_id, "output": text}
            for call, text in zip(reply[1:], RESULTS, strict=True)
        ]

    parts = [
        {"type": "input_text", "text": QUESTION},
        {"type": "input_image", "image_url": DATA_URL},
    ]
    return SimpleNamespace(question={"role": "user", "content": parts}, ask=ask, answer=answer)


def anthropic(url):
    client = AsyncAnthropic(base_url=url, api_key="none")

    async def ask(messages, system=None):
        options = {"model": "m", "max_tokens": 99, "system": system or ""}
        tools = [{"name": "look", "input_schema": TOOL["parameters"]}]
        reply = await client.messages.create(messages=messages, tools=tools, **options)
        return [{"role": "assistant", "content": reply.content}]

    def answer(reply):
        calls = zip(reply[0]["content"][1:], RESULTS, strict=True)
        blocks = [{"type": "tool_result", "tool_use_id": c.id, "content": t} for c, t in calls]
        return [{"role": "user", "content": blocks}]

    source = {"type": "base64", "media_type": "image/png", "data": BASE64}
    blocks = [{"type": "text", "text": QUESTION}, {"type": "image", "source": source}]
    return SimpleNamespace(question={"role": "user", "content": blocks}, ask=ask, answer=answer)


def gemini(url):
    client = genai.Client(api_key="none", http_options={"base_url": url})

    async def ask(contents, system=None):
        config = {"system_instruction": system, "tools": [{"function_declarations": [TOOL]}]}
        reply = await client.aio.models.generate_content(
            model="m", contents=contents, config=config
        )
        return [reply.candidates[0].content]

    def answer(_):
        result = types.Part.from_function_response
        return [types.UserContent([result(name="look", response={"output": t}) for t in RESULTS])]

    image = types.Part.from_bytes(data=IMAGE, mime_type="image/png")
    return SimpleNamespace(question=types.UserContent([QUESTION, image]), ask=ask, answer=answer)


def langchain(url):
    model = ChatOpenAI(model="m", base_url=f"{url}/v1", api_key="none").bind_tools([TOOL])

    async def ask(messages, system=None):
        return [await model.ainvoke(messages)]

    def answer(reply):
        calls = zip(reply[0].tool_calls, RESULTS, strict=True)
        return [ToolMessage(text, tool_call_id=c["id"], artifact=object()) for c, text in calls]

    image = {"type": "image", "base64": BASE64, "mime_type": "image/png"}
    question = HumanMessage([{"type": "text", "text": QUESTION}, image])
    return SimpleNamespace(question=question, ask=ask, answer=answer)


LIBRARIES = [each.__name__ for each in (openai, responses, anthropic, gemini, langchain)]


@pytest.fixture
async def api(bare_service):
    """With no embedder, which would spend seconds on each long result."""
    return await bare_service.project()


@pytest.fixture(scope="module")
def libraries(_chat_models):
    return {name: globals()[name](_chat_models.url) for name in LIBRARIES}


async def conversation(library):
    """A question with an image, two calls at once, a long result, an empty one, and the answer."""
    history = [library.question]
    history += (reply := await library.ask(history))
    history += library.answer(reply)
    return history + await library.ask(history)


@pytest.mark.parametrize("source", LIBRARIES)
async def test_a_conversation_goes_on_in_every_library(api, memory, chat, libraries, source):
    history = await conversation(libraries[source])
    await libraries[source].ask([*history, libraries[source].question])
    direct = chat.requests[-1]
    assert len((await memory.record(api.dataset, "chat", history))["stored"]) == len(history)
    assert (await memory.record(api.dataset, "chat", history))["known"] == len(history)
    for target, library in libraries.items():
        turn = await memory.context(api.dataset, "chat", format=target)
        await library.ask([*turn["messages"], library.question], turn["system"])
        sent = json.dumps(chat.requests[-1])
        assert (sent.count(QUESTION), sent.count(REPLY), sent.count(RESULTS[0])) == (2, 1, 1), (
            target
        )
        assert sent.replace("-", "+").replace("_", "/").count(BASE64) == 2, target
        if target != source or source == "anthropic":  # whose thinking holds only in its own turn
            assert THOUGHT not in sent, target
        elif source != "openai":  # whose replies have fields that its requests need not
            assert chat.requests[-1] == direct
        else:
            assert THOUGHT in sent


@pytest.mark.parametrize("source", LIBRARIES)
async def test_calls_and_results_are_counted_and_stay_together(api, memory, libraries, source):
    thread, library = await api.thread(), libraries[source]
    await memory.add_messages(thread, history := await conversation(library))
    assert (await memory.prepare(thread))["tokenCount"] > 6000
    limits = [{"max_tokens": 5000}, *({"message_limit": n + 1} for n in range(len(history)))]
    with_results = []
    for limit in limits:
        prompt = (await memory.prepare(thread, format=source, **limit))["prompt"]
        await library.ask([*prompt, library.question])
        with_results.append(RESULTS[0] in json.dumps(prompt))
    assert with_results == [False] * (len(history) - 1) + [True] * 2

    await api.flush()
    assert "wombat" not in json.dumps(await api.found("Perhaps a wombat") + await api.episodes())
    assert "Zanzibar" not in json.dumps(await api.facts())

    first_result = next(
        m for m in (await api.export())["threads"][0]["messages"] if m["role"] == "tool"
    )
    await memory.delete_message(thread, first_result["messageId"])
    prompt = (await memory.prepare(thread, format=source))["prompt"]
    await library.ask([*prompt, library.question])
    assert len(prompt) == 2


async def test_each_way_that_langchain_writes_a_message_is_the_same_message(api, memory, libraries):
    history = await conversation(libraries["langchain"])
    for message in history[2:4]:
        message.artifact = None
    await memory.record(api.dataset, "chat", history)
    for written in (messages_to_dict(history), [dumpd(each) for each in history]):
        assert (await memory.record(api.dataset, "chat", written))["known"] == len(history)


async def test_a_reply_object_of_anthropic_is_a_message(api, memory, chat):
    client = AsyncAnthropic(base_url=chat.url, api_key="none")
    asked = [{"role": "user", "content": QUESTION}]
    reply = await client.messages.create(model="m", max_tokens=9, messages=asked)
    await memory.record(api.dataset, "chat", [*asked, reply])
    turn = await memory.context(api.dataset, "chat", format="anthropic")
    assert turn["messages"][1] == {"role": "assistant", "content": [as_json(reply.content[1])]}


async def test_a_history_and_a_prompt_past_the_limits_are_taken(api, memory):
    photo = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{'A' * 2**21}"}}
    history = [{"role": "user", "content": [{"type": "text", "text": QUESTION}, photo]}]
    history += [{"role": ("assistant", "user")[n % 2], "content": f"{n % 7}"} for n in range(1001)]
    await api.configure(episodic={"enabled": False})
    assert len((await memory.record(api.dataset, "chat", history))["stored"]) == 1002
    history += [{"role": "user", "content": "One more"}]
    again = await memory.record(api.dataset, "chat", history)
    assert (len(again["stored"]), again["known"]) == (1, 1002)
    turn = await memory.context(api.dataset, "chat", "Filler. " * 200_000 + "How are my hives?")
    assert QUESTION in turn["context"]
    await memory.forget_dataset(api.dataset)
