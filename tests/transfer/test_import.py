import gzip
import json

import pytest

from app.transfer.importing import service as importing
from tests.support.files import archive
from tests.transfer.uploading import upload

TURNS = [
    {"role": "user", "content": 'Café; I said "hi", twice', "createdAt": "2024-03-13T10:00:00Z"},
    {"role": "assistant", "content": "Two\nlines", "createdAt": "2024-04-03T10:00:00Z"},
]
EXPECTED = [(t["role"], t["content"], t["createdAt"].replace("Z", ".000Z")) for t in TURNS]
LINES = "\n".join(json.dumps(turn, ensure_ascii=False) for turn in TURNS)


def table(
    header="role,content,created_at", dates=("2024-03-13 10:00", "2024-04-03 10:00"), sep=","
):
    rows = [
        ["user", '"Café; I said ""hi"", twice"', dates[0]],
        ["Assistant", '"Two\nlines"', dates[1]],
    ]
    return "\n".join([header.replace(",", sep), *map(sep.join, rows)]) + "\n"


def zipped(**files):
    return archive({f"{name}.json": content for name, content in files.items()})


def node(parent, role, text, time=None, **more):
    message = {
        "author": {"role": role},
        "content": {"content_type": "text", "parts": [text]},
        "create_time": time,
    }
    return {"parent": parent, "message": message | more}


CHATGPT = json.dumps(
    [
        {
            "title": "A chat",
            "conversation_id": "c1",
            "current_node": "kept",
            "mapping": {
                "kept": node("ask", "assistant", TURNS[1]["content"], 1712138400.0),
                "root": {"parent": None, "message": None},
                "hidden": node(
                    "root", "system", "", metadata={"is_visually_hidden_from_conversation": True}
                ),
                "ask": node("hidden", "user", TURNS[0]["content"], 1710324000),
                "retried": node("ask", "assistant", "A reply that was thrown away", 1712138999),
            },
        }
    ]
)
CLAUDE = json.dumps(
    [
        {
            "uuid": "c1",
            "name": "A chat",
            "chat_messages": [
                {
                    "uuid": "1",
                    "sender": "human",
                    "text": TURNS[0]["content"],
                    "created_at": TURNS[0]["createdAt"],
                },
                {
                    "uuid": "2",
                    "sender": "assistant",
                    "text": "Hmm. Two\nlines",
                    "content": [
                        {"type": "thinking", "thinking": "Hmm."},
                        {"type": "text", "text": "Two\nlines"},
                    ],
                    "created_at": TURNS[1]["createdAt"],
                },
            ],
        }
    ]
)
FILES = {
    "list.json": json.dumps(TURNS, indent=2),
    "wrapped.json": json.dumps({"messages": TURNS, "model": "m"}),
    "fine-tuning.jsonl": json.dumps({"messages": TURNS}) + "\n",
    "lines.jsonl": LINES,
    "misnamed.json": LINES,
    "windows.jsonl": "\ufeffMy export\r\n\r\n"
    + LINES.replace("\n", "\r\n\r\n").replace('"role"', '"Role"'),
    "wide.jsonl": LINES.encode("utf-16"),
    "packed.jsonl.gz": gzip.compress(LINES.encode()),
    "plain.csv": table(),
    "excel.csv": (
        "Chat log;;\n;;\n"
        + table(" Role ,TEXT,Created At", ("13.03.2024 10:00", "03.04.2024 10:00"), ";")
        + ";;\n"
    )
    .replace("\n", "\r\n")
    .encode("cp1252"),
    "unicode.txt": table(sep="\t", dates=("13 March 2024 10:00 am", "1712138400000")).encode(
        "utf-16"
    ),
    "british.csv": table(dates=("13/03/2024 10:00", "03/04/2024 10:00")),
    "american.csv": table(dates=("3/13/24 10:00", "4/3/24 10:00")),
    "conversations.json": CHATGPT,
    "chatgpt.zip": zipped(conversations=CHATGPT, user='{"email": "x"}'),
    "claude.zip": zipped(conversations=CLAUDE, users="[]"),
}


async def stored(api):
    threads = (await api.export())["threads"]
    return [
        (m["role"], m["content"], m["createdAt"]) for thread in threads for m in thread["messages"]
    ]


