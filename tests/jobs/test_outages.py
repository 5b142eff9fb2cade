"""A job that failed in an outage goes again by itself."""

from tests.support.service import eventually
from tests.support.stand_in import digest, fact, gemini_reply, google_error

DOWN = google_error(503, "UNAVAILABLE", "The model is overloaded.")


async def fail_in(api, dataset, text):
    await api.add(await api.thread(dataset=dataset), text)
    assert await api.flush(dataset) == {"pending": 0, "failed": 1}


async def let_time_pass(api, dataset):
    [(dataset_id,)] = await api.service.sql(
        "SELECT id FROM datasets WHERE name = :name AND project_id = :project",
        name=dataset,
        project=api.project_id,
    )
    due = "UPDATE jobs SET revive_at = now() WHERE dataset_id = :id AND revive_at IS NOT NULL"
    return await api.service.sql(f"{due} RETURNING 1", id=dataset_id)


async def test_when_one_revived_job_succeeds_the_others_follow(gemini, model):
    await gemini.configure(episodic={"maxRetries": 0})
    model.scripts["digest"] += [DOWN] * 3 + [digest(fact("keeps", "bees", "I keep bees"))] * 2
    for dataset in ("a", "b"):
        await fail_in(gemini, dataset, "I keep bees")
    for attempts in (3, 5):  # the provider is still down the first time
        assert await let_time_pass(gemini, "a")
        await eventually(lambda: len(model.requests["digest"]) == attempts, 20)  # noqa: B023
        await gemini.flush("a")
    for dataset in ("a", "b"):
        assert await gemini.flush(dataset) == {"pending": 0, "failed": 0}
        assert await gemini.triples(dataset) == ["user keeps bees"]


async def test_a_job_that_failed_on_its_own_account_stays_failed(gemini, model):
    await gemini.configure(episodic={"maxRetries": 0})
    model.scripts["digest"].append(gemini_reply("not JSON"))
    await fail_in(gemini, "a", "I keep bees")
    assert await let_time_pass(gemini, "a") == []


async def test_a_job_s_calls_are_charged_to_the_key_that_caused_them(gemini, model):
    await gemini.configure(episodic={"autoEpisodeIntervalMs": 1000})
    other = await gemini.with_key()
    await other.add(await gemini.thread(), "I keep bees")
    await eventually(lambda: gemini.episodes("completed"))
    await gemini.service.runtime.flush_logs()
    keys = "SELECT DISTINCT kind, api_key_id::text FROM usage_logs WHERE project_id = :project"
    charged = await gemini.service.sql(f"{keys} AND kind <> 'span'", project=gemini.project_id)
    assert sorted(charged) == [("embed", other.key_id), ("llm", other.key_id)]
