"""The calls whose replies are recorded. None of them depends on the day on which it is made."""

from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from tests.released.recording.accounts import PASSWORDS
from tests.released.recording.memory import WORKING

DATASETS = ("ana", "org/zoë", "ben", "cleo")


async def calls_to_record(release, project):
    calls = [{"route": f"GET {path}", "as": "admin"} for path in _dashboard_paths(project)]
    calls.append({"route": "GET /v1/jobs?limit=200", "as": "key"})
    for dataset in DATASETS:
        calls += [{"route": r, "as": "key"} async for r in _dataset_routes(release, dataset)]
    return calls + list(_access_calls(release, project))


def _dashboard_paths(project):
    yield from (f"/dashboard/{name}" for name in ("users", "projects", "api-keys"))
    yield from (f"/dashboard/audit?action={name}" for name in ("create_user", "create_api_key"))
    yield f"/dashboard/audit?projectId={project}&dataset=gone"
    today = datetime.now(UTC).date()
    usage = f"usage/logs?from={today - timedelta(1)}&to={today + timedelta(1)}&dataset=cleo"
    for rest in ("settings", "webhooks", "browse/datasets", "browse/datasets/ana/graph", usage):
        yield f"/dashboard/projects/{project}/{rest}"


async def _dataset_routes(release, dataset):
    name = quote(dataset, safe="")
    threads = f"GET /v1/threads?dataset={name}"
    facts = f"GET /v1/memory/semantic/datasets/{name}/facts"
    yield threads
    for thread in (await release.call(threads))["threads"]:
        yield f"GET {WORKING}/{thread['threadId']}/messages"
        yield f"POST {WORKING}/{thread['threadId']}/prepare"
    yield facts
    yield f"{facts}?validAt=2023-06-01"
    for fact in (await release.call(f"{facts}?includeInvalidated=true"))["facts"]:
        yield f"{facts}/{fact['factId']}/history"
    yield f"GET /v1/memory/semantic/datasets/{name}/entities"
    yield f"GET /v1/memory/episodic/datasets/{name}/episodes?status=all"
    yield f"GET /v1/memory/notes/datasets/{name}/notes"
    yield f"GET /v1/memory/recall/datasets/{name}/recent"


def _access_calls(release, project):
    """Each credential still opens what it opened, and no more."""
    for name, password in PASSWORDS.items():
        yield {"route": "POST /auth/login", "json": {"username": name, "password": password}}
    for who in release.tokens:
        if who.endswith("key"):
            notes = "/v1/memory/notes/datasets"
            routes = [f"GET {notes}/ana/notes", f"GET {notes}/ben/notes"]
        else:
            routes = ["GET /auth/me", "GET /dashboard/projects", "GET /dashboard/users"]
        yield from ({"route": route, "as": who} for route in routes)
    snapshot = "/v1/memory/notes/datasets/ana/snapshots"
    yield {"route": f"POST {snapshot}", "as": "narrow key"}
    yield {"route": f"POST /dashboard/projects/{project}{snapshot}", "as": "vic"}