@pytest.mark.parametrize("name", FILES)
async def test_every_layout_and_way_of_saving_reads_alike_and_only_once(api, name):
    dry = await upload(api, FILES[name], filename=name, dryRun=True)
    assert (dry["found"]["messages"], await stored(api)) == (2, [])
    reports = [await upload(api, FILES[name], filename=name) for _ in range(2)]
    assert [report["imported"]["messages"] for report in reports] == [2, 0]
    assert await stored(api) == EXPECTED


async def test_an_ambiguous_date_says_so(api):
    content = table(dates=("01/02/2024", "03/04/2024"))
    [first, _] = (await upload(api, content, status=400))["issues"]
    assert (first["path"], "Choose a date order" in first["message"]) == (["line 2"], True)
    await upload(api, content, dateOrder="mdy", timezone="Asia/Tokyo")
    assert (await stored(api))[0][2] == "2024-01-01T15:00:00.000Z"


async def test_bad_records_are_reported_by_position_and_never_dropped_silently(api):
    content = "\n".join(
        [LINES, "{broken", '{"role": "robot", "content": "x"}', '{"role": "user"}', "[1]"]
    )
    refused = await upload(api, content, status=400)
    positions = [issue["path"][0] for issue in refused["issues"]]
    assert (positions, await stored(api)) == (
        ["line 3", "line 4", "line 5", "line 6, message 1"],
        [],
    )
    report = await upload(api, content, skipBad=True)
    assert (report["badCount"], await stored(api)) == (4, EXPECTED)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", json.dumps(TURNS, indent=1)[:-9], "Invalid JSON on line"),
        ("a.json", "", "no messages"),
        ("a.csv", "a,b\n1,2", "no header row"),
        ("a.csv", 'role,content\nuser,"open', "quotes"),
        ("a.zip", zipped(conversations=CHATGPT)[:-30], "damaged"),
        ("a.png", b"\x89PNG\r\n\x1a\n\x81\x00", "not JSON, CSV"),
        (
            "a.csv",
            "role,content\nuser,こんにちは、元気".encode() + b"\xff",
            "Name its encoding, or",
        ),
        ("a.json", '{"format": "memshelf", "version": 99, "threads": []}', "Upgrade"),
    ],
)
async def test_an_unreadable_file_names_the_cause(api, name, content, cause):
    assert cause in (await upload(api, content, status=400, filename=name))["error"]


async def test_an_archive_past_the_unpacked_limit_is_refused(api, monkeypatch):
    monkeypatch.setattr(api.service.runtime.settings, "import_max_mb", 1)
    for bomb in (zipped(conversations=" " * 2**21), gzip.compress(b" " * 2**21)):
        assert "more than 1 MB" in (await upload(api, bomb, status=400))["error"]


async def test_an_interrupted_import_resumes(api, monkeypatch):
    await api.configure(episodic={"enabled": False})
    turns = [{"role": "user", "content": "ok"} for _ in range(7)]
    store, calls = importing.Storer.messages, []

    async def failing(*arguments):
        if len(calls) == 2:
            raise ConnectionError
        calls.append(await store(*arguments))

    monkeypatch.setattr(importing, "_BATCH_RECORDS", 2)
    with monkeypatch.context() as broken:
        broken.setattr(importing.Storer, "messages", failing)
        await upload(api, json.dumps(turns), status=503)
    assert (await upload(api, json.dumps(turns)))["imported"]["messages"] == 3
    assert len(await stored(api)) == 7


async def test_locomo_s_layout(api):
    turn = {
        "speaker": "Ana",
        "dia_id": "D1:1",
        "text": "I adopted a dog yesterday.",
        "blip_caption": "a dog",
    }
    conversation = {
        "speaker_a": "Ana",
        "speaker_b": "Ben",
        "session_1": [turn],
        "session_1_date_time": "1:56 pm on 8 May, 2023",
    }
    await upload(api, json.dumps([{"sample_id": "s", "conversation": conversation, "qa": []}]))
    await api.flush()
    assert await stored(api) == [
        ("user", "I adopted a dog yesterday. [image: a dog]", "2023-05-08T13:56:00.000Z")
    ]
    assert "Ana adopted a dog.  (valid: 2023-05-07" in (await api.recall("dog"))["context"]


async def test_markdown_and_mem0_become_notes(api):
    await upload(
        api,
        "# 2024-05-01 Standup\r\nShip it.\r\n```\r\n# a comment\r\n```\r\n"
        "## Ideas\r\nMore tests.\r\n",
        filename="n.md",
    )
    memory = {
        "id": "m1",
        "memory": "Likes figs",
        "user_id": "ana",
        "created_at": "2023-07-26T10:29:11.982509-07:00",
    }
    await upload(api, json.dumps({"results": [memory]}))
    notes = [(n["title"], n["content"], n["createdAt"][:10]) for n in (await api.export())["notes"]]
    assert notes[:2] == [
        (None, "Likes figs", "2023-07-26"),
        ("2024-05-01 Standup", "Ship it.\n```\n# a comment\n```", "2024-05-01"),
    ]
    assert notes[2][:2] == ("Ideas", "More tests.")


