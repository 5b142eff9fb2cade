from app.text.recalled import BRIEFS, without_recalled
from tests.support.answering import answers_with, ask, reply
from tests.support.handbook import EDITED, document_path, put
from tests.support.records import put_record
from tests.support.service import eventually, working
from tests.transfer.uploading import upload

QUESTION = "What about my garden?"


async def brief(api, name="garden"):
    return (await api.get(api.path("briefs", f"/briefs/{name}")))["brief"]


async def an_hour_passes(api):
    """For the project's briefs, and for the jobs that wait on them."""
    own = "dataset_id IN (SELECT id FROM datasets WHERE project_id = :id)"
    for change in ("briefs SET tried_at = tried_at", "jobs SET run_at = run_at"):
        await api.service.sql(f"UPDATE {change} - interval '1h' WHERE {own}", id=api.project_id)
    await api.service.sql("NOTIFY memshelf_jobs")
    assert await api.flush() == {"pending": 0, "failed": 0}


async def test_it_is_refreshed_after_a_change_and_the_interval_and_recalled(api, model):
    answers_with(model, "garden")
    await api.tell("My garden has roses")
    assert (await api.put_brief("garden", QUESTION))["brief"]["status"] == "pending"
    await api.flush()
    first = await brief(api)
    lanes = "SELECT DISTINCT yields_to FROM jobs WHERE kind = 'briefs.refresh'"
    assert await api.service.sql(lanes) == [("episode.summarise:",)]
    assert (first["status"], first["citations"][0]["kind"]) == ("ready", "message")

    blocks = [await api.recall(query, briefs=["garden"]) for query in ("roses", "thanks")]
    assert blocks[0]["stableContext"] == blocks[1]["stableContext"]
    line = f"{BRIEFS}\n- [{first['refreshedAt'][:10]}] Q: {QUESTION} A: {first['answer']}"
    assert blocks[0]["stableContext"].endswith(line)
    assert without_recalled(f"{blocks[0]['context']}\n\nHello").strip() == "Hello"
    for budget, fits in ((60, False), (250, True)):
        found = await api.recall("roses", briefs=["garden"], maxTokens=budget)
        assert (BRIEFS in found["context"], not found["warnings"]) == (fits, fits)
        assert found["tokenCount"] <= budget
    narrowed = await api.recall("roses", briefs=["garden"], where={"app": "a"})
    assert (narrowed["context"], "has where" in narrowed["warnings"][0]) == ("", True)

    await api.put_brief("garden", QUESTION, 200)
    await an_hour_passes(api)
    await api.put_brief("other", "And the roses of my garden?")
    await api.flush()
    await api.call("DELETE", api.path("briefs", "/briefs/other"))
    assert (await brief(api), len(model.requests["text"])) == (first, 2)

    for flower, calls in (("tulips", 3), ("lilies", 4)):
        await api.tell(f"My garden has {flower}")
        # A job that is run early, as for another brief, leaves this one until its time.
        if flower == "lilies":
            await api.service.sql("UPDATE jobs SET run_at = now() WHERE kind = 'briefs.refresh'")
            await api.flush()
        assert flower not in (await brief(api))["answer"]
        await an_hour_passes(api)
        assert (flower in (await brief(api))["answer"], len(model.requests["text"])) == (
            True,
            calls,
        )
    await ask(api, QUESTION, briefs=["garden"])
    assert " | " not in str(model.requests["text"])  # no brief was ever shown to the model


