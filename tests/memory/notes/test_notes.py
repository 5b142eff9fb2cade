import pytest

from app.kit import clock
from app.memory.notes.lifecycle import sweep_notes
from app.memory.recall.inspector import prune_recalls
from tests.support.stand_in import google_error

SESSION = {"scope": "session", "scopeId": "s1"}
PROJECT = {"scope": "project", "scopeId": "repo"}


async def post(api, rest, body=None, status=200):
    return await api.call("POST", api.path("notes", rest), body, status)


async def search(api, query, **body):
    await api.flush()
    return [
        note["content"] for note in (await post(api, "/search", {"query": query} | body))["notes"]
    ]


async def listed(api, **params):
    return [
        note["content"] for note in (await api.get(api.path("notes", "/notes"), **params))["notes"]
    ]


async def test_the_same_content_in_a_scope_is_one_note(api):
    first = await api.note("Deploy with make ship", **PROJECT)
    again = await api.note("Deploy  with make ship\n", 200, **PROJECT)
    other = await api.note("Deploy with make ship", **SESSION)
    assert first["noteId"] == again["noteId"] != other["noteId"]
    assert (await api.note("x", 400, scope="session"))["issues"][0]["path"] == ["scopeId"]


async def test_a_merge_is_said_and_counts_as_fresh(bare_service):
    api = await bare_service.project()
    old = await api.note("Deploy with make ship", category="ops")
    body = {"content": "Deploy with make ship", "title": "Deploys", "category": "builds"}
    again = await post(api, "/notes", body)
    assert (again["note"]["title"], again["note"]["category"]) == ("Deploys", "ops")
    assert again["warnings"][0].endswith(": category.")
    new = await api.note("Deploy with make ship", title="Shipping", **SESSION)
    await bare_service.sql(
        "UPDATE notes SET updated_at = '2020-01-01', last_seen_at = '2020-01-01' "
        "WHERE id = ANY(:ids)",
        ids=[old["noteId"], new["noteId"]],
    )
    promoted = await post(api, f"/notes/{new['noteId']}/promote", {"scope": "global"})
    assert (promoted["merged"], promoted["note"]["noteId"]) == (True, old["noteId"])
    assert promoted["warnings"][0].endswith(": title.")
    assert (await post(api, "/prune", {"olderThanDays": 30}))["count"] == 0


async def test_search_takes_a_union_of_scopes_and_recall_leaves_sessions_out(api):
    for text, scope in (("deploy A", SESSION), ("deploy B", PROJECT), ("deploy C", {})):
        await api.note(text, **scope)
    assert sorted(await search(api, "deploy", scopes=[SESSION, {"scope": "global"}])) == [
        "deploy A",
        "deploy C",
    ]
    recalled = await api.recall("deploy", include=["notes"])
    assert sorted(note["content"] for note in recalled["notes"]) == ["deploy B", "deploy C"]
    assert "] note: deploy B" in recalled["context"]
    [counted] = (await api.get(api.path("notes", "/notes"), scope="global"))["notes"]
    assert (counted["recallCount"], bool(counted["lastAccessedAt"])) == (2, True)


async def test_promotion_is_one_way_and_fills_the_prelude(api):
    notes = [await api.note("Always answer in French", **scope) for scope in (SESSION, PROJECT)]
    for note in notes:
        moved = (await post(api, f"/notes/{note['noteId']}/promote", {"scope": "long_term"}))[
            "note"
        ]
    assert (moved["noteId"], await listed(api)) == (notes[0]["noteId"], ["Always answer in French"])
    await post(api, f"/notes/{moved['noteId']}/promote", {"scope": "global"}, 400)
    assert (await api.get(api.path("notes", "/prelude")))["context"].endswith(
        "Always answer in French"
    )
    assert (await api.get(api.path("notes", "/prelude"), maxTokens=25))["omitted"] == 1


