"""What counts as the same conversation, and what an erasure keeps away."""

import asyncio
import json

import pytest

from app.transfer.importing import service as importing
from app.transfer.importing.schemas import ERASED
from tests.support.files import archive
from tests.transfer.uploading import (
    added,
    chatgpt,
    conversations,
    erase_and_restore,
    erase_message,
    table,
    upload,
)

SODA = {
    "threads": [],
    "facts": [
        {"factId": "1", "subject": "user", "predicate": "likes", "object": "tea"}
        | {"validAt": "2024-01-01T00:00:00.000Z"}
    ],
}


@pytest.mark.parametrize("file", [chatgpt("I like figs"), SODA], ids=["ChatGPT", "Memory Soda"])
async def test_a_deleted_fact_stays_so_through_an_export_and_a_second_import(api, file):
    await upload(api, file)
    await api.flush()
    [fact] = await api.facts()
    await api.call("DELETE", api.path("semantic", f"/facts/{fact['factId']}"))
    await erase_and_restore(api)
    assert await added(api, file) == {}
    await api.flush()
    assert await api.facts() == []


@pytest.mark.parametrize("write", [chatgpt, table])
async def test_a_copy_in_the_same_project_knows_the_file_and_takes_what_it_gains(plain, write):
    await upload(plain, write("one", "two"))
    await upload(plain, await plain.export(), dataset="copy")
    assert await added(plain, write("one", "two", "three"), dataset="copy") == {"messages": 1}
    assert await conversations(plain, "copy") == [["one", "two", "three"]]
    assert await conversations(plain) == [["one", "two"]]


@pytest.mark.parametrize("write", [chatgpt, table])
@pytest.mark.parametrize("erased", ["one", "two", "three"])
async def test_an_erased_message_does_not_return(plain, write, erased):
    texts = ["one", "two", "three"]
    await upload(plain, write(*texts))
    await erase_message(plain, erased)
    assert (await upload(plain, write(*texts)))["passedOver"] == {ERASED: 1}
    await erase_and_restore(plain)
    assert await added(plain, write(*texts, "four")) == {"messages": 1}
    assert await conversations(plain) == [[t for t in [*texts, "four"] if t != erased]]


async def test_an_erased_thread_returns_only_with_what_is_new_and_without_its_title(plain):
    await upload(plain, chatgpt("I have zorbitis", title="Zorbitis"))
    [thread] = (await plain.export())["threads"]
    await plain.call("DELETE", f"/v1/threads/{thread['threadId']}")
    await erase_and_restore(plain)
    assert await added(plain, chatgpt("I have zorbitis", title="Zorbitis")) == {}
    assert await conversations(plain) == []
    await upload(plain, chatgpt("I have zorbitis", "Hello again", title="Zorbitis"))
    assert await conversations(plain) == [["Hello again"]]
    assert await plain.service.tables_containing("zorbitis") == []


@pytest.mark.parametrize(
    ("erased", "metadata"),
    [("It itches", None), ("Is it quillpox?", None), ("Thanks", {"title": "Quillpox rash"})],
)
async def test_a_title_goes_with_a_message_that_it_may_repeat(plain, erased, metadata):
    file = chatgpt("It itches", "Is it quillpox?", "Thanks", title="Quillpox rash")
    await upload(plain, file)
    await erase_message(plain, erased)
    await upload(plain, file)
    assert [thread["metadata"] for thread in (await plain.export())["threads"]] == [metadata]


async def test_a_title_that_the_caller_set_on_a_thread_of_its_own_stays(plain):
    await plain.add(await plain.thread(metadata={"title": "Bees"}), "Bees")
    await erase_message(plain, "Bees")
    assert (await plain.export())["threads"][0]["metadata"] == {"title": "Bees"}


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("days", [(None, None), ("2024-03-01", "2024-03-02")])
async def test_two_files_that_use_one_id_are_two_threads(plain, together, days, monkeypatch):
    monkeypatch.setattr(importing, "_BATCH_RECORDS", 1)
    files = {"a.csv": table("hi", "cats", day=days[0]), "b.csv": table("hi", "dogs", day=days[1])}
    for _ in range(2):
        for content in [archive(files)] if together else files.values():
            await upload(plain, content)
    assert await conversations(plain) == [["hi", "cats"], ["hi", "dogs"]]
    assert await added(plain, table("hi", "dogs", "more", day=days[1])) == {"messages": 1}
    assert await conversations(plain) == [["hi", "cats"], ["hi", "dogs", "more"]]


async def test_json_conversations_that_use_one_id_are_two_threads(plain):
    for text in ("cats", "dogs"):
        await upload(plain, {"id": 1, "messages": [{"role": "user", "content": text}]})
    assert await conversations(plain) == [["cats"], ["dogs"]]


async def test_a_thread_is_found_among_later_ones_with_its_id(plain, monkeypatch):
    monkeypatch.setattr("app.transfer.importing.threads._LATEST_COMPARED", 0)
    header, *rows = table("a", "b", "c", day="2024-03-01").splitlines()
    for file in ("\n".join([header, *rows[:2]]), table("x", "y"), table("z", day="2024-03-02")):
        await upload(plain, file)
    assert await added(plain, "\n".join([header, *rows[1:]])) == {"messages": 1}
    assert await added(plain, table("x", "y", "more")) == {"messages": 1}
    assert len(await conversations(plain)) == 3


async def test_a_file_that_overlaps_or_has_a_unique_id_continues_the_thread(plain):
    header, *rows = table("a", "b", "c", day="2024-03-01").splitlines()
    for part in (rows[:2], rows[1:]):
        await upload(plain, "\n".join([header, *part]))
    for text in ("x", "y"):
        await upload(plain, table(text, key="0b9f6c0e-7a53-4c2e-9d55-3f1f0a6f8e11"))
    assert await conversations(plain) == [["a", "b", "c"], ["x", "y"]]


async def test_imports_of_one_file_at_once_store_it_once(plain):
    await plain.note("Makes the dataset")
    files = [table("one", "two"), chatgpt("three"), "# A\ntext\n# B\ntext"]
    await asyncio.gather(*(upload(plain, file, "f") for file in files for _ in range(2)))
    assert await conversations(plain) == [["one", "two"], ["three"]]
    assert len((await plain.export())["notes"]) == 3


@pytest.mark.parametrize(
    ("file", "metadata"),
    [
        (table("hi", key="Trip to Oslo"), {"title": "Trip to Oslo"}),
        (table("hi", key="17"), None),
        ("thread,subject,role,text\n17,Refund,user,hi", {"title": "Refund"}),
        (
            json.dumps({"name": "Bees", "messages": [{"role": "user", "content": "hi"}]}),
            {"title": "Bees"},
        ),
    ],
)
async def test_a_thread_is_titled_as_the_file_names_it(plain, file, metadata):
    await upload(plain, file)
    assert (await plain.export())["threads"][0]["metadata"] == metadata
