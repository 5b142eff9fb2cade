"""Indexing beside texts that the embedder refuses, and beside summaries that change."""

import json

import pytest

from tests.support.service import eventually
from tests.support.stand_in import digest, fact, google_error


def refusing(word, reply):
    return lambda stage, body: reply if stage == "embed" and word in json.dumps(body) else None


async def progress(api):
    status = await api.get("/v1/embeddings")
    return status["embedded"], status["refused"], status["total"]


@pytest.mark.parametrize("status", [400, 500])
async def test_a_refused_text_is_set_aside_until_a_refresh(gemini, model, status):
    await gemini.configure(episodic={"enabled": False})
    model.rule = refusing("hemlock", google_error(status, "ERROR", "Not this input."))
    texts = ["I keep bees", "Tea. " * 400 + "And hemlock. " + "Tea. " * 400, "hemlock", "I row"]
    body = {"messages": [{"role": "user", "content": text} for text in texts]}
    thread = await gemini.thread()
    await gemini.call("POST", f"/v1/memory/working/threads/{thread}/messages/batch", body, 201)
    assert await gemini.flush() == {"pending": 0, "failed": 0}
    assert await progress(gemini) == (2, 2, 4)
    assert "hemlock" in await gemini.found("hemlock")

    model.requests["embed"].clear()
    await gemini.tell("I sail")
    assert len(model.requests["embed"]) == 1

    model.reset()
    await gemini.call("POST", "/v1/embeddings/refresh", status=202)
    await gemini.flush()
    assert await progress(gemini) == (5, 0, 5)


async def test_a_refused_fact_is_stored_with_the_others(gemini, model):
    model.rule = refusing("hemlock", google_error(400, "ERROR", "Not this input."))
    facts = (fact("grows", each, f"I grow {each}") for each in ("hemlock", "mint"))
    model.scripts["digest"] = [digest(*facts)]
    await gemini.chat("I grow hemlock", "I grow mint")
    assert await gemini.triples() == ["user grows hemlock", "user grows mint"]


async def test_an_embedder_that_refuses_everything_is_not_blamed_on_the_texts(gemini, model):
    await gemini.configure(episodic={"enabled": False})
    model.rule = refusing("", google_error(404, "NOT_FOUND", "No such model."))
    await gemini.add(await gemini.thread(), "I keep bees")
    assert await gemini.flush() == {"pending": 0, "failed": 1}
    assert await progress(gemini) == (0, 0, 1)


async def test_re_embedding_holds_no_episode_while_it_waits_and_spares_a_new_summary(gemini, model):
    service = gemini.service
    for text in ("one", "two", "three"):
        await gemini.tell(text)
    [(dataset_id,)] = await service.sql("SELECT id FROM datasets WHERE name = :n", n=gemini.dataset)
    own = f"dataset_id = '{dataset_id}'"
    ids = [row.id for row in await service.sql(f"SELECT id FROM episodes WHERE {own}")]
    stale = f"UPDATE episodes SET embedding_model = 'old', summary = id WHERE {own}"
    await service.sql(stale)
    model.rule = refusing(str(ids[0]), google_error(400, "INVALID_ARGUMENT", "Not this input."))

    summarising = await service.runtime.db.connect()
    async with summarising.transaction():
        rewrite = "UPDATE episodes SET summary = 'new', embedding_model = 'with the new summary'"
        await summarising.execute(f"{rewrite} WHERE {own} AND id = '{ids[1]}'")
        await gemini.call("POST", "/v1/embeddings/refresh", status=202)
        await eventually(service.waiting_for_locks)
        await summarising.execute(f"SELECT FROM episodes WHERE {own} FOR UPDATE NOWAIT")
    await summarising.close()

    assert await gemini.flush() == {"pending": 0, "failed": 0}
    states = f"SELECT id, embedding_model, embedding IS NULL FROM episodes WHERE {own}"
    found = {row[0]: row[1:] for row in await service.sql(states)}
    current = service.runtime.providers.embedding_model
    assert [found[each] for each in ids] == [
        (current, True),
        ("with the new summary", False),
        (current, False),
    ]
    assert (await progress(gemini))[1] == 1