async def test_pruning_is_off_until_set_and_spares_what_is_pinned_used_or_lasting(service, api):
    await api.note("stale")
    await api.note("pinned", pinned=True)
    await api.note("lasting", scope="long_term")
    await api.note("heron sighting")
    await service.sql(
        "UPDATE notes SET updated_at = '2020-01-01', last_seen_at = '2020-01-01' "
        "WHERE dataset_id = (SELECT id FROM datasets WHERE name = :name)",
        name=api.dataset,
    )
    await search(api, "heron", limit=1)
    await post(api, "/prune", {}, 400)
    preview = await post(api, "/prune", {"dryRun": True, "olderThanDays": 30})
    await sweep_notes(service.runtime)
    assert ([note["content"] for note in preview["notes"]], len(await listed(api))) == (
        ["stale"],
        4,
    )
    await api.configure(notes={"pruneAfterDays": 30})
    await sweep_notes(service.runtime)
    health = await api.get(api.path("notes", "/health"))
    assert (health["total"], health["embedded"], health["lastWeek"]["pruned"]) == (3, 3, 1)
    assert (health["embedder"]["dimensions"], health["embedder"]["state"]) == (384, "ok")


@pytest.mark.parametrize(
    "text",
    [
        "key is sk-" + "a1" * 20,
        "use ghp_" + "a" * 36,
        "-----BEGIN RSA " + "PRIVATE KEY-----",
        "postgres://app:" + "hunter22@db/app",
        'password = "' + 'tr0ub4dor333"',
        "about Project Nightjar",
        "x" * 101,
    ],
)
async def test_the_write_policy_refuses_without_repeating(api, text):
    await api.configure(notes={"maxChars": 100, "refusePatterns": ["(?i)nightjar"]})
    refusal = await api.note(text, 400)
    assert refusal["code"] == "note_refused"
    assert text not in str(refusal)
    note = await api.note("The token: required field; the password is in the vault")
    await api.call("PATCH", api.path("notes", f"/notes/{note['noteId']}"), {"content": text}, 400)


async def test_gates_and_the_inspector(service, api):
    await api.note("The cache is flushed on deploy", **PROJECT)
    await api.configure(notes={"retrieval": "optIn"})
    assert (await api.recall("cache"))["context"] == ""
    assert "flushed" in (await api.recall("cache", include=["notes"]))["context"]
    await api.configure(notes={"similarityThreshold": 0.99})
    await api.flush()
    for _ in range(201):
        assert (await post(api, "/search", {"query": "cache", "scopes": [PROJECT]}))["notes"] == []
    [last] = (await api.get(api.path("recall", "/recent"), scopeId="repo", limit=1))["recalls"]
    assert (last["query"], last["injected"]) == ("cache", [])
    assert last["leftOut"][0]["text"] == "The cache is flushed on deploy"
    await prune_recalls(service.runtime.db)
    kept = (
        "SELECT count(*) FROM recall_logs r JOIN datasets d ON d.id = dataset_id "
        "WHERE name = :n AND scope_id = 'repo'"
    )
    assert await service.sql(kept, n=api.dataset) == [(200,)]


async def test_a_snapshot_keeps_its_view_until_a_note_is_erased(service, api):
    path = api.path("notes", f"/notes/{(await api.note('The port is quokka'))['noteId']}")
    watermark = (await post(api, "/snapshots", status=201))["watermark"]
    await api.note("Another port")
    await api.call("PATCH", path, {"content": "The port is 9090"})
    assert await search(api, "port", watermark=watermark) == ["The port is quokka"]
    assert await listed(api, watermark=watermark) == ["The port is quokka"]
    assert sorted(await search(api, "port")) == ["Another port", "The port is 9090"]
    await api.call("DELETE", path)
    assert await service.tables_containing("quokka") == []


async def test_narratives_weigh_more_and_go_with_their_sources(api, gemini, model):
    model.scripts["text"] = ["The flaky test was fixed.", google_error(500, "INTERNAL", "Down.")]
    for client, turn, kind in (
        (gemini, "t1", "narrative_synthesised"),
        (gemini, "t2", "narrative_extractive_fallback"),
        (api, "t1", "narrative_extractive"),
    ):
        raw = await client.note(
            f"Fixed the flaky test in {turn}", turnId=turn, filesModified=["a.py"]
        )
        await post(client, "/narratives", {"turnId": turn}, 202)
        await client.flush()
        best = (await post(client, "/search", {"query": "flaky test"}))["notes"][0]
        assert (best["kind"], best["filesModified"]) == (kind, ["a.py"])
        await client.call("DELETE", client.path("notes", f"/notes/{raw['noteId']}"))
        assert await listed(client) == []


