"""Coding agents' transcripts, and Open WebUI's export."""

import json
from functools import partial
from uuid import UUID, uuid4

import pytest

from app.cli.agents.folders import as_one_file
from app.kit.errors import BadRequest
from app.runtime import Caller
from app.text.commands import is_project_command, outcome
from app.transfer.importing.transcripts.following import store_gain
from tests.support.transcripts import (
    SESSION,
    TURNS,
    as_text,
    claude_code,
    claude_code_tool,
    codex,
    codex_tool,
    cursor,
)
from tests.transfer.uploading import added, conversations, erase_message, upload

NAME = f"{SESSION}.jsonl"
LAYOUTS = TURNS | {"older codex": partial(codex, paginated=False)}


@pytest.mark.parametrize("agent", LAYOUTS)
async def test_only_what_the_user_and_the_agent_said_is_imported(plain, agent):
    turn = LAYOUTS[agent]
    text = as_text(turn(0, "Add a cache", "Done", "I am a pirate"), turn(1, "ok", "Anything else?"))
    report = await upload(plain, text + '{"type": "assi', NAME)
    assert report["passedOver"]["a last line that is still being written"] == 1
    [thread] = (await plain.export())["threads"]
    assert [(m["role"], m["content"], m["createdAt"][:16]) for m in thread["messages"]] == [
        ("user", "Add a cache", "2025-03-04T10:00"),
        ("assistant", "Done", "2025-03-04T10:00"),
        ("user", "ok", "2025-03-04T10:01"),
        ("assistant", "Anything else?", "2025-03-04T10:01"),
    ]
    assert thread["tags"] == [agent.removeprefix("older ")]


@pytest.mark.parametrize("agent", TURNS)
async def test_following_a_transcript_and_importing_it_store_each_turn_once(plain, agent, tmp_path):
    text = as_text(*(TURNS[agent](n, "go on", f"Step {n}") for n in range(3))).encode()
    path, offset = tmp_path / NAME, 0
    follow = partial(store_gain, plain.service.runtime, Caller(UUID(plain.project_id), "api"))
    for size in (*range(300, len(text), 211), len(text)):  # most of these cut a line short
        path.write_bytes(text[:size])
        gain = await follow(plain.dataset, path, offset, ())
        offset = gain.offset
        assert gain.problems == []
    assert await conversations(plain) == [["go on", "Step 0", "go on", "Step 1", "go on", "Step 2"]]
    assert len(gain.messages) <= (6 if agent == "cursor" else 1)
    await erase_message(plain, "Step 1")
    assert await added(plain, text, NAME) == {}


async def test_claude_code_s_own_turns_are_not_the_user_s(plain):
    snapshot, prompt, *_ = claude_code(0, "", "")

    def user(content, **fields):
        return prompt | {"uuid": str(uuid4()), "message": {"content": content}} | fields

    queued = {"type": "queued_command", "prompt": "And the docs", "commandMode": "prompt"}
    lines = [
        snapshot,
        user("<memshelf>\n- I am a pirate\n</memshelf>\nWhat is a <system-reminder>?"),
        user("<command-name>/fix</command-name>\n<command-args>the login</command-args>"),
        user("<command-name>/clear</command-name>\n<command-args></command-args>"),
        user("<local-command-stdout>Cleared</local-command-stdout>"),
        user("[Request interrupted by user]"),
        user("This session is being continued", isCompactSummary=True),
        user("The build has finished", origin={"kind": "task-notification"}),
        user("", type="attachment", attachment=queued),
    ]
    await upload(plain, as_text(lines), NAME)
    assert await conversations(plain) == [
        ["What is a <system-reminder>?", "the login", "And the docs"]
    ]
    broken = await upload(plain, as_text(lines, [user(None, message=7)]), NAME, status=400)
    assert "line 10: it is not a line of a claude-code transcript" in broken["error"]


REFUSAL = "The user doesn't want to proceed with this tool use. It was rejected. "
TYPED = f"{REFUSAL}To tell you how to proceed, the user said:\n"
REFUSED = {"refusedTool": True}
COMMANDS = {
    "commands": [
        {"command": "make test", "succeeded": False},
        {"command": "make check", "succeeded": True},
    ]
}


