"""What holds for messages in any form. tests/sdk has them from the libraries themselves."""

from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from app.database.models import Message
from app.memory.messages.exchanges import exchanges_of, is_whole
from app.memory.messages.formats import FormatName
from app.memory.messages.formats.replay import without_cache_markers, without_thinking
from app.memory.messages.formats.writing import write
from app.memory.messages.schemas import MessageCreate
from app.memory.messages.storing import rows_of
from tests.support.service import working

USE = {"type": "tool_use", "id": "t1", "name": "look", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "I live in Oslo. " * 1500}
ANTHROPIC = [
    {"role": "user", "content": "Look it up"},
    {"role": "assistant", "content": [USE]},
    {"role": "user", "content": [RESULT]},
]


async def filled(api, messages):
    thread = await api.thread()
    await api.call("POST", working(thread, "/messages/batch"), {"messages": messages}, 201)
    return thread


@pytest.mark.parametrize("as_released", [False, True])
async def test_a_result_under_the_user_s_role_counts_and_comes_back_as_sent(
    service, api, as_released
):
    thread = await filled(api, ANTHROPIC)
    await api.flush()
    assert await api.facts() == []
    if as_released:
        await service.sql(
            "UPDATE messages SET role = original ->> 'role', parts = original -> 'content', "
            "content = '', original = NULL WHERE thread_id = :id AND original IS NOT NULL",
            id=thread,
        )
    window = await api.prepare(thread, format="anthropic")
    assert window["messages"] == window["prompt"] == ANTHROPIC
    assert window["tokenCount"] >= 6000
    assert (await api.prepare(thread, messageLimit=1))["messages"] == []
    listed = (await api.get(working(thread, "/messages")))["messages"]
    assert [{"role": m["role"], "content": m["content"]} for m in listed] == ANTHROPIC


async def test_the_developer_role_and_a_summary_go_where_each_library_wants_them(api):
    thread = await filled(api, [{"role": "user", "content": "I keep bees"}])
    await api.call("POST", working(thread, "/compact"))
    await api.add(thread, "Be brief", role="developer")
    await api.add(thread, "Hello")
    for name in ("openai", "responses"):
        prompt = (await api.prepare(thread, format=name))["prompt"]
        assert [each["role"] for each in prompt] == ["system", "developer", "user"]
    for name in ("anthropic", "gemini", "vercel", "vercel-ui"):
        window = await api.prepare(thread, format=name)
        assert [each["role"] for each in window["prompt"]] == ["user"]
        assert "bees" in window["system"]
        assert window["system"].endswith("Be brief")


@pytest.mark.parametrize("content", ["", None, []])
async def test_an_empty_result_is_stored(api, content):
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "1", "content": content}
    thread = await filled(api, [{"role": "assistant", "tool_calls": [call]}, result])
    assert (await api.prepare(thread, format="openai"))["prompt"][1] == result | {"content": ""}
    assert await api.flush() == {"pending": 0, "failed": 0}


async def test_a_call_that_was_never_answered_stays_out_of_a_prompt(api):
    thread = await filled(api, ANTHROPIC[:2])
    assert len((await api.prepare(thread, format="anthropic"))["prompt"]) == 2
    await api.add(thread, "Never mind")
    prompt = (await api.prepare(thread, format="anthropic"))["prompt"]
    assert [each["content"] for each in prompt] == ["Look it up", "Never mind"]


async def test_reasoning_is_counted_and_not_searched(api):
    parts = [{"type": "reasoning", "text": "A wombat? " * 99}, {"type": "text", "text": "Hello"}]
    thread = await filled(
        api, [{"role": "assistant", "content": parts}, {"role": "assistant", "parts": parts}]
    )
    assert (await api.prepare(thread))["tokenCount"] > 400
    await api.flush()
    assert [m["content"] for m in (await api.export())["threads"][0]["messages"]] == ["Hello"] * 2


async def test_a_window_keeps_its_start_for_some_turns(api):
    chat, starts = {"dataset": api.dataset, "thread": "chat"}, {None: [], 300: []}
    for turn in range(20):
        said = [{"role": role, "content": f"{role} {turn} " * 3} for role in ("user", "assistant")]
        await api.call("POST", "/v1/memory/working/record", chat | {"messages": said})
        for budget, firsts in starts.items():
            body = chat | {"maxTokens": budget, "messageLimit": 100 if budget else 20}
            window = await api.call("POST", "/v1/memory/working/window", body)
            assert min(2 * turn + 2, 12) <= window["shownCount"] <= body["messageLimit"]
            assert window["tokenCount"] <= (budget or 999)
            assert window["messages"][-2:] == said
            firsts.append(window["messages"][0]["content"].split()[1])
    assert starts[None] == ["0"] * 10 + ["4"] * 4 + ["8"] * 4 + ["12"] * 2
    assert 1 < len(set(starts[300])) <= 4
    assert len((await api.prepare(window["threadId"]))["messages"]) == 20


