"""A coding session opens with what a colleague would say, and later prompts get little."""

import json
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import pytest

from app.runtime import Actor, Caller
from app.server.hooks.blocks import block_for
from app.server.hooks.commits import keep_commits_in_step
from app.server.hooks.folder import HookFolder
from app.server.mcp.agent_memory import AgentMemory
from app.server.mcp.repository import git
from app.transfer.importing.transcripts.following import store_gain
from benchmarks.coding import transcript_lines
from tests.support.coding_agent import new_repository

SESSIONS = [
    [
        {"user": "Add a queue to the mailer."},
        {"ask": "Which queue should it use?", "answer": "Neither, we only run RabbitMQ here"},
        {"refused": "npm i amqplib", "feedback": "Always use pnpm in this repo."},
        {"run": "pnpm test", "ok": False},
        {"run": "pnpm vitest run", "ok": True},
        {"run": "cat package.json", "ok": True},
        {"run": "API_TOKEN=ghp_" + "a1B2" * 9 + " pnpm deploy", "ok": True},
        {"say": "The mailer publishes to a queue. The dead-letter handling is not written yet."},
        {"user": "The invoice export times out on large accounts."},
        {"say": "I put the export timeout at 90 seconds, because large accounts are slow."},
    ],
    [
        {"user": "The invoice export still times out on large accounts."},
        {"say": "I reverted the longer timeout. The export now streams invoices in pages of 500."},
        {"user": "Write the dead-letter handling for the mailer queue."},
        {"say": "Dead-letter handling is written, and failed mail is kept for a week."},
        {"user": "Start on the Welsh translation."},
        {"say": "Started on the branch `cymraeg`. The checkout pages are still to translate."},
    ],
]


def memory_of(api):
    caller = Caller(UUID(api.project_id), "api")
    return AgentMemory(api.service.runtime, caller, api.dataset, "shared", Actor("command"))


async def record(api, path, steps, days_ago=0):
    """A line at a time, as an agent writes it. Returns the session's id."""
    name, memory, offset = str(uuid4()), memory_of(api), 0
    began = datetime.now(UTC) - timedelta(days=days_ago, hours=1)
    times = (began + timedelta(seconds=n) for n in range(1000))
    for step in steps:
        with (path / name).open("a") as file:
            file.writelines(transcript_lines(step, name, times))
        gain = await store_gain(memory.runtime, memory.caller, api.dataset, path / name, offset, ())
        offset = gain.offset
    return name


async def given(api, prompt="", session="new"):
    question = {"repository": "", "session": session, "opening": not prompt, "prompt": prompt}
    return (await block_for(memory_of(api), question))[0]


@pytest.fixture
def worked_in(tmp_path):
    async def work(api):
        for days_ago, steps in zip((9, 2), SESSIONS, strict=True):
            await record(api, tmp_path, steps, days_ago)
        await api.flush()

    return work


async def test_a_session_is_told_what_still_holds_and_then_left_alone(api, worked_in, tmp_path):
    await worked_in(api)
    await api.note(
        "We use npm for installs", title="tools", pinned=True, createdAt="2020-01-01T00:00:00Z"
    )
    await api.note("We use pnpm for installs", title="tools", createdAt="2021-01-01T00:00:00Z")
    opening = await given(api)
    told = ("Always use pnpm", "only run RabbitMQ", "reverted the longer", "`pnpm vitest run`")
    assert [each for each in (*told, "cymraeg", "We use pnpm") if each not in opening] == []
    untold = ("90 seconds", "not written yet", "pnpm test", "cat package", "We use npm")
    assert [each for each in untold if each in opening] == []
    assert "ghp_" not in json.dumps(await api.export())

    first = await given(api, "Make the export timeout configurable")
    assert first.index("90 seconds") < first.rindex("reverted the longer timeout")
    outdated = "We use npm for installs  (outdated: a later note says otherwise)"
    assert outdated in await api.block("Which do we use for installs?")

    session = await record(api, tmp_path, [{"user": "Good morning"}, {"say": "Ready."}])
    for prompt in ("yes", "run the export again", "Rename the mailer's helper function to send"):
        assert await given(api, prompt, session) == ""
    assert "RabbitMQ" in await given(api, "Which queue did we pick for the mailer?", session)


async def test_with_a_model_the_opening_is_a_brief(gemini, model, worked_in):
    await worked_in(gemini)
    summary = "Use pnpm. The Welsh checkout is unfinished."

    def answer(stage, body):
        if stage == "text":
            lines = json.loads(body["contents"][-1]["parts"][0]["text"].split("\n")[1])["memory"]
            cited = [{"line": int(number), "quote": text[-12:]} for number, text in lines.items()]
            return json.dumps({"citations": cited[:1], "known": True, "answer": summary})
        return None

    model.rule = answer
    assert "cymraeg" in await given(gemini)
    await gemini.flush()
    opening = await given(gemini)
    assert (summary in opening, "Always use pnpm" in opening) == (True, True)
    assert "LEFT UNFINISHED" not in opening


async def test_commit_messages_are_found_and_follow_a_revert_an_amend_and_an_erasure(api, tmp_path):
    repository, folder = new_repository(tmp_path / "shop"), HookFolder(tmp_path / "hooks")
    folder.create()

    def run(*arguments):
        git(repository, "-c", "user.name=Ana", "-c", "user.email=ana@shop.test", *arguments)

    def commit(message, *options):
        (repository / "file").write_text(message)
        run("add", ".")
        run("commit", "-m", message, *options)

    async def stored():
        await keep_commits_in_step(memory_of(api), repository, folder)
        found = (await api.get(api.path("records", "/records"), type="commit"))["records"]
        return {each["data"]["message"].split("\n")[0]: each for each in found}

    assert await stored() == {}
    commit("Cache exchange rates for an hour")
    assert "status" not in (await stored())["Cache exchange rates for an hour"]["data"]
    run("revert", "--no-edit", "HEAD")
    commit("Fix a tpyo")
    await stored()
    commit("Fix a typo", "--amend")
    commits = await stored()
    assert ("Fix a tpyo" in commits, len(commits)) == (False, 3)
    await api.flush()
    lines = (await api.block("When did we cache exchange rates?")).splitlines()
    assert [
        "reverted by" in each for each in lines if "for an hour" in each and "Revert" not in each
    ] == [True]
    await api.call("DELETE", api.path("records", f"/records/commit/{commits['Fix a typo']['id']}"))
    assert "Fix a typo" not in await stored()
