"""Runs the `memshelf` command of a checkout, on a data folder of its own."""

import asyncio
import gzip
import os
import re
import socket
import subprocess
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx2

# The one that tests.support.service signs in with.
ADMIN_PASSWORD = "correct horse"


@dataclass
class Release:
    checkout: Path
    folder: Path
    # API keys and logins, by a name for who holds them.
    tokens: dict = field(default_factory=dict)
    http: httpx2.AsyncClient | None = None

    def program(self, name):
        return self.checkout / ".venv" / "bin" / name

    def _process(self, **settings):
        own = {
            "MEMSHELF_DATA_DIR": str(self.folder / "data"),
            "MEMSHELF_WEBHOOK_NETWORKS": "127.0.0.1",
            "MEMSHELF_DRAIN_SECONDS": "0",
            "MEMSHELF_LOG_LEVEL": "error",
            "ADMIN_PASSWORD": ADMIN_PASSWORD,
            "HOST": "127.0.0.1",
            "PORT": "0",
            # The audit log names whoever runs a command.
            "LOGNAME": "an-operator",
        }
        return {"cwd": self.folder, "env": os.environ | own | settings, "text": True}

    def run(self, *arguments):
        return subprocess.check_output([self.program("memshelf"), *arguments], **self._process())

    @asynccontextmanager
    async def serving(self, **settings):
        command = [self.program("memshelf"), "serve"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, **self._process(**settings)
        ) as server:
            try:
                url = re.search(r"http://\S+", server.stdout.readline())[0]
                async with httpx2.AsyncClient(base_url=url, trust_env=False, timeout=120) as http:
                    self.http = http
                    await http.get("/health")
                    yield url
            finally:
                server.terminate()

    def bearer(self, who):
        return {"Authorization": f"Bearer {self.tokens[who]}"}

    async def call(self, route, body=None, who=None):
        who = who or ("key" if " /v1/" in route else "admin")
        headers = self.bearer(who) if who in self.tokens else {}
        reply = await self.http.request(*route.split(), json=body, headers=headers)
        assert reply.is_success, f"{route}: {reply.text}"
        return reply.json() if reply.content else None

    async def until_a_job(self, **wanted):
        async with asyncio.timeout(120):
            query = httpx2.QueryParams(wanted)
            while not (await self.call(f"GET /v1/jobs?{query}"))["jobs"]:
                await asyncio.sleep(0.1)

    @property
    def database_url(self):
        """Of the embedded Postgres, which is up while the server is."""
        return f"postgresql://memshelf@/postgres?host={self.folder}/data/postgres"

    def dump(self):
        """Plain SQL, gzipped, without psql's own commands or this machine's name."""
        postgres = (self.folder / "data/postgres/postmaster.opts").read_text().partition(' "')[0]
        options = ["--no-owner", "--no-comments", "--column-inserts", "--rows-per-insert=100"]
        command = [Path(postgres).with_name("pg_dump"), *options, self.database_url]
        sql = subprocess.check_output(command, text=True)
        sql = re.sub(
            r"^(--.*|\\(un)?restrict .*|SET transaction_timeout .*)\n+", "", sql, flags=re.M
        )
        sql = sql.replace(f"'serve', '{socket.gethostname()}'", "'serve', 'a-host'")
        return gzip.compress(sql.encode(), mtime=0)
