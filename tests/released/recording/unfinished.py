"""Leaves a failed job, and a waiting job of every kind."""

import asyncpg

from tests.released.recording.memory import flush, say

# As in memory.py, once the jobs are done.
QUESTIONS = [
    ("ben", "What do I keep?", "user keeps bees"),
    ("ben", "Where do I work?", "user works at globex"),
    ("cleo", "What do I play?", "user plays chess"),
]
# An export holds no jobs, and an import does not read its notes for facts.
QUESTIONS_FOR_A_DATABASE = [("ben", "What do I speak?", "user speaks welsh")]
_KINDS = {
    *("messages.index", "notes.index", "derived.index", "episode.summarise", "episode.extract"),
    *("claim.review", "thread.compact", "note.extract", "note.narrate", "webhook.deliver"),
    "documents.index",
    "records.index",
}


async def fail_a_job(release):
    """On a server whose language model refuses."""
    thread, _ = await say(release, "cleo", "I play chess")
    await release.call(f"POST /v1/threads/{thread}/end")
    await release.until_a_job(status="failed")


async def interrupt_an_extraction(release, project, refusing_url):
    """Its episode also leaves a webhook's call to be made again. Return the webhook's secret."""
    async with release.serving():
        await flush(release)
        hook = await release.call(
            f"POST /dashboard/projects/{project}/webhooks", {"url": refusing_url}
        )
        # The lock holds the extraction back until the server, and its Postgres, have stopped.
        database = await asyncpg.connect(release.database_url)
        await database.execute("BEGIN; LOCK TABLE claims IN EXCLUSIVE MODE")
        thread, _ = await say(release, "ben", "I keep bees")
        await release.call(f"POST /v1/threads/{thread}/end")
        await release.until_a_job(dataset="ben", kind="episode.extract", status="running")
    database.terminate()
    return hook["secret"]


async def queue_the_rest(release):
    """On a server with no workers, and with a language model, which leaves compaction to a job."""
    call, notes = release.call, "/v1/memory/notes/datasets/ben"
    thread, _ = await say(release, "ben", "Hello", "Never mind", "Goodbye", autoCompactThreshold=2)
    await call(f"POST /v1/threads/{thread}/end")
    timer = {"episodic": {"autoEpisodeIntervalMs": 1000}}
    await say(release, "ben", "I work at Globex", settings=timer)
    fact = {"subject": "user", "predicate": "owns", "object": "a canoe"}
    await call("POST /v1/memory/semantic/datasets/ben/facts", fact)
    note = {"content": "I speak Welsh.", "extractFacts": True, "turnId": "turn-1"}
    await call(f"POST {notes}/notes", note)
    await call(f"POST {notes}/narratives", {"turnId": "turn-1"})
    (release.folder / "hives.html").write_text("<h1>Hives</h1><p>Inspect them weekly.</p>")
    release.run("import", "hives.html", "--dataset", "ben", "--project", "Shop", "--no-wait")
    hive = {"data": {"frames": 10, "kilos": 1.0}, "validAt": "2024-05-01", "metadata": {"a": 1}}
    await call("PUT /v1/memory/records/datasets/ben/records/hive/H-1", hive)
    waiting = (await call("GET /v1/jobs?status=pending"))["jobs"]
    assert {job["kind"] for job in waiting} == _KINDS
