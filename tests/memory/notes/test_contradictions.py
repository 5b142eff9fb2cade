"""A note that contradicts an older one on its topic."""

import pytest

from app.memory.notes.wording import clauses, disagree
from tests.support.agents import over_http, use

OPPOSED = [
    ("Package manager", "We use npm.", "We use pnpm."),
    ("Package manager", "This repo uses npm", "The package manager is pnpm"),
    ("Package manager", "Install with npm ci.", "Use pnpm instead of npm, because it is faster."),
    ("Package manager", "Use pnpm, not npm.", "Go back to npm"),
    ("Indentation", "Use tabs for indentation.", "Use four spaces for indentation."),
    ("Database", "We use MySQL 8 for orders.", "We migrated to Postgres 16."),
    ("Database", "Orders are kept in MySQL.", "We moved from MySQL to Postgres."),
    ("Deploys", "We deploy to Heroku. Ask Ana first.", "We now deploy on Fly.io."),
    ("API", "The API listens on port 8080.", "The API listens on port 9090."),
    ("Python", "Python 3.11", "Python 3.13"),
    ("Python", "We are on Python 3.11.", "We are on Python 3.13."),
    ("Timeout", "Das Zeitlimit beträgt 30 Sekunden.", "Das Zeitlimit beträgt 60 Sekunden."),
    ("Commits", "Always squash commits before merging.", "Don’t squash commits."),
    ("Cache", "The cache is enabled in production.", "The cache is disabled in production."),
    ("Redis", "We use Redis for sessions.", "We no longer use Redis."),
    ("Tests", "Run the tests with pytest.", "Run the tests with `make check`."),
]
COMPATIBLE = [
    ("Tooling", "Use pytest for tests.", "Use ruff for linting."),
    ("Tooling", "Use ruff for linting.", "Use ruff for formatting."),
    ("Tooling", "We use ruff.", "We also use mypy."),
    ("Ports", "The staging port is 8080.", "The production port is 9090."),
    ("Ports", "Worker 1 listens on 8080.", "Worker 2 listens on 9090."),
    ("Database", "We use Postgres.", "We use Postgres 16 with pgvector."),
    ("Database", "We use Postgres.", "We use Postgres. The cache is Redis."),
    ("Database", "We use Postgres.", "Backups are taken every night."),
    ("Package manager", "Use pnpm.", "Never use npm."),
    ("Package manager", "Use pnpm instead of npm.", "Do not use npm."),
    ("Tests", "Run the tests on Linux.", "Do not run the tests on Windows."),
    ("Tests", "The tests need Docker.", "The tests need Node."),
    ("Tests", "The tests use pytest.", "The fixtures moved to conftest.py."),
    ("Deploys", "We deploy to Heroku.", "Never deploy on Fridays."),
]


@pytest.mark.parametrize(("topic", "older", "newer"), OPPOSED + COMPATIBLE)
def test_wording_tells_a_contradiction_from_an_addition(topic, older, newer):
    opposed = (topic, older, newer) in OPPOSED
    assert disagree(clauses(older, topic), clauses(newer, topic)) == opposed


async def contradicted(api, content, status=201, **body):
    body = {"content": content, "title": "Package manager"} | body
    saved = await api.call("POST", api.path("notes", "/notes"), body, status)
    return [note["content"] for note in saved["contradicts"]]


async def search(api, query, **body):
    found = (await api.call("POST", api.path("notes", "/search"), {"query": query} | body))["notes"]
    scores = [note["relevanceScore"] for note in found]
    assert scores == sorted(scores, reverse=True)
    return [note["content"] for note in found]


async def test_the_reply_names_the_older_note_and_search_puts_the_newer_first(bare_service):
    api = await bare_service.project()
    assert await contradicted(api, "We use npm.") == []
    assert await contradicted(api, "The lock file is committed.") == []
    assert await contradicted(api, "We use Docker.", title="Images") == []
    snapshot = await api.call("POST", api.path("notes", "/snapshots"), status=201)
    assert await contradicted(api, "We use yarn.", title="package-manager") == ["We use npm."]
    assert await contradicted(api, "We use bun.") == ["We use yarn.", "We use npm."]

    # Only the oldest has the query's word.
    assert await search(api, "npm") == ["We use bun.", "We use yarn.", "We use npm."]
    assert await search(api, "npm", limit=1) == ["We use bun."]
    assert await search(api, "npm", **snapshot) == ["We use npm."]
    assert (await api.recall("npm", include=["notes"]))["notes"][0]["content"] == "We use bun."

    assert await contradicted(api, "We use npm.", 200) == ["We use bun.", "We use yarn."]
    assert (await search(api, "bun"))[0] == "We use npm."


async def test_an_edit_or_an_erasure_ends_a_contradiction(bare_service):
    api = await bare_service.project()
    await api.note("We use npm.", title="Package manager")
    edited = await api.note("We use yarn.", title="Package manager")
    erased = await api.note("We use bun.", title="Package manager")
    change = {"content": "The lock file is committed."}
    await api.call("PATCH", api.path("notes", f"/notes/{edited['noteId']}"), change)
    await api.call("DELETE", api.path("notes", f"/notes/{erased['noteId']}"))
    assert await search(api, "npm") == ["We use npm."]


async def test_another_project_a_session_and_an_earlier_date_contradict_nothing(bare_service):
    api = await bare_service.project()
    await contradicted(api, "We use npm.", scope="project", scopeId="site")
    assert await contradicted(api, "We use yarn.", scope="project", scopeId="app") == []
    assert await contradicted(api, "We use bun.", scope="session", scopeId="trial") == []
    assert await contradicted(api, "We use bower.", createdAt="2015-01-01T00:00:00Z") == []
    assert await search(api, "npm") == ["We use npm."]


async def test_an_agent_is_told_of_a_contradiction_across_its_datasets(api):
    async with over_http(api, "&shared=everywhere") as client:
        note = {"category": "style", "topic": "Indentation"}
        old = await use(client, "save_memory", **note, content="Use tabs.", scope="global")
        new = await use(client, "save_memory", **note, content="Use four spaces.")
        assert "contradicts" not in old
        assert [(each["doc_id"], each["content"]) for each in new["contradicts"]] == [
            (old["doc_id"], "Use tabs.")
        ]
        found = await use(client, "query_memory", query="indentation with tabs")
        assert [each["id"] for each in found] == [new["doc_id"], old["doc_id"]]
