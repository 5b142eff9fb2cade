import asyncio
import re

import pytest

from tests.support.service import working


def call(*ids):
    calls = [
        {"id": i, "type": "function", "function": {"name": "f", "arguments": "{}"}} for i in ids
    ]
    return {"role": "assistant", "content": None, "toolCalls": calls}


def result(call_id):
    return {"role": "tool", "content": f"result {call_id}", "toolCallId": call_id}


async def filled(api, messages, **options):
    thread = await api.thread(**options)
    bodies = [{"role": "user", "content": m} if isinstance(m, str) else m for m in messages]
    await api.call("POST", working(thread, "/messages/batch"), {"messages": bodies}, 201)
    return thread


async def test_a_thread_is_created_read_and_patched(api):
    created = await api.call("POST", "/v1/threads", {"metadata": {"a": {"x": 1}, "b": 1}}, 201)
    assert re.fullmatch(r"[a-z]+-[a-z]+-\d{4}", created["dataset"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", created["createdAt"])
    assert created["settings"]["episodic"]["autoEpisodeIntervalMs"] == 10_000
    path = f"/v1/threads/{created['threadId']}"
    patched = await api.call("PATCH", path, {"metadata": {"a": {"y": 2}}})
    assert patched["metadata"] == {"a": {"y": 2}, "b": 1}
    assert (patched["lastCompactedAt"], patched["lastCompactedSequence"]) == (None, 0)
    assert await api.get(path) == patched


async def test_threads_list_by_dataset_tag_and_cursor(api):
    tagged = [await api.thread(tags=["a"]) for _ in range(3)]
    await api.thread()
    await api.thread(dataset="other", tags=["a"])
    first = await api.get("/v1/threads", dataset=api.dataset, tag="a", limit=2)
    rest = await api.get("/v1/threads", dataset=api.dataset, tag="a", cursor=first["nextCursor"])
    assert sorted(t["threadId"] for t in first["threads"] + rest["threads"]) == sorted(tagged)
    assert rest["nextCursor"] is None


async def test_messages_page_by_sequence(api):
    thread = await filled(api, "abcde")
    page = await api.get(working(thread, "/messages"), order="desc", before=5, limit=2)
    assert [m["sequenceNumber"] for m in page["messages"]] == [4, 3]
    assert (page["total"], page["hasMore"]) == (5, True)


async def test_parallel_appends_leave_no_gap(api):
    thread = await api.thread()
    replies = await asyncio.gather(*(api.add(thread, f"m{i}") for i in range(30)))
    assert sorted(reply["sequenceNumber"] for reply in replies) == list(range(1, 31))


async def test_an_idempotency_key_gives_one_message(api):
    path, key = working(await api.thread(), "/messages"), {"Idempotency-Key": "k1"}
    body = {"role": "user", "content": "once"}
    replies = await asyncio.gather(
        *(api.call("POST", path, body, 201, headers=key) for _ in range(8))
    )
    assert all(reply == replies[0] for reply in replies)
    await api.call("POST", path, body | {"content": "other"}, 409, headers=key)
    assert (await api.get(path))["total"] == 1


async def test_an_idempotency_key_gives_one_thread(api):
    key = {"Idempotency-Key": "k1"}
    replies = await asyncio.gather(
        *(api.call("POST", "/v1/threads", {}, 201, headers=key) for _ in range(4))
    )
    assert all(reply == replies[0] for reply in replies)
    assert len((await api.get("/v1/threads"))["threads"]) == 1


async def test_a_batch_holds_a_thousand(api):
    thread = await filled(api, ["ok"] * 1000, settings={"episodic": {"enabled": False}})
    body = {"messages": [{"role": "user", "content": "ok"}] * 1001}
    await api.call("POST", working(thread, "/messages/batch"), body, 400)
    assert (await api.get(working(thread, "/stats")))["messageCount"] == 1000


async def test_prepare(api):
    thread = await filled(api, "abc", autoCompactThreshold=10)
    window = await api.prepare(thread, messageLimit=2)
    assert window["messages"] == [
        {"role": "user", "content": "b"},
        {"role": "user", "content": "c"},
    ]
    assert (window["messageCount"], window["truncated"], window["compacted"]) == (3, True, False)
    assert "autoCompactThreshold" in window["warning"]
    assert "warning" not in await api.prepare(thread)


async def test_compaction_rolls_the_summary_forward(api):
    thread = await filled(api, ["The launch is on Tuesday.", "Budget is 40 thousand."])
    done = await api.call("POST", working(thread, "/compact"))
    assert (done["compactedCount"], done["fromSequence"], done["toSequence"]) == (2, 1, 2)
    assert (await api.call("POST", working(thread, "/compact")))["compacted"] is False
    await api.add(thread, "Venue is the boathouse.")
    await api.call("POST", working(thread, "/compact"))
    await api.add(thread, "latest")
    summary, latest = (await api.prepare(thread))["messages"]
    assert (summary["role"], latest["content"]) == ("system", "latest")
    assert "Tuesday" in summary["content"]
    assert "boathouse" in summary["content"]
    stored = (await api.get(working(thread, "/messages")))["messages"]
    assert [bool(m["compactedAt"]) for m in stored] == [True] * 4 + [False] * 2
    assert stored[4]["metadata"]["compactedRange"] == {"fromSeq": 4, "toSeq": 4, "count": 1}


async def test_auto_compaction_spares_the_newest(api):
    thread = await api.thread(autoCompactThreshold=3)
    assert [(await api.add(thread, f"point {i}"))["compacted"] for i in range(3)] == [
        False,
        False,
        True,
    ]
    window = await api.prepare(thread)
    assert (window["messageCount"], window["messages"][1]["content"]) == (1, "point 2")


async def test_metadata_cannot_pose_as_a_summary(api):
    thread = await api.thread()
    await api.add(thread, "x", role="system", metadata={"type": "compact_summary"})
    assert (await api.prepare(thread))["compacted"] is False


async def test_stats(api):
    thread = await api.thread()
    empty = await api.get(working(thread, "/stats"))
    assert (empty["tokenUsage"], empty["sessionDuration"]) == (None, None)
    await api.add(thread, "a", "2024-01-01T10:00:00Z", tokens={"input": 3, "output": 1, "total": 4})
    await api.add(thread, "b", "2024-01-01T12:00:02.5+02:00", tokens={"total": 1})
    await api.add(thread, "c", "2024-01-01T10:00:01Z")
    stats = await api.get(working(thread, "/stats"))
    assert stats["tokenUsage"] == {
        "totalInput": 3,
        "totalOutput": 1,
        "totalTokens": 5,
        "averagePerMessage": 3,
    }
    assert stats["sessionDuration"] == {"ms": 2500, "seconds": 2}


async def test_parts_and_tool_turns_are_kept_as_sent(api, model):
    image = {"type": "image_url", "image_url": {"url": f"{model.url}/image.png"}}
    sent = [
        {"role": "user", "content": [{"type": "text", "text": "I keep bees"}, image]},
        call("1"),
        result("1"),
    ]
    assert (await api.prepare(await filled(api, sent)))["messages"] == sent
    await api.flush()
    assert await api.triples() == ["user keeps bees"]
    assert not any(model.requests.values())


async def test_no_budget_parts_a_call_from_its_results(api):
    thread = await filled(api, ["ask", call("1", "2"), result("1"), result("2"), "thanks"])
    sizes = set()
    for limit in [{"maxTokens": n} for n in range(1, 160, 3)] + [
        {"messageLimit": n} for n in range(1, 6)
    ]:
        window = await api.prepare(thread, **limit)
        assert window["tokenCount"] <= limit.get("maxTokens", 999)
        sizes.add(len(window["messages"]))
    assert sizes == {0, 1, 4, 5}


@pytest.mark.parametrize("erased", [1, 2, 3])
async def test_prepare_leaves_out_an_exchange_of_which_a_part_was_erased(api, erased):
    thread = await filled(api, ["ask", call("1", "2"), result("1"), result("2"), "thanks"])
    message = (await api.get(working(thread, "/messages")))["messages"][erased]
    await api.call("DELETE", working(thread, f"/messages/{message['messageId']}"))
    assert [m["content"] for m in (await api.prepare(thread))["messages"]] == ["ask", "thanks"]


async def test_any_offset_is_taken(api):
    added = await api.add(await api.thread(), "hello", "2024-01-02T00:00:00+23:00")
    assert added["createdAt"] == "2024-01-01T01:00:00.000Z"


async def test_compaction_waits_for_a_call_s_results(api):
    thread = await filled(
        api, ["first question", call("1", "2"), result("1")], autoCompactThreshold=2
    )
    await api.call("POST", working(thread, "/compact"))
    await api.call("POST", working(thread, "/messages"), result("2"), 201)
    roles = [m["role"] for m in (await api.prepare(thread))["messages"]]
    assert roles == ["system", "assistant", "tool", "tool"]


async def test_browse(service, api):
    [message] = await api.tell("I live in Porto", dataset="100%_Ana")
    await api.thread(dataset="1000 ana")

    async def browse(rest, **params):
        return await service.operator("GET", f"{api.dashboard}/browse{rest}", params=params)

    assert [d["dataset"] for d in (await browse("/datasets"))["datasets"]] == [
        "1000 ana",
        "100%_Ana",
    ]
    [row] = (await browse("/datasets", q="%_a"))["datasets"]
    assert (row["threadCount"], row["factCount"]) == (1, 1)
    page = await browse("/threads", offset=1)
    assert (page["total"], page["threads"][0]["messageCount"]) == (2, 1)
    [shown] = (await browse(f"/threads/{message['threadId']}/messages"))["messages"]
    assert "compactedAt" not in shown
    assert len((await browse(f"/threads/{message['threadId']}/episodes"))["episodes"]) == 1