async def test_memory_soda_s_export(api):
    def fact(number, place, invalid_at):
        triple = {"subject": "user", "predicate": "lives in", "object": place, "confidence": 0.9}
        return triple | {
            "factId": str(number),
            "validAt": "2024-01-01T00:00:00.000Z",
            "invalidAt": invalid_at,
        }

    export = {
        "dataset": "old",
        "threads": [
            {
                "threadId": "t1",
                "tags": ["a"],
                "createdAt": "2024-01-01T00:00:00.000Z",
                "messages": TURNS,
            }
        ],
        "episodes": [{"episodeId": "e", "summary": "s"}],
        "facts": [fact(1, "porto", "2024-02-01T00:00:00.000Z"), fact(2, "oslo", None)],
        "entities": [{"name": "oslo", "type": "PLACE"}],
    }
    for _ in range(2):
        await upload(api, json.dumps(export))
    assert (await stored(api), await api.triples()) == (EXPECTED, ["user lives in oslo"])
    assert {f["invalidAt"] for f in await api.facts(includeInvalidated=1)} == {
        None,
        "2024-02-01T00:00:00.000Z",
    }


async def test_export_import_and_export_again_gives_the_same_memory(service, api):
    [first] = await api.tell(
        "I live in Porto and my brother Robert goes by Bob", at="2020-01-01T00:30:00+12:00"
    )
    believed_then = (await api.facts(q="Porto"))[0]["createdAt"]
    await api.call("POST", f"/v1/memory/working/threads/{first['threadId']}/compact")
    await api.tell("I moved to Oslo", "I like figs", metadata={"k": [1.5]})
    await api.call(
        "DELETE", api.path("semantic", f"/facts/{(await api.facts(q='figs'))[0]['factId']}")
    )
    await api.note("I keep bees", extractFacts=True, dated=True, pinned=True)
    await api.flush()
    original = await api.export()

    elsewhere = await service.project()
    elsewhere.dataset = api.dataset
    for _ in range(2):
        await upload(elsewhere, json.dumps(original))
    assert await elsewhere.flush() == {"pending": 0, "failed": 0}
    assert await elsewhere.export() == original
    assert await elsewhere.facts(asOf=believed_then) == await api.facts(asOf=believed_then)
    assert (await elsewhere.recall("Where do I live?"))["context"] == (
        await api.recall("Where do I live?")
    )["context"]

    await upload(api, json.dumps(original), dataset="copy")
    assert await api.triples("copy", includeInvalidated=1) == await api.triples(
        includeInvalidated=1
    )
    assert (await api.get(f"/v1/threads/{first['threadId']}"))["dataset"] == api.dataset


async def test_nothing_is_lost_beside_other_lists_or_in_conversations_that_open_alike(api):
    await upload(api, json.dumps({"messages": TURNS, "entities": [{"name": "x"}]}))
    hello = {"role": "user", "content": "hi", "createdAt": "2024-03-01"}
    await upload(api, json.dumps([{"messages": [hello]}, {"messages": [hello]}]))
    await upload(api, "---\nFirst note\n\nSecond note", filename="n.md")
    exported = await api.export()
    assert (len(await stored(api)), len(exported["threads"]), len(exported["notes"])) == (4, 3, 2)


async def test_an_export_of_a_thread_that_went_on_differently_is_not_passed_over(service, api):
    [first] = await api.tell("one")
    other = await service.project()
    await upload(other, json.dumps(await api.export()))
    await other.add(first["threadId"], "two, here")
    await api.add(first["threadId"], "two, there")
    assert (
        "new dataset" in (await upload(other, json.dumps(await api.export()), status=400))["error"]
    )


async def test_a_thread_longer_than_a_page_is_exported_whole(bare_service):
    api = await bare_service.project(episodic={"enabled": False})
    turns = [{"role": "user", "content": str(number)} for number in range(400)]
    await api.call("POST", api.path("recall", "/import"), turns)
    [thread] = (await api.export())["threads"]
    assert [m["content"] for m in thread["messages"]] == [turn["content"] for turn in turns]
