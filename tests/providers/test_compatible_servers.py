"""OpenAI's SDK against the stand-in, which acts as each kind of server does."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime

import numpy as np
import pytest
from starlette.responses import JSONResponse

from app.config.settings import build_settings
from app.extractor.prompted.analyst import PromptedAnalyst
from app.extractor.protocols import Turn
from app.providers.openai_compatible import CompatibleEmbedder, CompatibleModel
from app.providers.protocols import Prompt, PromptTooLong, ProviderError
from tests.providers import servers
from tests.providers.servers import compatible
from tests.support.service import running_service, working
from tests.support.stand_in import openai_error, openai_reply, vector

HELLO = Prompt("Be brief.", [("user", "Hello")])
FILLER = "Which of the two trains gets in first, and is the later one any cheaper? "


def language_model(model, **settings):
    return closing(CompatibleModel(build_settings(**compatible(model, **settings))))


@asynccontextmanager
async def closing(provider):
    try:
        yield provider
    finally:
        await provider.close()


@pytest.fixture(scope="module")
async def compatible_service(new_database, _stand_in):
    settings = compatible(_stand_in, embedder="none")
    async with running_service(await new_database(), **settings) as service:
        yield service


@pytest.mark.parametrize(
    "server",
    [
        servers.ollama(4096, kept=4096),
        servers.ollama(4096, kept=2050),
        servers.vllm(4096),
        servers.vllm(16_384),
        servers.openai,
        servers.anthropic,
    ],
    ids=["ollama", "newer ollama", "small vllm", "vllm", "openai", "anthropic"],
)
@pytest.mark.parametrize("one_message", [False, True])
async def test_a_full_window_is_read_from_end_to_end(
    compatible_service, model, server, one_message
):
    model.rule = server
    api = await compatible_service.project()
    texts = ["I live in Oslo.", *[FILLER * 4] * 68, "I collect stamps."]
    texts = [" ".join(texts)] if one_message else texts
    body = {"messages": [{"role": "user", "content": text} for text in texts]}
    await api.call("POST", working(await api.thread(), "/messages/batch"), body, 201)
    assert await api.flush() == {"pending": 0, "failed": 0}
    assert await api.triples() == ["user collects stamps", "user lives in oslo"]
    assert [episode["summary"] for episode in await api.episodes()] == ["The user talked."]


async def test_the_cap_is_a_setting_and_goes_by_the_name_that_the_server_reads(model):
    async with language_model(model, llm_max_output_tokens=700) as provider:
        await provider.complete(HELLO)
        model.rule = servers.openai
        await provider.complete(HELLO)
        await provider.complete(HELLO)
    caps = [{k: v for k, v in body.items() if "tokens" in k} for body in model.requests["text"]]
    assert caps == [{"max_tokens": 700}] * 2 + [{"max_completion_tokens": 700}] * 2


@pytest.mark.parametrize("counted", [0, 9, 1000, 5000])
async def test_a_count_that_is_made_up_or_merely_low_is_no_sign_of_a_cut(model, counted):
    model.scripts["text"] = [openai_reply("Fine.", prompt_tokens=counted)]
    async with language_model(model) as provider:
        assert (await provider.complete(Prompt("", [("user", FILLER * 350)]))).failure is None


async def test_compaction_is_halved_too_and_a_hopeless_context_fails_soon(model):
    turns = [Turn(n, "user", None, FILLER * 4, datetime.now(UTC)) for n in range(64)]
    async with language_model(model) as provider:
        analyst = PromptedAnalyst(lambda prompt, stage: provider.complete(prompt))
        model.rule = servers.vllm(4096)
        assert await analyst.condense(turns, previous=None) == "A reply from the model."
        model.rule = servers.vllm(100)
        with pytest.raises(PromptTooLong):
            await analyst.digest(turns, previous=None, background=None)
    assert len(model.requests["digest"]) == 7


async def test_embeddings_keep_their_order_when_zeros_are_left_out(model):
    data = [{"index": 2, "embedding": [0, 0, 1]}, {"embedding": [1, 0, 0]}]
    data.append({"index": 1, "embedding": [0, 1, 0]})
    model.scripts["embed"] = [JSONResponse({"data": data, "usage": {}})]
    settings = build_settings(**compatible(model, embedder="openai", embed_model="e"))
    async with closing(CompatibleEmbedder(settings)) as embedder:
        result = await embedder.embed(["a", "b", "c"], query=False)
    assert (result.vectors.argmax(axis=1).tolist(), result.input_tokens) == ([0, 1, 2], 3)


async def test_a_text_with_too_many_tokens_gets_a_vector_and_so_do_the_others(model):
    def llama_cpp(stage, body):
        if (tokens := max(len(text.encode()) // 3 for text in body["input"])) > 512:
            return openai_error(f"input ({tokens} tokens) is too large to process.", 500)
        return None

    model.rule = llama_cpp
    texts = ["before", "我搬到了北京" * 80 + "她喜欢喝绿茶" * 80, "after"]
    settings = build_settings(**compatible(model, embedder="openai", embed_model="e"))
    async with closing(CompatibleEmbedder(settings)) as embedder:
        vectors = (await embedder.embed(texts, query=False)).vectors
        model.rule = lambda stage, body: openai_error("Over the context length")
        with pytest.raises(PromptTooLong):
            await embedder.embed(texts, query=False)
    whole = np.array([vector(text, 384) for text in texts])
    np.testing.assert_allclose(vectors, whole / np.linalg.norm(whole, axis=1)[:, None], atol=0.01)


_FAILED = {"finish_reason": "error", "message": {"role": "assistant", "content": "Half a"}}


@pytest.mark.parametrize(
    ("body", "code", "outage"),
    [
        ({"error": {"code": 502, "message": "Down"}}, "provider_error", True),
        (
            {"choices": [_FAILED | {"error": {"code": 429, "message": "Slow"}}]},
            "rate_limited",
            True,
        ),
        ({"choices": [_FAILED]}, "provider_error", True),
        ({"error": {"code": 400, "message": "Over the context length"}}, "prompt_too_long", False),
    ],
)
async def test_an_error_under_the_status_200_is_read_as_any_other(model, body, code, outage):
    model.scripts["text"] = [JSONResponse(body)]
    async with language_model(model) as provider:
        with pytest.raises(ProviderError) as raised:
            await provider.complete(HELLO)
    assert (raised.value.code, raised.value.outage) == (code, outage)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("<think>\nHm.\n</think>\n\nA summary.", "A summary."),
        ("Hm.\n</think>\n\nA summary.", "A summary."),
        ("<think>Hm, and", ""),
        (
            "They asked what <think> and </think>\nmean.",
            "They asked what <think> and </think>\nmean.",
        ),
    ],
)
async def test_reasoning_is_no_part_of_a_reply(model, text, kept):
    model.scripts["text"] = [text]
    async with language_model(model) as provider:
        reply = await provider.complete(HELLO)
    assert (reply.text, reply.failure is None) == (kept, bool(kept))
