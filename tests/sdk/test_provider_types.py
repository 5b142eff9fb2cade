"""What `prepare` writes, from any library's history, is what each provider's own package takes."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from random import Random
from types import UnionType
from typing import Annotated, Literal, NotRequired, Required, Union, get_args, get_origin
from uuid import uuid4

import pytest
from anthropic.types import MessageParam
from google.genai.types import Content
from langchain_core.messages import convert_to_messages, convert_to_openai_messages
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from typing_extensions import get_type_hints, is_typeddict

from app.database.models import Message, Thread
from app.memory.messages.formats import FORMATS
from app.memory.messages.preparing import _choose, _Stored
from app.memory.messages.schemas import MessageCreate, Prepare
from app.memory.messages.storing import rows_of
from tests.sdk.building import node_with_ai, run
from tests.sdk.chat_models import ChatModels
from tests.sdk.histories import DATA, PDF, PNG, SIGNATURE, TEXT, URL, history

HISTORIES = 60
_COLUMNS = ("role", "name", "content", "parts", "original", "tool_calls", "tool_call_id")


@cache
def _fields(typed_dict):
    return get_type_hints(typed_dict, include_extras=True)


def is_a(value, hint):
    """Pydantic would not look into an `Iterable`, which is what these packages call a list."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Required, NotRequired, Annotated):
        return is_a(value, arguments[0])
    if origin in (Union, UnionType):
        return any(is_a(value, each) for each in arguments)
    if origin is Literal:
        return value in arguments
    if is_typeddict(hint):
        fields = _fields(hint)
        needed = {name for name, each in fields.items() if get_origin(each) is Required}
        has_fields = isinstance(value, dict) and needed <= value.keys() <= fields.keys()
        return has_fields and all(is_a(item, fields[name]) for name, item in value.items())
    if origin in (list, Iterable, Sequence):
        return isinstance(value, list) and all(is_a(item, arguments[0]) for item in value)
    return isinstance(value, origin or hint)


def check_openai(prompt):
    assert is_a(prompt, list[ChatCompletionMessageParam])
    ChatModels()._chat({"model": "m", "messages": prompt})
    for message in prompt:
        assert " " not in message.get("name", "")
        for call in message.get("tool_calls", []):
            assert len(call["id"]) <= 40
            assert re.fullmatch(r"[\w-]+", call["function"]["name"])
    assert set(re.findall(r'"file_data": "data:(.*?);', json.dumps(prompt))) <= {PDF}


def check_responses(prompt):
    assert is_a(prompt, list[ResponseInputItemParam])
    waiting = []
    for item, following in pairwise([*prompt, {"role": "user"}]):
        kind = item.get("type", "")
        assert kind != "reasoning" or following.get("role") != "user"
        assert len(item.get("call_id", "")) <= 64
        if kind.endswith(("_call", "_request")):
            waiting.append(item.get("call_id") or item["id"])
        elif kind.endswith(("_output", "_response")):
            waiting.remove(item.get("call_id") or item["approval_request_id"])
    assert not waiting


def check_anthropic(prompt):
    assert is_a(prompt, list[MessageParam])
    ChatModels()._anthropic({"messages": prompt})
    ids = re.findall(r'"type": "tool_use", "id": "(.*?)"', json.dumps(prompt))
    assert len(set(ids)) == len(ids)


def check_gemini(prompt):
    contents = [Content.model_validate(each) for each in prompt]
    ChatModels()._gemini({"contents": prompt})
    for before, content in pairwise(contents):
        assert before.role == "user" or not any(part.function_call for part in content.parts)


def check_langchain(prompt):
    sent = convert_to_openai_messages(convert_to_messages(prompt))
    ChatModels()._chat({"model": "m", "messages": sent})
    assert not any(" " in message.get("name", "") for message in sent)


async def windows(seed, ai_version):
    """A history's turns, and its whole and its trimmed prompt in each format."""
    random = Random(seed)
    turns, messages = history(random, ai_version=ai_version)
    messages.append({"role": "user", "content": "And now?"})
    rows = await rows_of(dict(enumerate(map(MessageCreate.model_validate, messages))))
    stored = [
        Message(sequence_number=number, **{name: row[name] for name in _COLUMNS})
        for number, row in enumerate(rows, 1)
    ]
    thread = _Stored(Thread(id=uuid4(), last_sequence=len(rows)), None, len(rows), stored)
    bounds = ({"message_limit": 100}, {"message_limit": random.randint(2, 12), "stepped": True})
    return turns, {
        name: [_choose(thread, "d", Prepare(format=name, **each)).prompt for each in bounds]
        for name in FORMATS
    }


@pytest.fixture(scope="module")
async def generated():
    """The odd ones have AI SDK 7's messages, and the even ones 6's."""
    return [await windows(seed, 6 + seed % 2) for seed in range(HISTORIES)]


@pytest.mark.parametrize("name", ["openai", "responses", "anthropic", "gemini", "langchain"])
def test_a_prompt_has_the_provider_s_types_and_keeps_its_rules(generated, name):
    for _, prompts in generated:
        for prompt in prompts[name]:
            globals()[f"check_{name}"](prompt)


@pytest.mark.parametrize("version", [6, 7])
async def test_the_ai_sdk_takes_a_prompt(generated, typescript, version):
    cases = [
        {"label": f"History {seed}", "format": name, "prompt": prompt}
        for seed, (_, prompts) in enumerate(generated)
        for name in ("vercel", "vercel-ui")
        for prompt in prompts[name]
        if 6 + seed % 2 <= version
    ]
    command = [*node_with_ai(version), "test/check-prompts.mjs"]
    await run(command, cwd=typescript, input=json.dumps(cases))


@pytest.mark.parametrize("name", FORMATS)
def test_nothing_that_was_said_or_attached_vanishes(generated, name):
    for turns, prompts in generated:
        written = json.dumps(prompts[name][0])
        for turn in turns:
            assert turn.question in written
            if all(call.is_answered for calls in turn.steps for call in calls):
                assert turn.reply in written
            for kind in turn.files:
                signs = {URL: [URL], PNG: [DATA[PNG]], PDF: [DATA[PDF]]}
                signs["text/plain"] = [TEXT, DATA["text/plain"]]
                assert any(sign in written for sign in signs.get(kind, [kind, "input_audio"]))


def test_gemini_s_signature_survives_another_library():
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    call["extra_content"] = {"google": {"thought_signature": SIGNATURE}}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    for source, target in pairwise(["openai", "vercel", "vercel-ui", "gemini", "vercel"]):
        [message] = FORMATS[target].write(*FORMATS[source].read(message))
        assert SIGNATURE in json.dumps(message)