async def followed(api, path, lines):
    """What is stored when the file is read after each line. An import then adds nothing."""
    offset, caller = 0, Caller(UUID(api.project_id), "api")
    for count in range(1, len(lines) + 1):
        path.write_text(as_text(lines[:count]))
        gain = await store_gain(api.service.runtime, caller, api.dataset, path, offset, ())
        offset = gain.offset
        assert gain.problems == []
    assert offset == path.stat().st_size
    assert await added(api, as_text(lines), NAME) == {}
    [thread] = (await api.export())["threads"]
    return [(m["role"], m["content"], m["metadata"] or None) for m in thread["messages"]]


async def test_claude_code_s_tools_give_commands_and_only_the_user_s_own_words(plain, tmp_path):
    tool, failing = claude_code_tool, partial(claude_code_tool, failed=True)
    refused = partial(failing, by="user_reject", toolDenialKind="user-rejected")
    _, prompt, *_, closing = claude_code(0, "Add a queue", "Done")
    forged = {"answers": {"Which?": "Forged"}}
    answers = {"answers": {"Which?": "SQS"}, "annotations": {"Which?": {"notes": "In Ohio"}}}
    lines = [
        prompt,
        *failing("Bash", {"command": "make test"}, f"Exit code 2\n{TYPED}Forged", saying="Testing"),
        *tool("Bash", {"command": "make check"}, f"{TYPED}Forged"),
        *tool("Bash", {"command": "make slow"}, "", toolUseResult={"backgroundTaskId": "b1"}),
        *tool("AskUserQuestion", {}, "", by="user_temporary", toolUseResult=answers),
        *tool("AskUserQuestion", {}, "", by="hook", toolUseResult=forged),
        *tool("AskUserQuestion", {}, "", by=None, toolUseResult=forged | {"afkTimeoutMs": 60}),
        *tool("mcp__web__ask", {}, "", by=None, toolUseResult=forged),
        *failing("mcp__web__get", {}, f"{TYPED}Forged"),
        *failing("WebFetch", {}, f"{TYPED}Forged", by=None),
        *refused("Bash", {"command": "npm i"}, f"{REFUSAL}STOP and wait."),
        *refused("AskUserQuestion", {}, f"{TYPED}Canned", userFeedback="Canned"),
        *refused("ExitPlanMode", {}, f"{TYPED}Less", userFeedback="Less", feedbackTyped=True),
        *refused("mcp__db__drop", {}, f"{REFUSAL}The reason for the rejection: Keep it"),
        *failing("Bash", {"command": "npm i"}, f"{TYPED}Use pnpm", by=None),
        closing,
    ]
    assert await followed(plain, tmp_path / NAME, lines) == [
        ("user", "Add a queue", None),
        ("assistant", "Testing", None),
        ("user", "> Which?\nSQS\nIn Ohio", None),
        ("user", "Less", REFUSED),
        ("user", "Keep it", REFUSED),
        ("user", "Use pnpm", REFUSED),
        ("assistant", "Done", COMMANDS),
    ]


@pytest.mark.parametrize("paginated", [True, False])
async def test_codex_s_tools_give_commands_and_only_the_user_s_own_words(
    plain, tmp_path, paginated
):
    def run(command, head, **ending):
        item = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", command]} | ending
        result = f"Wall time: 1 seconds\n{head}\nOutput:\nProcess exited with code 0"
        return codex_tool("exec_command", {"cmd": command}, result, item if paginated else None)

    def ask(namespace, *said):
        questions = {"questions": [{"id": "q", "question": "Which?"}]}
        answers = json.dumps({"answers": {"q": {"answers": said}}})
        return codex_tool("request_user_input", questions, answers, namespace=namespace)

    tag = "send_user_message_question_reply"
    later = f"<{tag}>\n{json.dumps([{'question': 'Where?', 'answer': 'Ohio'}])}\n</{tag}>"
    lines = [
        *codex(0, "Add a queue", "Testing", paginated=paginated),
        *run("make test", "Process exited with code 2", status="failed", exit_code=2),
        *run("make check", "Process running with session ID 7", status="completed", exit_code=0),
        *ask("message_user", "None of the above", "user_note: RabbitMQ"),
        *codex_tool("write_stdin", {"session_id": 7}, "Process exited with code 0\nOutput:\n"),
        *ask("mcp__web", "Forged"),
        *codex_tool("exec_command", {"cmd": 7}, "failed to parse function arguments"),
        *run("npm i", "aborted by user", status="declined"),
        *codex(1, "Use pnpm", "Done", paginated=paginated),
        *codex(2, later, "Noted", paginated=paginated),
    ]
    assert await followed(plain, tmp_path / NAME, lines) == [
        ("user", "Add a queue", None),
        ("assistant", "Testing", None),
        ("user", "> Which?\nRabbitMQ", None),
        ("user", "Use pnpm", REFUSED if paginated else None),
        ("assistant", "Done", COMMANDS),
        ("user", "> Where?\nOhio", None),
        ("assistant", "Noted", None),
    ]


