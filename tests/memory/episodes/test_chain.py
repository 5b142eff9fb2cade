import pytest

from tests.support.stand_in import digest, google_error

DOWN = google_error(400, "INVALID_ARGUMENT", "The model is down.")


async def say(api, model, thread, text, reply):
    model.scripts["digest"] = [reply]
    await api.add(thread, text)
    await api.flush()


async def retry(api, model, job, *summaries):
    """Returns the prompts, one for each summary that the model is to give."""
    model.reset()
    model.scripts["digest"] = [digest(summary=summary) for summary in summaries]
    await api.call("POST", f"/v1/jobs/{job['jobId']}/retry")
    await api.flush()
    assert len(model.requests["digest"]) == len(summaries)
    return [str(request["contents"]) for request in model.requests["digest"]]


async def current(api):
    return [episode["summary"] for episode in await api.episodes("completed")]


@pytest.fixture
async def thread(gemini):
    await gemini.configure(episodic={"maxRetries": 0})
    return await gemini.thread()


async def test_retrying_the_newer_window_first_gives_one_summary_of_both(gemini, model, thread):
    for text in ("first", "second"):
        await say(gemini, model, thread, text, DOWN)
    newer, older = await gemini.jobs(status="failed")
    await retry(gemini, model, newer, "Only herons.")
    _, again = await retry(gemini, model, older, "Only otters.", "Otters and herons.")
    assert "Only otters." in again
    assert await current(gemini) == ["Otters and herons."]


async def test_a_late_summary_rolls_through_every_later_one(gemini, model, thread):
    for reply in (digest(summary="Zero."), DOWN, digest(), digest()):
        await say(gemini, model, thread, "words", reply)
    [job] = await gemini.jobs(status="failed")
    prompts = await retry(gemini, model, job, "One.", "Two.", "Three.")
    assert all(map(str.__contains__, prompts, ["Zero.", "One.", "Two."]))
    assert await current(gemini) == ["Three."]


async def test_a_window_that_failed_while_reprocessing_is_taken_in_too(gemini, model, thread):
    for _ in range(2):
        await say(gemini, model, thread, "words", digest())
    model.scripts["digest"] = [DOWN]
    await gemini.call("POST", gemini.path("recall", "/reprocess"), status=202)
    await gemini.flush()
    [job] = await gemini.jobs(status="failed")
    await retry(gemini, model, job, "One.", "Both.")
    assert await current(gemini) == ["Both."]


async def test_a_late_summary_stays_if_the_next_was_deleted(gemini, model, thread):
    for reply in (DOWN, digest()):
        await say(gemini, model, thread, "words", reply)
    [second] = await gemini.episodes("completed")
    await gemini.call("DELETE", f"/v1/memory/episodic/episodes/{second['episodeId']}")
    [job] = await gemini.jobs(status="failed")
    await retry(gemini, model, job, "One.")
    assert await current(gemini) == ["One."]
