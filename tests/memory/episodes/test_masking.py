from app.memory.episodes.masking import queue_masking
from tests.support.service import working
from tests.support.stand_in import digest, fact

SAID = "I live in Oslo, and my wifi password is Hunter2024x"


async def derived(api, dataset=None):
    assert await api.flush(dataset) == {"pending": 0, "failed": 0}
    exported = await api.export(dataset)
    for thread in exported["threads"]:
        thread["messages"] = [each for each in thread["messages"] if each["isSummary"]]
    return str(exported).lower()


async def test_turning_masking_on_covers_what_was_made_before(gemini, model):
    await gemini.configure(semantic={"maskSecrets": False})
    facts = fact("lives in", "Oslo", SAID), fact("uses", "Hunter2024x", "password is Hunter2024x")
    model.scripts["digest"] = [digest(*facts, summary="The user goes by Hunter2024x.")]
    model.scripts["text"] = ["The user goes by hunter2024x."]
    thread = await gemini.chat(SAID)
    await gemini.call("POST", working(thread, "/compact"))
    assert await gemini.triples() == ["user lives in oslo", "user uses hunter2024x"]
    unmasked = await gemini.export()

    await gemini.configure(semantic={"maskSecrets": True})
    await queue_masking(gemini.service.runtime)
    await gemini.call("POST", gemini.path("recall", "/import", "copy"), unmasked)
    for dataset in (None, "copy"):
        assert "hunter2024x" not in await derived(gemini, dataset)
        assert await gemini.triples(dataset) == ["user lives in oslo"]
    assert await gemini.found("wifi") == [SAID]
    assert len(model.requests["digest"]) == 1


async def test_an_old_quote_keeps_its_other_words(api):
    await api.configure(semantic={"maskSecrets": False})
    await api.chat("Nia carries an epipen for cashews and her locker password is Hunter2024x")
    [before] = await api.facts()
    assert "hunter2024x" in before["object"].lower()
    await api.configure(semantic={"maskSecrets": True})
    await queue_masking(api.service.runtime)
    assert "hunter2024x" not in await derived(api)
    [after] = await api.facts()
    assert after["object"].lower() == before["object"].lower().replace("hunter2024x", "[masked]")


async def test_no_cut_or_name_lets_a_secret_reach_a_provider(gemini, model):
    key = "ghp_" + "a1B2" * 9
    thread = await gemini.thread()
    await gemini.add(thread, "word " * 394 + key, name=key)
    await gemini.flush()
    await gemini.add(thread, "I live in Oslo")
    await gemini.flush()
    assert len(model.requests["digest"]) == 2
    assert "a1B2a1B2" not in str(model.requests)