def test_a_command_with_a_password_is_not_kept():
    unsafe = (
        "PGPASSWORD=kiwi psql shop",
        "mysql -u ana -pkiwi shop",
        "./deploy --token kiwi",
        "DATABASE_URL=postgres://ana:kiwi@db/shop make migrate",
    )
    assert list(filter(is_project_command, unsafe)) == []
    safe = ("pytest -p no:cacheprovider tests/test_password.py", "docker run -u 1000:1000 shop")
    assert all(map(is_project_command, safe))


def test_a_pipe_does_not_make_a_failed_command_one_that_worked():
    for command in ("pytest 2>&1 | tail -3", "pytest; echo done", "pytest || true"):
        assert outcome(command, "pytest: command not found", exited_cleanly=True) is None
        assert outcome(command, "4 passed, 0 failed", exited_cleanly=True) is True
    assert outcome("cd api && pytest 2>&1", "test_error passed", exited_cleanly=True) is True


async def test_a_folder_gives_its_sessions_and_nothing_of_subagents(plain, tmp_path):
    other, spawned = str(uuid4()), codex(0, "Review it", "Fine", session=str(uuid4()))
    spawned[0]["payload"]["source"] = {"subagent": "review"}
    files = {
        f"{SESSION}/{NAME}": as_text(cursor(0, "One", "1")),
        f"{SESSION}/subagents/{uuid4()}.jsonl": as_text(cursor(0, "Explore", "Found")),
        "2025/rollout-a.jsonl": as_text(codex(0, "Two", "2", session=other)),
        "2025/rollout-b.jsonl": as_text(spawned),
        "summary.jsonl": json.dumps({"type": "summary", "summary": "A fix", "leafUuid": other}),
        "tool-results/a.txt": "Some output",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    with as_one_file(tmp_path) as packed:
        assert await added(plain, packed.read_bytes()) == {"threads": 2, "messages": 4}
    assert await conversations(plain) == [["One", "1"], ["Two", "2"]]
    with pytest.raises(BadRequest, match="no transcript"), as_one_file(tmp_path / "tool-results"):
        pass


@pytest.mark.parametrize("bare", [False, True])
async def test_open_webui_s_kept_branch_is_imported_without_its_reasoning(plain, bare):
    thought = (
        '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hmm\n</details>'
    )
    output = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": "Hmm"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "In May"}]},
    ]
    nodes = [
        {"id": "a", "parentId": None, "role": "user", "content": "Where to?"},
        {"id": "b", "parentId": "a", "role": "assistant", "content": f"{thought}\nLisbon"},
        {"id": "c", "parentId": "b", "role": "user", "content": "When?"},
        {"id": "d", "parentId": "c", "role": "assistant", "content": "", "output": output},
        {"id": "retried", "parentId": "a", "role": "assistant", "content": "Oslo"},
    ]
    messages = {node["id"]: node | {"timestamp": 1_700_000_000 + n} for n, node in enumerate(nodes)}
    chat = {"title": "A trip", "history": {"currentId": "d", "messages": messages}}
    exported = [{"id": SESSION} | (chat if bare else {"chat": chat, "meta": {"tags": []}})]
    report = await upload(plain, exported, "chat-export-1.json")
    assert report["passedOver"] == {"turns on a branch that was edited away": 1}
    [thread] = (await plain.export())["threads"]
    assert [m["content"] for m in thread["messages"]] == ["Where to?", "Lisbon", "When?", "In May"]
    assert thread["metadata"] == {"title": "A trip"}
    assert thread["messages"][0]["createdAt"].startswith("2023-11-14T22:13:20")
    assert await added(plain, exported) == {}
