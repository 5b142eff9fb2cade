"""Starts real processes for a benchmark, and talks to Memshelf over HTTP."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
import psutil

# BENCHMARK_COMMAND names another installation's `memshelf`, such as an earlier release's.
MEMSHELF = os.environ.get("BENCHMARK_COMMAND", str(Path(sys.executable).with_name("memshelf")))
PASSWORD = "for this run only"
# The settings that give a server an admin with that password.
ADMIN = {"ADMIN_USERNAME": "admin", "ADMIN_PASSWORD": PASSWORD}


class PeakMemory:
    """The most resident memory that a process has had, in MB, sampled ten times a second."""

    def __init__(self, pid: int) -> None:
        self.pid, self.megabytes = pid, 0.0
        threading.Thread(target=self._watch, args=[psutil.Process(pid)], daemon=True).start()

    def _watch(self, process: psutil.Process) -> None:
        with suppress(psutil.Error):
            while True:
                self.megabytes = max(self.megabytes, process.memory_info().rss / 1e6)
                time.sleep(0.1)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def http_process(
    command: Sequence[str | Path], port: int, log: Path, environment: dict[str, str]
) -> Iterator[tuple[httpx2.Client, PeakMemory]]:
    """Run a server until the block ends. It is ready when /health answers."""
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=os.environ | environment, stdout=output, stderr=output
        )
    try:
        with httpx2.Client(
            base_url=f"http://127.0.0.1:{port}", timeout=3600, trust_env=False
        ) as http:
            while not _answers(http):
                if process.poll() is not None:
                    raise RuntimeError(f"it did not start: {log.read_text()[-600:]}")
                time.sleep(0.2)
            yield http, PeakMemory(process.pid)
    finally:
        process.terminate()
        process.wait()


def _answers(http: httpx2.Client) -> bool:
    try:
        return http.get("/health").is_success
    except httpx2.TransportError:
        return False


@contextmanager
def bare_insert(database_url: str, folder: Path) -> Iterator[httpx2.Client]:
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.bare_insert", str(port), database_url]
    with http_process(command, port, folder / "bare.log", {}) as (http, _):
        yield http


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the milliseconds that it took."""
    started = time.perf_counter()
    return call(), (time.perf_counter() - started) * 1000


def command_cost(arguments: Sequence[str | Path], settings: dict[str, str]) -> tuple[float, float]:
    """The milliseconds and the peak megabytes of one run of `memshelf`."""
    with subprocess.Popen([MEMSHELF, *arguments], env=os.environ | settings) as process:
        memory = PeakMemory(process.pid)
        code, ms = timed(process.wait)
    if code:
        raise RuntimeError(f"memshelf {arguments[0]} failed")
    return ms, memory.megabytes


def percentile(values: Sequence[float], share: int) -> float:
    return round(float(np.percentile(values, share)), 1)


@dataclass
class Memshelf:
    http: httpx2.Client
    memory: PeakMemory
    data_dir: Path
    # The settings that it was started with, for a command to share.
    environment: dict[str, str]

    def post(self, path: str, body: Any = None) -> Any:
        return self.http.post(path, json=body).raise_for_status().json()

    def log_in(self) -> str:
        """The `Authorization` header of the admin, on a server that was started with `ADMIN`."""
        login = self.post("/auth/login", {"username": "admin", "password": PASSWORD})
        return f"Bearer {login['token']}"

    def thread(self, dataset: str, **options: Any) -> str:
        created = self.post("/v1/threads", {"dataset": dataset, **options})
        return f"/v1/memory/working/threads/{created['threadId']}/messages"

    def load(self, dataset: str, turns: list[dict[str, Any]], **options: Any) -> list[str]:
        """Post one thread, and return its messages' ids."""
        replies = self.post(f"{self.thread(dataset, **options)}/batch", {"messages": turns})
        return [message["messageId"] for message in replies["messages"]]

    def recall(self, dataset: str, query: str, **options: Any) -> Any:
        reply = self.post("/v1/memory/recall", {"dataset": dataset, "query": query, **options})
        if reply["degraded"]:
            raise RuntimeError(f"recall was degraded: {reply['degraded']}")
        return reply

    def facts(self, dataset: str) -> list[dict[str, Any]]:
        """All that hold now."""
        path, facts = f"/v1/memory/semantic/datasets/{dataset}/facts", []
        more: dict[str, str] | None = {}
        while more is not None:
            page = self.http.get(path, params={"limit": "200"} | more).raise_for_status().json()
            facts += page["facts"]
            more = {"cursor": page["nextCursor"]} if page["nextCursor"] else None
        return facts

    def flush(self, dataset: str) -> None:
        left = self.post(f"/v1/memory/recall/datasets/{dataset}/flush", {"timeoutMs": 3_600_000})
        if any(left.values()):
            raise RuntimeError(f"jobs were left: {left}")

    def document(self, dataset: str, name: str) -> str:
        return f"/v1/memory/documents/datasets/{dataset}/documents/{name}"

    def put_document(self, dataset: str, name: str, body: bytes, **metadata: Any) -> Any:
        options = {"metadata": json.dumps(metadata)} if metadata else {}
        reply = self.http.put(self.document(dataset, name), content=body, params=options)
        return reply.raise_for_status().json()

    def wait_until_searchable(self, kind: str = "messages.index") -> None:
        jobs = f"/v1/jobs?kind={kind}&limit=1&status="
        while any(
            self.http.get(jobs + state).json()["jobs"]
            for state in ("pending", "running", "pending")
        ):
            time.sleep(0.25)


@contextmanager
def memshelf(folder: Path, program: str = MEMSHELF, /, **environment: str) -> Iterator[Memshelf]:
    """The default server, with local providers, on a data folder of its own."""
    port, log = free_port(), folder / "memshelf.log"
    environment = {
        "MEMSHELF_DATA_DIR": str(folder / "data"),
        "DATABASE_URL": "",
        "MEMSHELF_LLM": "local",
        "MEMSHELF_EMBEDDER": "local",
        "MEMSHELF_RERANK_DEADLINE_MS": "120000",
    } | environment
    command = [program, "serve", "--port", str(port)]
    with http_process(command, port, log, environment) as (http, memory):
        [key] = re.findall(r"ms_[0-9a-f]{64}", log.read_text())
        http.headers["Authorization"] = f"Bearer {key}"
        yield Memshelf(http, memory, folder / "data", environment)
