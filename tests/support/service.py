"""A real service in the test's own process, and a client for one project of it."""

import asyncio
from contextlib import asynccontextmanager, nullcontext
from copy import copy
from dataclasses import dataclass
from urllib.parse import quote
from uuid import uuid4

import httpx2
from sqlalchemy import text

from app.config.settings import Settings
from app.database.models import Base
from app.runtime import Runtime, open_runtime
from app.server.api import create_app
from app.server.background import background_work
from app.tenancy.accounts.operators import create_first_admin
from benchmarks.provider import listening

PASSWORD = "correct horse"


async def eventually(check, seconds=60):
    """Poll until `check` gives something true, and return that."""
    async with asyncio.timeout(seconds):
        while True:
            result = check()
            if result := await result if asyncio.iscoroutine(result) else result:
                return result
            await asyncio.sleep(0.02)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@dataclass
class Service:
    runtime: Runtime
    url: str
    http: httpx2.AsyncClient
    admin: dict

    async def operator(self, method, path, json=None, status=200, **options):
        reply = await self.http.request(method, path, json=json, headers=self.admin, **options)
        assert reply.status_code == status, reply.text
        return reply.json() if reply.content else None

    async def project(self, **settings):
        project = (await self.operator("POST", "/dashboard/projects", {"name": "test"}, 201))[
            "project"
        ]
        body = {"name": "test", "projectId": project["id"]}
        key = (await self.operator("POST", "/dashboard/api-keys", body, 201))["key"]
        client = Client(self, project["id"], key)
        if settings:
            await client.configure(**settings)
        return client

    async def log_in(self, username, password=PASSWORD):
        body = {"username": username, "password": password}
        return await self.http.post("/auth/login", json=body)

    async def user(self, **access):
        """A new operator, with the header that holds their login."""
        body = {"username": f"user-{uuid4().hex[:8]}", "password": PASSWORD} | access
        user = (await self.operator("POST", "/dashboard/users", body, 201))["user"]
        return user | {"headers": bearer((await self.log_in(user["username"])).json()["token"])}

    async def sql(self, statement, **values):
        async with self.runtime.db.write() as session:
            result = await session.execute(text(statement), values)
            return result.all() if result.returns_rows else None

    async def waiting_for_locks(self):
        sessions = (
            "citus_stat_activity" if self.runtime.db.traits.distributed else "pg_stat_activity"
        )
        waiting = "wait_event_type = 'Lock' AND datname = current_database()"
        return await self.sql(f"SELECT 1 FROM {sessions} WHERE {waiting}")

    async def tables_containing(self, word):
        """In every project of the service, so pass a word that no other test stores."""
        await self.runtime.flush_logs()
        query = "SELECT 1 FROM {} t WHERE t::text ILIKE :word LIMIT 1"
        return [
            t for t in Base.metadata.tables if await self.sql(query.format(t), word=f"%{word}%")
        ]


@asynccontextmanager
async def running_service(database_url, *, workers=True, **settings):
    values = {"DATABASE_URL": database_url, "ADMIN_PASSWORD": PASSWORD, "job_retry_seconds": 0.02}
    async with open_runtime(Settings(_env_file=None, **values | settings)) as runtime:
        async with runtime.db.write() as session:
            await create_first_admin(session, runtime.settings)
        async with (
            background_work(runtime) if workers else nullcontext(),
            listening(create_app(runtime)) as url,
            httpx2.AsyncClient(base_url=url, timeout=120, trust_env=False) as http,
        ):
            login = await http.post("/auth/login", json={"username": "admin", "password": PASSWORD})
            yield Service(runtime, url, http, bearer(login.json()["token"]))


