import json
import os
import re
import signal
import socket
import time

import psutil

WORDS_ONLY = {"MEMSHELF_EMBEDDER": "none"}


def kill_postgres(shell):
    postmaster = psutil.Process(shell.postgres_pid)
    for process in [postmaster, *postmaster.children()]:
        process.kill()


def test_first_boot_clean_stops_and_kill_9(shell):
    with shell.serving(**WORDS_ONLY) as server:
        first = server.banner
        server.use_key(first)
        password = re.search(r"Admin password: (\S+)", first)[1]
        assert server.http.post(
            "/auth/login", json={"username": "admin", "password": password}
        ).is_success
        thread = server.http.post("/v1/threads", json={"dataset": "d"}).json()["threadId"]
        messages = f"/v1/memory/working/threads/{thread}/messages"
        server.http.post(
            messages, json={"role": "user", "content": "I keep bees"}
        ).raise_for_status()
        kill_postgres(shell)
        # The server starts it again by itself.
        while (reply := server.http.get(messages)).status_code == 503:
            time.sleep(0.1)
        assert reply.json()["total"] == 1
        server.process.kill()
        kill_postgres(shell)
    with shell.serving(**WORDS_ONLY) as server:
        assert "ms_" not in server.banner
        assert "password" not in server.banner
        orphan = shell.postgres_pid
        server.process.kill()
    for number in (signal.SIGINT, signal.SIGTERM):
        with shell.serving(**WORDS_ONLY) as server:
            assert (shell.postgres_pid == orphan) == (number == signal.SIGINT)
            server.use_key(first)
            server.http.post("/v1/memory/recall/datasets/d/flush")
            assert (
                "user keeps bees"
                in server.http.post("/v1/memory/recall", json={"dataset": "d"}).text
            )
            server.process.send_signal(number)
            assert (server.process.wait(), shell.postgres_pid) == (0, None)


def test_commands_work_with_the_server_down_and_up(shell):
    message = {
        "role": "user",
        "content": "I adopted a dog yesterday",
        "createdAt": "2021-03-10T09:00:00+12:00",
    }
    (shell.folder / "a.jsonl").write_text(json.dumps(message))
    assert "1 thread, 1 message" in shell.run(
        "import", "a.jsonl", "--dataset", "ana", TZ="America/Anchorage"
    )
    assert shell.postgres_pid is None
    with shell.serving() as server:
        assert "Admin password" in server.banner
        question = ("recall", "When did I get my pet?", "--dataset", "ana")
        block, modules = shell.run_listing_imports(*question)
        assert "adopted a dog.  (valid: 2021-03-09" in block
        assert not modules & {"sqlalchemy", "numpy", "onnxruntime"}
        assert (shell.data / "sockets").stat().st_mode & 0o777 == 0o700
        # With other models than the server's, the command does the work itself.
        assert "sqlalchemy" in shell.run_listing_imports(*question, **WORDS_ONLY)[1]
        shell.run("export", "--dataset", "ana", "-o", "ana.json", **WORDS_ONLY)
        assert "1 fact" in shell.run("import", "ana.json", "--dataset", "copy", **WORDS_ONLY)
        assert "2 episode(s)" in shell.run("reprocess", **WORDS_ONLY)
        server.use_key(shell.run("create-key"))
        assert (
            server.http.post("/v1/memory/recall", json={"dataset": "copy"}).json()["factCount"] == 1
        )
        login = {"username": "admin", "password": shell.run("reset-password").strip()}
        assert server.http.post("/auth/login", json=login).is_success
        assert "Known: " in shell.run("recall", "x", "--dataset", "anna", code=1)
    assert not list((shell.data / "sockets").iterdir())
    alone, modules = shell.run_listing_imports(*question)
    assert alone == block
    assert not modules & {"fastapi", "alembic", "apscheduler", "opentelemetry", "app.transfer"}


def test_help_imports_only_the_command_line(shell):
    text, modules = shell.run_listing_imports("--help")
    assert "recall" in text
    assert not modules & {"asyncio", "pydantic", "sqlalchemy", "structlog", "numpy"}
    ours = {name for name in modules if name.startswith("app.")}
    assert {name.split(".")[1] for name in ours} == {"cli"}


def test_every_bad_setting_is_listed(shell):
    error = shell.run(
        "serve",
        code=1,
        PORT="x",
        DATABASE_URL="mysql://u:hunter2@h/d",
        MEMSHELF_WORKERS="-1",
        MEMSHELF_LLM="gemini",
    )
    assert sorted(re.findall(r"^  (\w+):", error, re.MULTILINE)) == [
        "DATABASE_URL",
        "MEMSHELF_LLM",
        "MEMSHELF_WORKERS",
        "PORT",
    ]
    assert "hunter2" not in error


def test_a_busy_port_says_what_to_do(shell):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in shell.run("serve", code=1, PORT=str(taken.getsockname()[1]))


async def test_a_failed_download_says_what_to_do(shell, new_database):
    settings = {
        "DATABASE_URL": await new_database(),
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(shell.folder),
    }
    assert "MEMSHELF_EMBEDDER=none" in shell.run("serve", code=1, **settings)


def test_a_damaged_store_is_an_error_and_never_an_empty_memory(shell):
    shell.run("migrate")
    (shell.data / "postgres" / "global" / "pg_control").write_bytes(os.urandom(8192))
    assert "did not start" in shell.run("create-key", code=1)
