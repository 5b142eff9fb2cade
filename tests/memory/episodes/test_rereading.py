"""What an earlier local extractor read is read again. Release 8049005 wrote these exports."""

import json
from pathlib import Path

import pytest

from app.server.sweeps import sweep
from tests.support.stand_in import digest, fact

EXPORTS = Path(__file__).with_name("read_by_0_1_0")
JUNK = ("father named jonas", "bullet points", "diabetes")


async def restore(api, name):
    exported = (EXPORTS / f"{name}.json").read_bytes()
    await api.call("POST", api.path("recall", "/import"), content=exported)
    assert await api.flush() == {"pending": 0, "failed": 0}, await api.jobs()
    return json.loads(exported)


@pytest.fixture(params=["api", "gemini"])
def either(request, api, gemini):
    return {"api": api, "gemini": gemini}[request.param]


async def test_old_local_facts_heal_with_no_call_to_a_model(either, model):
    old = await restore(either, "local")
    current, history = await either.triples(), await either.triples(includeInvalidated="true")
    assert [each for each in JUNK if each in str(current)] == []
    assert [each for each in JUNK if each not in str(history)] == []
    assert {
        "user is allergic to peanuts",  # wrongly ended, as was the dog
        "user has a dog named rex",
        'user said "nia carries an epipen for cashews and shes 8"',  # missed
        "user plays the oboe",  # from a note
        "user likes figs",  # written by hand
        "user works at globex",  # corrected by hand
    } <= set(current)
    assert [each for each in current if "porto" in each or "acme" in each] == []
    [allergy] = await either.facts(q="peanuts")
    assert allergy["factId"] in [each["factId"] for each in old["facts"] if each["invalidAt"]]
    reply = await either.recall("diabetes", include=["profile", "episodes"])
    assert "diabetes" not in str(reply)
    assert model.requests["digest"] == model.requests["judge"] == []


async def test_a_model_s_facts_stay(either):
    await restore(either, "model")
    assert await either.triples() == ["user drives sorento", "user has low iron"]


async def test_the_usage_log_tells_who_read_a_note(gemini, model):
    model.scripts["digest"] = [digest(fact("has low", "iron", "iron is rubbish again"))]
    await gemini.note("iron is rubbish again", extractFacts=True)
    await gemini.flush()
    await gemini.service.runtime.flush_logs()
    await gemini.service.sql("UPDATE notes SET extractor = NULL")
    await gemini.flush()
    assert await gemini.triples() == ["user has low iron"]
    assert await gemini.jobs(kind="facts.reread", status="completed")


async def test_the_sweep_starts_it_and_it_is_done_once(api):
    for town, day in (("Porto", "2024-01-01"), ("Oslo", "2024-02-01"), ("Rome", "2024-03-01")):
        await api.chat(f"I live in {town}", at=day)
    before = await api.facts(includeInvalidated="true")
    own = "dataset_id = (SELECT id FROM datasets WHERE name = :name)"
    await api.service.sql(
        f"UPDATE episodes SET extractor = 'local-1' WHERE {own}", name=api.dataset
    )
    await sweep(api.service.runtime)
    assert await api.jobs(kind="facts.reread")
    await api.flush()
    await sweep(api.service.runtime)
    assert len(await api.jobs(kind="facts.reread")) == 3
    assert await api.facts(includeInvalidated="true") == before