APPROVAL = {"type": "tool-approval-response", "approvalId": "a", "approved": True}
ASKING = [
    {"type": "tool-call", "toolCallId": "1", "toolName": "pay", "input": {}},
    {"type": "tool-approval-request", "approvalId": "a", "toolCallId": "1"},
]
MCP = {"name": "pay", "server_label": "bank", "arguments": "{}"}
SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
REQUESTS_AND_ANSWERS = {
    "vercel": [{"role": "assistant", "content": ASKING}, {"role": "tool", "content": [APPROVAL]}],
    "responses": [
        {"type": "mcp_approval_request", "id": "a"} | MCP,
        {"type": "mcp_approval_response", "approval_request_id": "a", "approve": True},
    ],
    "anthropic": [
        {"role": "assistant", "content": [SEARCH]},
        {"role": "assistant", "content": [FOUND]},
    ],
}


@pytest.mark.parametrize("name", REQUESTS_AND_ANSWERS)
async def test_an_approval_or_a_paused_reply_stays_with_its_answer(api, name):
    ask, (request, answer) = {"role": "user", "content": "Go"}, REQUESTS_AND_ANSWERS[name]
    for messages, kept in (
        ([ask, request], [ask, request]),
        ([ask, request, answer], [ask, request, answer]),
        ([ask, request, ask], [ask, ask]),
        ([ask, request, ask, request, answer], [ask, ask, request, answer]),
        ([ask, answer], [ask]),
    ):
        thread = await filled(api, messages)
        assert (await api.prepare(thread, format=name))["prompt"] == kept
    thread = await filled(api, [ask, request, answer])
    assert (await api.prepare(thread, format=name, messageLimit=1))["prompt"] == []


async def test_a_provider_s_own_compaction_is_kept(api):
    ask, item = {"role": "user", "content": "Go"}, {"type": "compaction", "encrypted_content": "x"}
    thread = await filled(api, [ask, item, ask])
    assert (await api.prepare(thread, format="responses"))["prompt"] == [ask, item, ask]
    block = {"type": "compaction", "content": "So far", "signature": "x"}
    thread = await filled(api, [ask, summary := {"role": "assistant", "content": [block]}, ask])
    assert (await api.prepare(thread, format="anthropic"))["prompt"] == [summary, ask]


async def test_a_part_nested_too_deeply_is_refused(api):
    body = '{"role": "user", "parts": [{"a": %s}]}' % ("[" * 900 + "]" * 900)
    path, headers = working(await api.thread(), "/messages"), {"content-type": "application/json"}
    refused = await api.call("POST", path, status=400, content=body, headers=headers)
    assert "nested more than" in refused["issues"][0]["message"]


WORDS = """user assistant tool model developer system text tool_use tool_result tool-call
    function_call function_call_output reasoning message human ai image file image_url base64
    output-available input-available step-start content tool-result thinking document compaction
    server_tool_use mcp_approval_request steering-message input_audio url"""
NAMES = """type text id name call_id toolCallId tool_use_id tool_call_id tool_calls input
    source data url state functionCall functionResponse response inlineData content kwargs lc
    output value providerOptions signature approvalId mediaType parts"""
WORD, NAME = st.sampled_from(WORDS.split()), st.sampled_from(NAMES.split())
VALUE = st.recursive(
    st.none() | st.booleans() | WORD,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAME, inner, max_size=3),
    max_leaves=4,
)
PART = st.builds(lambda t, rest: rest | {"type": t}, WORD, st.dictionaries(NAME, VALUE, max_size=3))
PARTS = st.lists(PART | st.dictionaries(NAME, VALUE, max_size=2), max_size=3) | VALUE
ROLE = st.sampled_from(WORDS.split()[:5]) | VALUE
MESSAGE = st.one_of(
    PART,
    st.fixed_dictionaries({"role": ROLE, "content": PARTS}),
    st.fixed_dictionaries({"role": ROLE, "parts": PARTS}),
    st.fixed_dictionaries({"type": WORD, "content": PARTS, "tool_calls": PARTS}),
)


@settings(max_examples=150)
@given(st.lists(MESSAGE, min_size=3, max_size=6))
async def test_whatever_is_accepted_can_be_written_in_every_form(messages):
    bodies = {}
    for number, message in enumerate(messages):
        try:
            bodies[number] = MessageCreate.model_validate(message)
        except ValidationError:
            continue
    columns = ("role", "content", "parts", "original", "tool_calls", "tool_call_id")
    rows = [
        Message(sequence_number=number, **{name: row[name] for name in columns})
        for number, row in enumerate(await rows_of(bodies), 1)
    ]
    exchanges = exchanges_of(rows)
    assert [message for each in exchanges for message in each.messages] == rows
    readings = [reading for each in filter(is_whole, exchanges) for reading in each.readings]
    readings = [without_cache_markers(without_thinking(each)) for each in readings]
    for name in get_args(FormatName):
        prompt, _ = write([each for each in readings if each.steps], name)
        assert all("role" in each or "type" in each for each in prompt)