async def edit(api, note, content):
    await api.call("PATCH", api.path("notes", f"/notes/{note['noteId']}"), {"content": content})
    await api.flush()


async def test_a_turn_s_one_narrative_follows_its_notes(service, api):
    first = await api.note("The port is 8080.", turnId="t1", **SESSION)
    for text in ("The port is 8080.", "The host is quokka."):
        added = await api.note(text, 200 if "port" in text else 201, turnId="t1", **SESSION)
        await post(api, "/narratives", {"turnId": "t1"} | SESSION, 202)
        await api.flush()
    await edit(api, first, "The port is 9090.")
    [narrative] = await listed(api, kind="narrative_extractive")
    assert ("9090" in narrative, "8080" in narrative, "quokka" in narrative) == (True, False, True)
    twin = await api.note("The host is quokka.")
    await post(api, f"/notes/{added['noteId']}/promote", {"scope": "global"})
    await api.call("DELETE", api.path("notes", f"/notes/{twin['noteId']}"))
    await api.flush()
    assert ["9090" in text and "quokka" not in text for text in await listed(api)] == [True] * 2


async def test_a_note_that_is_read_for_facts_stays_so(api):
    note = await api.note("It rained", **SESSION)
    await api.note("It rained", 200, extractFacts=True, **SESSION)
    await edit(api, note, "I live in Porto. I work at Acme. Nice wether")
    [job], [first] = await api.facts(q="acme"), await api.facts(q="porto")
    await api.call("DELETE", api.path("semantic", f"/facts/{job['factId']}"))
    await edit(api, note, "I live in Porto. I work at Acme. Nice weather")
    await api.note("I live in Porto. I work at Acme. Nice weather")
    await post(api, f"/notes/{note['noteId']}/promote", {"scope": "global"})
    await api.flush()
    [home], before = await api.facts(), len(await api.jobs(kind="note.extract"))
    for enabled in (False, True):
        await api.configure(semantic={"enabled": enabled})
        await api.call("POST", api.path("recall", "/reprocess"), status=202)
        assert await api.flush() == {"pending": 0, "failed": 0}
    assert (await api.facts(), home["factId"]) == ([home], first["factId"])
    assert len(await api.jobs(kind="note.extract")) == before + 2


async def test_dated_lines_and_indentation_are_part_of_a_note(api):
    await api.note("- [2024-03-01] Decided to use Postgres for billing")
    assert "Decided to use Postgres" in (await api.recall("billing"))["context"]
    await api.note("if x:\n    a()\n    b()")
    await api.note("if x:\n    a()\nb()")
    await api.note("x", 400, source="https://ghp_" + "a" * 36 + "@example.com/repo")


async def test_recall_keeps_no_query_unasked_and_shows_no_later_edit(api):
    note = await api.note("The port is 8080")
    assert "8080" in (await api.recall("port", asOf=clock.iso(clock.now())))["context"]
    then = clock.iso(clock.now())
    await api.note("Another note")
    await edit(api, note, "The port is 9090")
    assert "9090" not in (await api.recall("port", asOf=then))["context"]
    assert {r["query"] for r in (await api.get(api.path("recall", "/recent")))["recalls"]} == {None}


async def test_a_note_erased_from_among_thousands_gives_up_its_place(bare_service):
    api = await bare_service.project()
    memories = [{"memory": f"filler {number}"} for number in range(3100)]
    await api.call("POST", api.path("recall", "/import"), memories)
    await api.note("a heron in the reeds")
    best = await api.note("heron heron")
    assert await search(api, "heron", limit=1) == ["heron heron"]
    await api.call("DELETE", api.path("notes", f"/notes/{best['noteId']}"))
    assert await search(api, "heron", limit=1) == ["a heron in the reeds"]


async def test_a_note_that_only_shares_a_word_does_not_take_the_best_message_s_place(api):
    await api.note("Deploys go out on Tuesdays")
    await api.tell("The choir rehearsal in the old chapel lasted three hours")
    question = "Where did the choir go for its rehearsal?"
    whole = await api.recall(question, limit=1)
    assert "Deploys" in whole["context"]
    context = (await api.recall(question, limit=1, maxTokens=whole["tokenCount"] - 5))["context"]
    assert ("three hours" in context, "Deploys" in context) == (True, False)
