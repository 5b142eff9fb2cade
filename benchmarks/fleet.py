"""Real processes that share one database, and can be killed: Postgres, PgBouncer and Memshelf."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import httpx2
import psutil

from app.config.settings import load_settings
from app.database.binaries import postgres_bin
from app.database.embedded import Cluster
from benchmarks.cluster import scratch_database, spread
from benchmarks.database import fetch
from benchmarks.server import ADMIN, MEMSHELF, PASSWORD, free_port


def pgbouncer_program() -> str | None:
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def signal_postgres(cluster: Cluster, number: signal.Signals) -> None:
    if postmaster := cluster.postmaster():
        for process in [postmaster, *postmaster.children()]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)


@dataclass
class Node:
    """One `memshelf serve` or `memshelf worker`. Its output is added to its log."""

    command: str
    environment: dict[str, str]
    log: Path
    port: int = field(default_factory=free_port)
    process: subprocess.Popen[bytes] = field(init=False)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def start(self) -> None:
        with self.log.open("a") as output:
            self.process = subprocess.Popen(
                [MEMSHELF, self.command, "--host", "127.0.0.1", "--port", str(self.port)],
                cwd=self.log.parent,
                env=os.environ | self.environment,
                stdout=output,
                stderr=output,
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    async def ready(self) -> None:
        async with asyncio.timeout(300), httpx2.AsyncClient(trust_env=False) as http:
            while self.process.poll() is None:
                with suppress(httpx2.TransportError):
                    if (await http.get(f"{self.url}/health/ready")).is_success:
                        return
                await asyncio.sleep(0.1)
        raise RuntimeError(f"{self.command} exited by itself: {self.log.read_text()[-800:]}")


@dataclass
class Fleet:
    folder: Path
    # None on Citus, whose nodes are started and stopped only by commands that the user gives.
    cluster: Cluster | None
    direct_url: str
    # Through PgBouncer, if there is one.
    url: str
    nodes: list[Node] = field(default_factory=list)

    def start(self, command: str, **environment: str) -> Node:
        settings = {
            "DATABASE_URL": self.url,
            **ADMIN,
            "MEMSHELF_LLM": "local",
            "MEMSHELF_EMBEDDER": "local",
        }
        node = Node(command, settings | environment, self.folder / f"{len(self.nodes)}.log")
        self.nodes.append(node)
        node.start()
        return node

    async def sql(self, statement: str) -> list[tuple[Any, ...]]:
        return await fetch(self.direct_url, statement)

    async def count(self, rows: str) -> int:
        return int((await self.sql(f"SELECT count(*) FROM {rows}"))[0][0])


@asynccontextmanager
async def fleet(*, pgbouncer: bool = False) -> AsyncIterator[Fleet]:
    with TemporaryDirectory(prefix="memshelf-", dir="/tmp") as name:
        folder = Path(name)
        # Under root, PgBouncer runs as the same unprivileged user as Postgres.
        folder.chmod(0o711)
        cluster = Cluster(folder, await postgres_bin(load_settings()))
        sockets = await cluster.start()
        direct = f"postgresql://memshelf@/postgres?host={quote(str(sockets))}&port="
        running = Fleet(
            folder, cluster, f"{direct}5432", direct + ("6432" if pgbouncer else "5432")
        )
        bouncer = None
        try:
            bouncer = await _start_pgbouncer(folder, sockets) if pgbouncer else None
            yield running
        finally:
            for node in running.nodes:
                node.kill()
            if bouncer:
                bouncer.kill()
                bouncer.wait()
            signal_postgres(cluster, signal.SIGCONT)
            await cluster.stop()


@asynccontextmanager
async def citus_fleet(coordinator: str) -> AsyncIterator[Fleet]:
    async with scratch_database(coordinator) as url:
        await spread(url)
        with TemporaryDirectory(prefix="memshelf-") as name:
            running = Fleet(Path(name), None, url, url)
            try:
                yield running
            finally:
                for node in running.nodes:
                    node.kill()


async def _start_pgbouncer(folder: Path, sockets: Path) -> subprocess.Popen[bytes]:
    """With few connections, taken in turn, so that nothing can rely on getting the same one."""
    program = pgbouncer_program() or sys.exit("PgBouncer is not installed.")
    config = folder / "pgbouncer.ini"
    config.write_text(
        f"[databases]\npostgres = host={sockets} port=5432 user=memshelf\n"
        f"[pgbouncer]\nunix_socket_dir = {sockets}\nlisten_port = 6432\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 8\nserver_round_robin = 1\n"
        "server_login_retry = 1\n"
    )
    user = ["-u", "nobody"] if os.geteuid() == 0 else []
    process = subprocess.Popen([program, "-q", *user, config])
    while not (sockets / ".s.PGSQL.6432").exists():
        if process.poll() is not None:
            raise RuntimeError("PgBouncer did not start")
        await asyncio.sleep(0.05)
    return process


async def new_project(http: httpx2.AsyncClient, node: Node, name: str) -> dict[str, str]:
    """The header with its key. Its threads get an episode after a pause of one second."""
    credentials = {"username": "admin", "password": PASSWORD}
    token = (await http.post(f"{node.url}/auth/login", json=credentials)).json()["token"]
    admin, base = {"Authorization": f"Bearer {token}"}, f"{node.url}/dashboard"
    created = await http.post(f"{base}/projects", json={"name": name}, headers=admin)
    project = created.json()["project"]["id"]
    settings = {"episodic": {"autoEpisodeIntervalMs": 1000}}
    await http.patch(f"{base}/projects/{project}/settings", json=settings, headers=admin)
    key = await http.post(
        f"{base}/api-keys", json={"name": name, "projectId": project}, headers=admin
    )
    return {"Authorization": f"Bearer {key.json()['key']}"}