async def test_it_is_withheld_when_anything_that_it_drew_on_goes(api, model):
    answers_with(model, "roses")
    await api.tell("My garden has roses")
    [said] = await api.tell("My garden has zq1x")
    erased, edited = [await api.note(f"My garden has zq{n}x") for n in (2, 3)]
    deleted, corrected = [await api.write_fact("has in the garden", f"zq{n}x") for n in (4, 5)]
    await put(api, "erased.md", "My garden has zq6x")
    await put(api, "replaced.md", "My garden has zq7x")
    for name, word in (("bed B-1", "zq9x"), ("bed B-2", "zq0x")):
        await put_record(api, name, {"garden": word}, profile=name == "bed B-1")
    chat = {"dataset": api.dataset, "thread": "chat"}

    def record(text):
        body = chat | {"messages": [{"id": "1", "role": "user", "content": text}]}
        return api.call("POST", "/v1/memory/working/record", body)

    def change(method, area, rest, body=None):
        return lambda: api.call(method, api.path(area, rest), body)

    await record("My garden has zq8x")
    await api.put_brief("garden", QUESTION)
    message = working(said["threadId"], f"/messages/{said['messageId']}")
    for word, step, is_destroyed in (
        ("zq1x", lambda: api.call("DELETE", message), True),
        ("zq2x", change("DELETE", "notes", f"/notes/{erased['noteId']}"), True),
        ("zq3x", change("PATCH", "notes", f"/notes/{edited['noteId']}", {"content": "a"}), False),
        ("zq4x", change("DELETE", "semantic", f"/facts/{deleted['factId']}"), False),
        (
            "zq5x",
            change("PATCH", "semantic", f"/facts/{corrected['factId']}", {"object": "a"}),
            False,
        ),
        ("zq6x", lambda: api.call("DELETE", document_path(api, "erased.md")), True),
        ("zq7x", lambda: put(api, "replaced.md", EDITED, 200), False),
        ("zq9x", lambda: put_record(api, "bed B-1", {}), False),
        ("zq0x", change("DELETE", "records", "/records/bed/B-2"), True),
        ("zq8x", lambda: record("Hello"), False),
    ):
        await an_hour_passes(api)
        before = await brief(api)
        assert (word in before["answer"], word in str(before["citations"])) == (True, False), word
        await step()
        assert ((await brief(api))["status"], word) == ("withheld", word)
        assert await api.block(briefs=["garden"], limit=1) == await api.block(limit=1)
        assert not is_destroyed or await api.service.tables_containing(word) == []
    await an_hour_passes(api)
    assert "zq" not in (await brief(api))["answer"]


async def test_an_erasure_during_a_refresh_is_not_undone(api, model):
    await api.tell("My garden has roses")
    [unseen] = await api.tell("zq9x")
    gate = model.hold("text", reply("Roses, and zq9x at second hand", [(1, "roses")]))
    await api.put_brief("garden", QUESTION)
    await eventually(lambda: model.requests["text"])
    await api.call("DELETE", f"/v1/threads/{unseen['threadId']}")
    gate.set()
    await eventually(lambda: api.jobs(kind="briefs.refresh", status="completed"))
    assert await api.service.tables_containing("zq9x") == []


async def test_a_project_s_briefs_reach_every_dataset_and_only_own_ones_are_exported(api, model):
    answers_with(model, "garden")
    await api.tell("My garden has roses")
    await api.configure(briefs={"questions": {"garden": QUESTION}})
    assert "not been answered" in (await api.recall(briefs=["garden"]))["warnings"][0]
    await api.flush()
    assert ((found := await brief(api))["source"], found["status"]) == ("project", "ready")
    await api.call("DELETE", api.path("briefs", "/briefs/garden"), status=409)

    model.scripts["text"] = ["Sure!"] * 4
    await api.put_brief("pond", "Any pond?")
    await api.flush()
    assert ((found := await brief(api, "pond"))["status"], found["error"]) == (
        "failed",
        "malformed_reply",
    )
    exported = await api.export() | {"exportedAt": "2024-01-01T00:00:00Z"}
    assert exported["briefs"] == [{"name": "pond", "question": "Any pond?"}]
    api.dataset = "copy"
    await upload(api, exported)
    await api.flush()
    await an_hour_passes(api)
    listed = (await api.get(api.path("briefs", "/briefs")))["briefs"]
    assert [(each["name"], each["status"]) for each in listed] == [
        ("garden", "ready"),
        ("pond", "ready"),
    ]
