"""`memshelf serve` as several processes, on the embedded Postgres."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress

import httpx2
import psutil
import pytest

from benchmarks.server import MEMSHELF
from tests.support.commands import Server

SEVERAL = {"MEMSHELF_PROCESSES": "2", "MEMSHELF_EMBEDDER": "none"}


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def children(server):
    found = psutil.Process(server.process.pid).children()
    return [each for each in found if is_running(each) and "spawn_main" in str(each.cmdline())]


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def listening(server):
    port = server.http.base_url.port
    return [
        child
        for child in children(server)
        if any(
            each.status == "LISTEN" and each.laddr.port == port for each in child.net_connections()
        )
    ]


def test_they_share_a_port_and_metrics_and_a_dead_one_is_replaced(shell):
    with shell.serving(**SEVERAL) as server:
        server.use_key(server.banner)
        server.http.headers["Connection"] = "close"
        server.http.post(
            "/v1/memory/recall/datasets/d/import", json=[{"role": "user", "content": "I keep bees"}]
        ).raise_for_status()
        assert server.http.post("/v1/memory/recall/datasets/d/flush").json()["pending"] == 0
        assert len(children(server)) == 3
        servers = until(lambda: len(found := listening(server)) == 2 and found)

        # While one is frozen, only the other can answer.
        for frozen in servers:
            frozen.suspend()
            try:
                reply = server.http.post("/v1/memory/recall", json={"dataset": "d"})
            finally:
                frozen.resume()
            assert "user keeps bees" in reply.text
        recalls = 'memshelf_requests_total{route="recall",status="200"} 2.0'
        metrics = until(lambda: recalls in (text := server.http.get("/metrics").text) and text)
        assert re.search(r'job_attempts_total{kind="episode.extract",outcome="completed"}', metrics)
        assert re.findall(r"^memshelf_workers.*", metrics, re.MULTILINE) == ["memshelf_workers 1.0"]

        servers[0].kill()
        assert server.http.get("/health").is_success
        until(lambda: len(set(listening(server)) - set(servers)) == 1)

        everyone = children(server)
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait() == 0
        assert not any(map(is_running, everyone))
        assert shell.postgres_pid is None
        assert b"is serving" not in server.process.stdout.read()
        with pytest.raises(httpx2.ConnectError):
            server.http.get("/health")


def test_they_stop_if_the_command_is_killed(shell):
    with shell.serving(**SEVERAL, MEMSHELF_WORKERS="0") as server:
        everyone = until(lambda: len(found := listening(server)) == 2 and found)
        assert len(children(server)) == 2
        server.process.kill()
        until(lambda: not any(map(is_running, everyone)))
        assert shell.postgres_pid is None


def test_a_start_that_fails_says_why_once(shell):
    error = shell.run(
        "serve",
        "--processes",
        "3",
        code=1,
        MEMSHELF_DATABASE_URL=f"postgresql://u@/d?host={shell.folder}",
    )
    assert error.count("Cannot connect to Postgres") == 1
    assert "a number, or auto" in shell.run("serve", "--processes", "many", code=1)


def test_ctrl_c_during_the_start_stops_them_quietly(shell):
    with subprocess.Popen(
        [MEMSHELF, "serve"],
        cwd=shell.folder,
        env=shell.environment(**SEVERAL),
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        until(lambda: children(Server(process, "", None)))
        os.killpg(process.pid, signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert (process.returncode, shell.postgres_pid) == (0, None)
