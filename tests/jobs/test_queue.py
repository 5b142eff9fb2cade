from uuid import UUID

from app.jobs import queue
from app.server.background import background_work
from tests.support.service import eventually, running_service
from tests.support.stand_in import digest, fact, rate_limited


async def claim(service, after=UUID(int=0), lease_seconds=60):  # noqa: B008
    return await queue.claim(service.runtime.db, lease_seconds=lease_seconds, after=after)


async def ended_thread(api, text):
    thread = await api.thread()
    await api.add(thread, text)
    await api.call("POST", f"/v1/threads/{thread}/end")


async def test_a_dead_worker_s_job_is_done_once_and_its_late_result_refused(new_database):
    async with running_service(await new_database(), workers=False, embedder="none") as service:
        api = await service.project()
        await ended_thread(api, "I play the oboe")
        abandoned = await claim(service, lease_seconds=0.2)
        async with background_work(service.runtime):
            assert await api.flush() == {"pending": 0, "failed": 0}
        assert await api.triples() == ["user plays the oboe"]
        assert [job["attempts"] for job in await api.jobs()] == [1, 2]
        async with service.runtime.db.write() as session:
            assert not await queue.complete(session, abandoned)


async def test_a_job_that_keeps_killing_workers_ends_failed(new_database):
    async with running_service(await new_database(), workers=False, embedder="none") as service:
        api = await service.project(episodic={"maxRetries": 0})
        await ended_thread(api, "poison")
        job = await claim(service, lease_seconds=0)
        async with service.runtime.db.write() as session:
            await queue.reclaim_expired(session, job.dataset_id)
        await claim(service, lease_seconds=0)
        async with background_work(service.runtime):
            assert await api.flush() == {"pending": 0, "failed": 1}
        assert (await api.episodes())[0]["error"].startswith("lease_expired")
        # The deaths may have had another cause, so it gets a few more chances later.
        assert await service.sql("SELECT 1 FROM jobs WHERE revive_at > now()")


async def test_projects_take_turns(new_database):
    async with running_service(await new_database(), workers=False, embedder="none") as service:
        busy, quiet = await service.project(), await service.project()
        for api in [busy] * 5 + [quiet]:
            await ended_thread(api, "hello")
        first = await claim(service)
        second = await claim(service, first.project_id)
        assert {str(first.project_id), str(second.project_id)} == {
            busy.project_id,
            quiet.project_id,
        }


async def test_a_rate_limit_is_waited_out_without_spending_attempts(gemini, model):
    await gemini.configure(episodic={"maxRetries": 0})
    reply = digest(fact("keeps", "bees", "I keep bees"))
    model.scripts["digest"] = [
        rate_limited("3600s"),
        rate_limited("0.05s"),
        rate_limited("0s"),
        reply,
    ]
    await ended_thread(gemini, "I keep bees")

    async def waiting():
        return [job for job in await gemini.jobs(status="pending") if job["lastError"]]

    [job] = await eventually(waiting)
    assert job["lastError"].startswith("rate_limited")
    due = "SELECT run_at > now() + interval '59 min' FROM jobs WHERE id = :id"
    assert await gemini.service.sql(due, id=job["jobId"]) == [(True,)]
    assert await gemini.found("bees") == ["I keep bees"]
    await gemini.service.sql("UPDATE jobs SET run_at = now() WHERE id = :id", id=job["jobId"])
    assert await gemini.flush() == {"pending": 0, "failed": 0}
    assert (await gemini.triples(), len(model.requests["digest"])) == (["user keeps bees"], 4)
