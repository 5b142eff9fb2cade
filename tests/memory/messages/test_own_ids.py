"""Threads and messages under the caller's own names, and histories that are sent again."""

import asyncio

import pytest

from tests.support.service import working


def said(*texts):
    """One that starts with a capital is the assistant's. "1:hi" has the id 1."""
    messages = []
    for each in texts:
        own_id, _, text = each.rpartition(":")
        role = "assistant" if text[0].isupper() else "user"
        messages.append({"role": role, "content": text} | ({"id": own_id} if own_id else {}))
    return messages


async def record(api, messages, status=200, **body):
    messages = said(*messages.split()) if isinstance(messages, str) else messages
    body = {"dataset": api.dataset, "thread": "chat", "messages": messages} | body
    return await api.call("POST", "/v1/memory/working/record", body, status)


async def window(api, **body):
    body = {"dataset": api.dataset, "thread": "chat", "messageLimit": 100} | body
    return await api.call("POST", "/v1/memory/working/window", body)


async def shown(api):
    return " ".join(message["content"] for message in (await window(api))["messages"])


async def listed(api):
    thread = (await window(api))["threadId"]
    return (await api.get(working(thread, "/messages"), limit=100))["messages"]


async def erase(api, text):
    [message] = [each for each in await listed(api) if each["content"] == text]
    await api.call("DELETE", working(message["threadId"], f"/messages/{message['messageId']}"))


async def test_a_key_names_one_thread_of_a_dataset(api):
    body = {"dataset": api.dataset, "key": "chat/1"}
    replies = await asyncio.gather(*(api.send("POST", "/v1/threads", body) for _ in range(6)))
    assert sorted(reply.status_code for reply in replies) == [200] * 5 + [201]
    [thread] = {reply.json()["threadId"] for reply in replies}
    assert await api.thread(dataset="another", key="chat/1") != thread
    await api.thread()
    [found] = (await api.get("/v1/threads", **body))["threads"]
    assert (found["threadId"], found["key"]) == (thread, "chat/1")
    refused = await api.call("POST", "/v1/threads", {"key": "chat/1"}, 400)
    assert refused["issues"][0]["path"] == ["dataset"]


async def test_a_thread_is_named_by_its_key_or_its_id_and_reading_makes_none(api):
    assert (await window(api))["threadId"] is None
    assert (await api.get("/v1/threads"))["threads"] == []
    thread = await api.thread()
    assert (await record(api, "hi", thread=thread))["threadId"] == thread
    assert (await record(api, "hi", thread=thread, dataset="another"))["threadId"] != thread


async def test_a_batch_stores_each_id_once(api):
    path = working(await api.thread(key="chat"), "/messages/batch")
    first = await api.call("POST", path, {"messages": said("1:yes", "2:Ok", "1:yes")}, 201)
    again = await api.call("POST", path, {"messages": said("1:yes", "2:Ok", "3:yes", "yes")}, 201)
    assert [m["outcome"] for m in first["messages"]] == ["stored", "stored", "known"]
    assert [m["outcome"] for m in again["messages"]] == ["known", "known", "stored", "stored"]
    assert again["messages"][0]["messageId"] == first["messages"][0]["messageId"]
    assert [m.get("id") for m in await listed(api)] == ["1", "2", "3", None]