class Client:
    def __init__(self, service, project_id, key):
        self.service, self.project_id, self.key = service, project_id, key
        self.dashboard = f"/dashboard/projects/{project_id}"
        self.dataset = f"user-{uuid4().hex[:8]}"

    def path(self, area, rest="", dataset=None):
        return f"/v1/memory/{area}/datasets/{quote(dataset or self.dataset, safe='')}{rest}"

    async def send(self, method, path, json=None, headers=None, **options):
        headers = bearer(self.key) | (headers or {})
        return await self.service.http.request(method, path, json=json, headers=headers, **options)

    async def call(self, method, path, json=None, status=200, **options):
        reply = await self.send(method, path, json, **options)
        assert reply.status_code == status, reply.text
        return reply.json()

    async def get(self, path, **params):
        return await self.call("GET", path, params=params)

    async def configure(self, **settings):
        return await self.service.operator("PATCH", f"{self.dashboard}/settings", settings)

    async def usage(self, rest="", **params):
        return await self.service.operator("GET", f"{self.dashboard}/usage{rest}", params=params)

    async def with_key(self, **limits):
        """The same project and dataset, through another key."""
        body = {"name": "limited", "projectId": self.project_id} | limits
        created = await self.service.operator("POST", "/dashboard/api-keys", body, 201)
        other = copy(self)
        other.key, other.key_id = created["key"], created["apiKey"]["id"]
        return other

    async def operator_as(self, role):
        return await self.service.user(memberships=[{"projectId": self.project_id, "role": role}])

    async def thread(self, **body):
        created = await self.call("POST", "/v1/threads", {"dataset": self.dataset} | body, 201)
        return created["threadId"]

    async def add(self, thread, content, at=None, **body):
        body = (
            {"role": "user", "content": content} | ({"createdAt": moment(at)} if at else {}) | body
        )
        return await self.call("POST", working(thread, "/messages"), body, 201)

    async def tell(self, *contents, at=None, dataset=None, **body):
        """Say things in a new thread, and wait until they have been read."""
        thread = await self.thread(dataset=dataset or self.dataset)
        replies = [await self.add(thread, content, at, **body) for content in contents]
        assert await self.flush(dataset) == {"pending": 0, "failed": 0}, await self.jobs()
        return replies

    async def chat(self, *turns, at=None, dataset=None):
        """One new thread. A turn that starts with "A: " is the assistant's. Returns its id."""
        thread = await self.thread(dataset=dataset or self.dataset)
        for turn in turns:
            role = "assistant" if turn.startswith("A: ") else "user"
            await self.add(thread, turn.removeprefix("A: "), at, role=role)
        assert await self.flush(dataset) == {"pending": 0, "failed": 0}, await self.jobs()
        return thread

    async def prepare(self, thread, **body):
        return await self.call("POST", working(thread, "/prepare"), body)

    async def block(self, query=None, **body):
        return (await self.recall(query, **body))["context"]

    async def flush(self, dataset=None, **body):
        return await self.call("POST", self.path("recall", "/flush", dataset), body)

    async def jobs(self, **params):
        return (await self.get("/v1/jobs", **params))["jobs"]

    async def facts(self, dataset=None, **params):
        return (await self.get(self.path("semantic", "/facts", dataset), limit=200, **params))[
            "facts"
        ]

    async def triples(self, dataset=None, **params):
        facts = await self.facts(dataset, **params)
        return sorted(f"{f['subject']} {f['predicate']} {f['object']}".lower() for f in facts)

    async def profile(self):
        """Its facts, as text."""
        sections = (await self.recall(include=["profile"]))["profile"]
        facts = [*sections["identity"], *sections["constraints"], *sections["requests"]]
        return [f"{f['subject']} {f['predicate']} {f['object']}" for f in facts]

    async def write_fact(self, predicate, value, subject="user", **body):
        body |= {"subject": subject, "predicate": predicate, "object": value}
        return (await self.call("POST", self.path("semantic", "/facts"), body, 201))["fact"]

    async def episodes(self, status="all", **params):
        return (await self.get(self.path("episodic", "/episodes"), status=status, **params))[
            "episodes"
        ]

    async def recall(self, query=None, **body):
        return await self.call(
            "POST", "/v1/memory/recall", {"dataset": self.dataset, "query": query} | body
        )

    async def found(self, query, **body):
        return [
            m["content"]
            for m in (await self.recall(query, include=["messages"], **body))["messages"]
        ]

    async def note(self, content, status=201, **body):
        saved = await self.call(
            "POST", self.path("notes", "/notes"), {"content": content} | body, status
        )
        return saved.get("note", saved)

    async def age_note(self, note):
        long_ago = "updated_at = '2020-01-01', last_seen_at = '2020-01-01'"
        await self.service.sql(f"UPDATE notes SET {long_ago} WHERE id = :id", id=note["noteId"])

    async def put_brief(self, name, question, status=201):
        path = self.path("briefs", f"/briefs/{name}")
        return await self.call("PUT", path, {"question": question}, status)

    async def export(self, dataset=None):
        exported = await self.get(self.path("recall", "/export", dataset))
        del exported["exportedAt"]
        return exported


def working(thread, rest):
    return f"/v1/memory/working/threads/{thread}{rest}"


def moment(day):
    return day if "T" in day else f"{day}T12:00:00Z"
