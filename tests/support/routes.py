"""What it takes to call every route in the OpenAPI document."""

import re

from tests.support.handbook import put
from tests.support.records import put_record

MARKER = "Zanzibar"
PUBLIC = {"/health", "/health/live", "/health/ready", "/metrics", "/auth/login", "/auth/browser"}
# One body that every route accepts, since unknown fields are dropped.
BODY = {
    "role": "user",
    "content": "I keep bees",
    "messages": [{"role": "user", "content": "I keep bees"}],
    "metadata": {"k": 1},
    "query": f"Where is {MARKER}?",
    "question": "Where do ferries sail?",
    "include": ["raw", "messages", "notes", "episodes", "synthesis", "explain"],
    "subject": "user",
    "predicate": "likes",
    "object": "golf",
    "scope": "long_term",
    "olderThanDays": 1,
    "turnId": "t1",
    "thread": "chat-1",
    "data": {"plan": "Pro"},
    "records": [{"type": "plan", "id": "1", "data": {}}],
}


def query_for(method, path, project_id):
    """A write takes only the options that it needs. A read also searches for the marker."""
    project = {"projectId": project_id}
    if method == "GET" and not path.endswith("/export"):
        return project | {"q": MARKER}
    return project if path.startswith("/dashboard/v1") else {}


async def all_routes(service):
    paths = (await service.http.get("/openapi.json")).json()["paths"]
    return [
        # An entity has a `name` too.
        (method.upper(), re.sub(r"(document|brief)s/{name}", r"\1s/{\1}", path))
        for path, methods in paths.items()
        for method in methods
    ]


async def seeded(service):
    """A project with one of everything, and the ids that fill in a path."""
    api = await service.project()
    [message] = await api.tell(f"I collect {MARKER} stamps")
    ids = {
        "dataset": api.dataset,
        "threadId": message["threadId"],
        "messageId": message["messageId"],
        "rowId": message["messageId"],
        "noteId": (await api.note(f"{MARKER} is an island"))["noteId"],
        "factId": (await api.facts())[0]["factId"],
        "episodeId": (await api.episodes())[0]["episodeId"],
        "jobId": (await api.jobs())[0]["jobId"],
        "name": MARKER,
        "document": "travel/islands.md",
        "brief": "travel",
        "type": "ticket",
        "id": "T-1",
    }
    await api.put_brief(ids["brief"], f"What about {MARKER}?")
    await put(api, ids["document"], f"# Islands\n\nFerries sail to {MARKER} daily.")
    await put_record(api, "ticket T-1", {"about": MARKER})
    await api.flush()
    return api, ids