HISTORIES = {
    "whole": (["a A", "a A b B", "a A b B"], "a A b B", ""),
    "the same words again": (["y Ok", "y Ok y Ok", "y Ok y Ok y Ok"], "y Ok y Ok y Ok", ""),
    "trimmed": (["a A b B", "b B c C", "C d D"], "a A b B c C d D", ""),
    "trimmed and repeating": (["y R n R", "n R y R", "y R y R"], "y R n R y R y R", ""),
    "without its middle": (["a A b B c C", "a c C d D"], "a A b B c C d D", ""),
    "regenerated": (["a A b B", "a A b X", "a A b X c C"], "a A b X c C", "B"),
    "first answer regenerated": (["a A", "a X"], "a X", "A"),
    "trimmed and regenerated": (["a A b B c C", "b B c X"], "a A b B c X", "C"),
    "edited": (["a R b R", "a R x R", "a R x R c R"], "a R x R c R", "b R"),
    "trimmed and edited": (["a A b B c C", "b B x X"], "a A b B x X", "c C"),
    "trimmed to words once left behind": (
        ["a A y B", "a A c C", "a A c C y D e E", "y D e X"],
        "a A c C y D e X",
        "y B E",
    ),
    "edited further back": (["a A b B c C", "a A x X"], "a A x X", "b B c C"),
    "back to an earlier answer": (["a A", "a X", "a A b B"], "a A b B", "X"),
    "two tabs": (["a A b B", "a A x X", "a A b B c C", "a A x X y Y"], "a A x X y Y", "b B c C"),
    "overtaken": (["a A b B c C", "a A b B"], "a A b B c C", ""),
    "asked before it is answered": (["a", "a A", "a A a", "a A a B"], "a A a B", ""),
    "the app's own summary": (["a A b B", "s b B c C", "s b B c C d D"], "a A b B c C d D", "s"),
    "only the turn": (["a A", "y B", "c C", "y D"], "a A y B c C y D", ""),
    "ids": (["1:y 2:R", "1:y 2:R 3:y 4:R", "5:y 6:R"], "y R y R y R", ""),
    "edited under its id": (["1:a 2:A 3:b 4:B", "1:a 2:A 3:x 5:X"], "a A x X", "b B"),
    "edited further back under its id": (["1:a 2:A", "1:x 2:A 3:b"], "x A b", "a"),
    "back to its first wording": (["1:a 2:A", "1:x 2:A 3:b", "1:a 2:A 3:b 4:B"], "a A b B", "x"),
    "a hole among ids": (["1:a 2:A 3:b 4:B", "1:a 4:B 5:c"], "a B c", "A b"),
    "a hole that is filled again": (["1:a 2:A 3:b", "1:a 3:b", "1:a 2:A 3:b 4:B"], "a A b B", ""),
    "context in the last question": (
        ["a+notes A", "a A b+notes B", "a A b B c+notes", "a A b B c C d+notes D"],
        "a A b B c C d+notes D",
        "",
    ),
    "ids that come later": (["a A", "1:a 2:A 3:b B", "1:a 2:A 3:b 4:B"], "a A b B", ""),
}


@pytest.mark.parametrize("case", HISTORIES)
async def test_only_what_is_new_of_a_history_is_stored(api, case):
    requests, current, left_behind = HISTORIES[case]
    for messages in requests:
        await record(api, messages)
    assert await shown(api) == current
    assert " ".join(m["content"] for m in await listed(api) if "replacedAt" in m) == left_behind


async def test_a_replaced_message_takes_no_place_in_the_window_that_recall_leaves_out(api):
    await record(api, "zanzibar A")
    thread = (await record(api, "zanzibar X"))["threadId"]
    assert "zanzibar" in await api.block("zanzibar?", threadId=thread, threadWindow=1)
    assert "zanzibar" not in await api.block("zanzibar?", threadId=thread, threadWindow=2)
    # A turn that is being tried again is not recalled to itself.
    assert await api.block("zanzibar", threadId=thread, threadWindow=0) == ""


async def test_without_history_each_message_is_new(api):
    for _ in range(2):
        await record(api, "y Ok", history=False)
    assert await shown(api) == "y Ok y Ok"


async def test_a_history_goes_on_from_plain_appends_and_past_a_summary(api):
    thread = await api.thread(key="chat")
    await api.call("POST", working(thread, "/messages/batch"), {"messages": said("a", "A")}, 201)
    await api.call("POST", working(thread, "/compact"))
    recorded = await record(api, "a A b B")
    assert (recorded["known"], len(recorded["stored"])) == (2, 2)


async def test_racing_histories_store_each_message_once(api):
    await asyncio.gather(*(record(api, each) for each in ["a A", "a A b B", "a A b B c C"] * 3))
    assert [m["content"] for m in await listed(api)] == list("aAbBcC")


async def test_neither_a_system_prompt_nor_the_recalled_block_is_stored(api):
    await api.write_fact("keeps", "bees")
    block = await api.block("bees", include=["profile"])
    first = [
        {"role": "system", "content": f"It is 9:00.\n{block}"},
        {"role": "user", "content": block},
        {"role": "user", "content": f"{block}\n\nany tips?"},
        {"role": "assistant", "content": "Smoke."},
    ]
    assert (await record(api, first))["skipped"] == 2
    parts = [{"type": "text", "text": block}, {"type": "text", "text": "more?"}]
    later = [{"role": "developer", "content": "It is 9:01."}, *said("any tips?", "Smoke.")]
    await record(api, [*later, {"role": "user", "content": parts}])
    assert [m["content"] for m in await listed(api)] == ["any tips?", "Smoke.", parts[1:]]


