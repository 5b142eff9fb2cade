import pytest
from starlette.responses import JSONResponse

from tests.providers.servers import compatible
from tests.support.service import Client, eventually, running_service
from tests.support.stand_in import digest, fact, openai_reply


def rejoin(service, api):
    client = Client(service, api.project_id, api.key)
    client.dataset = api.dataset
    return client


async def test_an_openai_compatible_server_for_both_jobs(new_database, model):
    settings = compatible(
        model, embedder="openai", embed_model="e", llm_input_price=2, llm_output_price=10
    )
    async with running_service(await new_database(), **settings) as service:
        api = await service.project()
        model.scripts["digest"] = [
            JSONResponse({"error": {"message": "Slow down"}}, 429, {"retry-after": "0"}),
            openai_reply("{", "length"),
            openai_reply(None, "content_filter"),
            digest(fact("keeps", "bees", "I keep bees")),
        ]
        await api.tell("I keep bees", "The train was late")
        assert await api.triples() == ["user keeps bees"]
        assert model.requests["digest"][0]["response_format"]["json_schema"]["strict"] is True
        explained = (await api.recall("train", include=["explain"]))["explain"]["candidates"]
        assert explained[0]["signals"]["cosine"] == pytest.approx(0.5**0.5, abs=0.01)
        logs = (await service.operator("GET", f"{api.dashboard}/usage/logs?kind=llm"))["logs"]
        assert [row["error"] for row in logs] == [
            None,
            "safety_block",
            "token_limit",
            "rate_limited",
        ]
        assert logs[0]["costUsd"] == pytest.approx(0.003)
        report = await service.operator("GET", f"{api.dashboard}/usage?kind=embed")
        assert report["totals"]["unpriced"] == report["totals"]["calls"] > 0


async def test_a_new_embedder_catches_up_while_recall_answers(new_database, model):
    url = await new_database()
    async with running_service(url) as service:
        api = await service.project()
        await api.tell("I keep bees")
        await api.note("Bees swarm in May")
        await api.flush()
    for size in (768, 384):
        gates = [model.hold("embed") for _ in range(3)]
        settings = compatible(model, embedder="openai", embed_model=f"e{size}", embed_dim=size)
        async with running_service(url, **settings) as service:
            api = rejoin(service, api)
            await eventually(lambda: not model.scripts["embed"])
            status = await api.get("/v1/embeddings")
            assert (status["embedded"], status["total"]) == (0, 5)
            reply = await api.recall("bees", include=["explain"])
            assert (reply["degraded"], reply["factCount"]) == (["reembedding"], 1)
            signals = [c["signals"] for c in reply["explain"]["candidates"]]
            # No old vector is compared. The fact and the note have only what their words suggest.
            assert [s["meaning"] for s in signals] == [0.5, 0.5, 0]
            for gate in gates:
                gate.set()
            await api.flush()
            assert (await api.get("/v1/embeddings"))["embedded"] == 5
            assert (await api.recall("bees"))["degraded"] == []


async def test_reprocessing_after_adding_a_key(new_database, model, gemini_settings):
    url = await new_database()
    async with running_service(url, embedder="none") as service:
        api = await service.project()
        await api.tell("Vivo a Torino", "I have a kayak")
        assert await api.triples() == ["user has a kayak"]
    model.scripts["digest"] = [digest(fact("vive a", "Torino", "Vivo a Torino"))]
    async with running_service(url, **gemini_settings) as service:
        api = rejoin(service, api)
        await api.call("POST", api.path("recall", "/reprocess"), status=202)
        await api.flush()
        assert await api.triples() == ["user vive a torino"]
        assert len(await api.facts(includeInvalidated="true")) == 2
