"""How the Python SDK tells recall of the thread. TypeScript's twin is in client.test.mjs."""

import json

import pytest
from memshelf_client import AsyncMemshelf


@pytest.fixture
def sent():
    """The thread's fields in each recall."""
    return []


@pytest.fixture
async def memory(api, sent):
    async def note(request):
        if request.url.path == "/v1/memory/recall":
            body = json.loads(request.content)
            sent.append({name: body[name] for name in body if name.startswith("thread")})

    async with AsyncMemshelf(api.key, api.service.url, event_hooks={"request": [note]}) as client:
        yield client


async def hives(memory, thread, count):
    turns = [{"role": "user", "content": f"Hive {number} is calm"} for number in range(count)]
    await memory.add_messages(thread, turns)


async def test_the_prepared_messages_are_not_recalled_again(api, memory, sent):
    thread = await api.thread()
    await memory.prepare_and_recall(thread, "hive")
    await hives(memory, thread, 21)
    both = await memory.prepare_and_recall(thread, "hive", include=["messages"])
    assert [m["content"] for m in both["recalled"]["messages"]] == ["Hive 0 is calm"]
    assert sent == [{"threadId": thread, "threadWindow": window} for window in (0, 20)]


async def test_a_summary_is_no_part_of_the_window(api, memory, sent):
    thread = await api.thread()
    await hives(memory, thread, 3)
    compacted = await memory.compact(thread)
    await hives(memory, thread, 2)
    both = await memory.prepare_and_recall(thread, "hive")
    assert both["prepared"]["compacted"]
    assert sent == [{"threadId": thread, "threadWindow": 5 - compacted["compactedCount"]}]


async def test_the_caller_s_window_wins_and_another_dataset_gets_no_thread(api, memory, sent):
    thread = await api.thread()
    await hives(memory, thread, 3)
    await memory.prepare_and_recall(thread, "hive", dataset=api.dataset, thread_window=0)
    await memory.prepare_and_recall(thread, "hive", dataset="another")
    assert sent == [{"threadId": thread, "threadWindow": 0}, {}]


async def test_a_plain_recall_names_a_thread_only_if_it_is_given_one(api, memory, sent):
    thread = await api.thread()
    await memory.recall(api.dataset, "hive", thread_id=thread)
    await memory.recall(api.dataset, "hive")
    assert sent == [{"threadId": thread}, {}]