@pytest.mark.parametrize("history", ["a A zanzibar B", "1:a 2:A 3:zanzibar 4:B"])
async def test_an_erased_message_stays_out(service, api, history):
    await record(api, history)
    await erase(api, "zanzibar")
    for sent in (history, f"{history} c C", history.split()[2]):
        assert (await record(api, sent))["erased"] == 1
    assert await shown(api) == "a A B c C"
    assert "zanzibar" not in str(await api.export())


async def test_an_erased_id_stays_out_in_other_words_and_erased_words_can_be_said_anew(api):
    await record(api, "1:a A y B")
    await erase(api, "a")
    await erase(api, "y")
    await record(api, "1:edited A y B y C")
    assert await shown(api) == "A B y C"


async def test_an_erased_thread_stays_out_of_the_next_one_with_its_key(api):
    thread = (await record(api, "a A b B"))["threadId"]
    await api.call("DELETE", f"/v1/threads/{thread}")
    assert "chat" not in str(await api.export())
    for sent in ("a A b B c C", "a A b B c C d D"):
        assert (await record(api, sent))["erased"] == 4
    assert await shown(api) == "c C d D"


@pytest.mark.parametrize(
    ("old", "new"),
    [("0:zanzibar 1:Far", "0:kayak 1:Wet"), ("hi Hello zanzibar Far ok", "hi Hello kayak Wet ok")],
)
async def test_a_new_chat_may_have_an_erased_one_s_key_ids_and_greeting(api, old, new):
    thread = (await record(api, old))["threadId"]
    await api.call("DELETE", f"/v1/threads/{thread}")
    for end in range(1, len(new.split()) + 1):
        assert (await record(api, " ".join(new.split()[:end])))["erased"] == 0
    assert await shown(api) == " ".join(each.rpartition(":")[2] for each in new.split())


async def test_every_wording_of_an_erased_message_goes_and_so_does_its_id(service, api):
    path = working(await api.thread(key="chat"), "/messages/batch")
    body = {"messages": said("zanzibar-id:zanzibar", "A")}
    replies = [
        await api.call("POST", path, body, 201, headers={"Idempotency-Key": "k"}) for _ in "12"
    ]
    assert replies[0] == replies[1]
    await record(api, "zanzibar-id:zanzibars A b")
    await erase(api, "zanzibars")
    assert await service.tables_containing("zanzibar-id") == []
    assert "zanzibar" not in str(await api.export())


async def test_an_erased_question_stays_out_without_the_context_that_was_added(api):
    await record(api, "a A zanzibar+notes B")
    await erase(api, "zanzibar+notes")
    await record(api, "a A zanzibar B c+notes C")
    assert await shown(api) == "a A B c+notes C"


async def test_the_same_words_with_another_image_are_an_edit(api):
    def asking(*urls):
        images = [{"type": "image_url", "image_url": {"url": f"https://a.test/{u}"}} for u in urls]
        return {"role": "user", "content": [{"type": "text", "text": "what is it?"}, *images]}

    await record(api, [asking("cat.png?sig=1"), *said("A")])
    for same in (asking("cat.png?sig=2"), asking()):
        assert (await record(api, [same, *said("A")]))["stored"] == []
    await record(api, [asking("dog.png"), *said("B")])
    assert (await window(api))["messages"][0]["content"] == asking("dog.png")["content"]
    assert len((await window(api))["messages"]) == 2


async def test_an_export_carries_keys_ids_forms_and_erasures(api):
    gemini = {"id": "5", "role": "model", "parts": [{"text": "C", "thoughtSignature": "c2ln"}]}
    await record(api, "1:a A b B")
    history = [*said("1:a", "A", "b", "X", "c"), gemini]
    await record(api, history)
    await erase(api, "b")
    before = await window(api, format="gemini")
    exported, api.dataset = await api.export(), "copy"
    await api.call("POST", api.path("recall", "/import"), exported)
    again = await record(api, history)
    assert (again["stored"], again["known"], again["erased"]) == ([], 5, 1)
    assert (await window(api, format="gemini"))["messages"] == before["messages"]


async def test_a_bad_message_is_named_and_nothing_is_stored(api):
    for bad, path in [
        ({"role": "robot", "content": "hi"}, ["role"]),
        ({"role": "user", "content": 5}, ["content"]),
        ({"role": "user", "content": "hi", "id": "x" * 257}, ["id"]),
    ]:
        refused = await record(api, [*said("a"), bad], 400)
        assert refused["issues"][0]["path"] == ["messages", 1, *path]
    assert (await window(api))["threadId"] is None
