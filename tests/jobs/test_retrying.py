async def test_all_failed_jobs_within_reach_are_retried_at_once(gemini, model):
    other = await gemini.service.project(episodic={"maxRetries": 0})
    await gemini.configure(episodic={"maxRetries": 0})
    model.scripts["digest"] = ["not JSON"] * 5
    for api, dataset in [*((gemini, name) for name in "abcc"), (other, "a")]:
        await api.add(await api.thread(dataset=dataset), "I keep bees")
        await api.flush(dataset)

    async def retried(api, status=200, **which):
        return (await api.call("POST", "/v1/jobs/retry", which, status)).get("retried")

    bound = await gemini.with_key(dataset="a")
    await retried(bound, 403, dataset="b")
    assert await retried(gemini, kind="notes.index") == 0
    assert await retried(bound) == 1
    assert await retried(gemini, dataset="b") == 1
    assert await retried(gemini) == 2
    for dataset in "abc":
        assert await gemini.flush(dataset) == {"pending": 0, "failed": 0}
    assert len(await other.jobs(status="failed")) == 1
