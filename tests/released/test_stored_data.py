"""The database, the backup and the exports that a release wrote open whole.

The workers' sweeps clear old rows away, so rows and replies are compared before any worker runs.
"""

import asyncio
import json

import pytest
from standardwebhooks import Webhook

from benchmarks import cluster
from tests.released.calls import answer, lasting
from tests.released.losses import lost_rows, lost_values
from tests.released.receiver import receiving
from tests.released.releases import RELEASES, read
from tests.released.tables import execute, load_dump, rows_of
from tests.support.citus import distribute_at, on_citus
from tests.support.service import Client, eventually, running_service

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


async def test_its_database_is_migrated_and_served(release, new_database, shell):
    url = await new_database(migrated=False)
    await load_dump(url, release)
    recorded = await rows_of(url)
    assert recorded
    assert [table for table, rows in recorded.items() if not rows] == []
    await asyncio.to_thread(shell.run, "migrate", DATABASE_URL=url)
    await assert_whole(release, url, recorded)


@on_citus
async def test_its_database_is_migrated_on_a_cluster(release, shell):
    async with cluster.scratch_database(cluster.COORDINATOR) as url:
        await load_dump(url, release)
        recorded = await rows_of(url)
        # Citus refused the tables of the release before this schema.
        await distribute_at(url, "0013")
        await asyncio.to_thread(shell.run, "migrate", DATABASE_URL=url)
        await assert_whole(release, url, recorded)


async def test_its_backup_is_restored_and_served(release, new_database, shell):
    dumped, url = await new_database(migrated=False), await new_database(migrated=False)
    await load_dump(dumped, release)
    recorded = await rows_of(dumped)
    del recorded["processes"]  # a backup leaves out which servers were running
    await asyncio.to_thread(shell.run, "restore", release / "backup.zip", DATABASE_URL=url)
    await assert_whole(release, url, recorded)


async def test_its_exports_are_imported(release, new_database):
    url, files = await new_database(), sorted(release.glob("export-*.json"))
    async with running_service(url, workers=False, embedder="none") as service:
        api = await service.project()
        for file in files:
            recorded = lasting(json.loads(file.read_text()))
            path = api.path("recall", "/import", recorded["dataset"])
            await api.call("POST", path, content=file.read_bytes())
            current = await api.export(recorded["dataset"])
            allow_for_resumed_work(recorded, current)
            assert_none(lost_values(recorded, current, file.name))
    async with running_service(url) as service:
        await assert_recalled(Client(service, None, api.key), read(release, "answers")["questions"])


def allow_for_resumed_work(recorded, current):
    """An import starts unfinished episodes again, and opens one for messages that had none."""
    for episode in recorded["episodes"]:
        if not episode["extractedAt"]:
            del episode["progress"]
    for thread in recorded["threads"]:
        if thread["coveredSequence"] < thread["lastSequence"]:
            del thread["coveredSequence"]
    known = {episode["episodeId"] for episode in recorded["episodes"]}
    current["episodes"] = [each for each in current["episodes"] if each["episodeId"] in known]


def allow_for_conversions(recorded):
    """What migrations rewrite. The calls and jobs that follow show that each still works."""
    erased = [*recorded.pop("erasures", []), *recorded.pop("erased_messages", [])]
    recorded["tombstones"] = list({row["key"]["id"]: row for row in erased}.values())
    for row in recorded["messages"]:
        model = row["columns"]["embedding_model"] or ""
        row["columns"]["embedding_model"] = model[:-7] if model.endswith("+tokens") else None
    for row in recorded["idempotency_keys"]:
        del row["columns"]["request_hash"]
        for reply in row["columns"]["replies"]:
            reply.pop("id", None)
    for row in recorded["users"]:
        if row["columns"]["password_hash"].startswith("scrypt$"):
            del row["columns"]["password_hash"]


def allow_for_deleted_facts(call):
    """The releases went on telling of a deleted or corrected fact, in entities and summaries."""
    if "/ana/episodes" in call["route"]:
        for episode in call["answer"]["body"]["episodes"]:
            episode["summary"] = episode["summary"] and episode["summary"].replace(
                " user: I like jazz.", ""
            )
            learnings = episode["keyLearnings"]
            episode["keyLearnings"] = learnings and [
                each for each in learnings if "jazz" not in each
            ]
    if call["route"].endswith("/ana/entities"):
        body = call["answer"]["body"]
        body["entities"] = [each for each in body["entities"] if each["name"] != "acme"]


def assert_none(losses):
    assert not losses, "\n".join(losses)


async def assert_whole(release, url, recorded):
    allow_for_conversions(recorded)
    assert_none(lost_rows(recorded, await rows_of(url)))
    answers = read(release, "answers")
    # A login lasts a week, so each is given back the time that has passed since it was made.
    await execute(url, "UPDATE logins SET expires_at = expires_at + (now() - created_at)")
    async with running_service(url, workers=False, embedder="none") as service:
        for call in answers["calls"]:
            now = await answer(service.http, call, answers["tokens"])
            allow_for_deleted_facts(call)
            assert_none(lost_values(call["answer"], now, f"{call['route']} as {call.get('as')}"))

    with receiving(200) as (receiver, deliveries):
        await execute(url, "UPDATE webhooks SET url = $1", receiver)
        async with running_service(url, webhook_networks="127.0.0.1") as service:
            api = Client(service, None, answers["tokens"]["key"])
            await assert_jobs_finish(api, [row["columns"] for row in recorded["jobs"]])
            await assert_recalled(api, answers["questions"] + answers["questions for a database"])
            # Counters go on from where they were.
            newest = max(row["columns"]["number"] for row in recorded["notes"])
            assert (await api.note("A new note"))["docId"] > newest
    assert Webhook(answers["tokens"]["webhook secret"]).verify(*deliveries[0])


async def assert_jobs_finish(api, jobs):
    waiting = {job["id"]: job for job in jobs if job["status"] != "completed"}
    assert {job["kind"] for job in waiting.values()} >= {job["kind"] for job in jobs}
    for job in waiting.values():
        if job["status"] == "failed":
            await api.call("POST", f"/v1/jobs/{job['id']}/retry")

    async def ended():
        now = [job for job in await api.jobs(limit=200) if job["jobId"] in waiting]
        return all(job["status"] in ("completed", "failed") for job in now) and now

    outcomes = {job["jobId"]: job["lastError"] or job["status"] for job in await eventually(ended)}
    assert outcomes == dict.fromkeys(waiting, "completed")


async def assert_recalled(api, questions):
    for dataset, question, words in questions:
        assert await api.flush(dataset) == {"pending": 0, "failed": 0}
        context = (await api.recall(question, dataset=dataset))["context"]
        assert words.lower() in context.lower(), context
