"""The doctor's trial of the models, against servers that a few words would not catch out."""

import pytest

from app.config.settings import build_settings, load_settings
from app.operations.model_trials import try_models
from tests.providers import servers
from tests.support.stand_in import digest, fact, openai_error, openai_reply


async def report(settings):
    return {check.subject: check async for check in try_models(settings)}


def refusing_schemas(stage, body):
    return openai_error("response_format is not supported") if "response_format" in body else None


@pytest.mark.parametrize(
    ("server", "level", "advice"),
    [
        (servers.reading, "ok", "read a window of 24000 characters"),
        (servers.vllm(16_384), "ok", "read a window"),
        (servers.ollama(4096, kept=4096), "fail", "OLLAMA_CONTEXT_LENGTH"),
        (servers.vllm(4096), "fail", "--max-model-len"),
        (refusing_schemas, "fail", "support structured output"),
        (lambda *_: "Sure! Here you are.", "fail", "support structured output"),
        (lambda *_: openai_reply("{", "length"), "fail", "MEMSHELF_LLM_MAX_OUTPUT_TOKENS"),
        (lambda *_: openai_error("Bad key", 401), "fail", "Check MEMSHELF_LLM_API_KEY"),
        (lambda *_: openai_error("No such model", 404), "fail", "Check MEMSHELF_LLM_MODEL"),
        (lambda *_: None, "warn", 'no fact in "I live in'),
    ],
)
async def test_each_fault_is_named_with_what_to_change(model, server, level, advice):
    model.rule = server
    check = (await report(build_settings(**servers.compatible(model, embedder="none"))))[
        "Language model"
    ]
    assert (check.level, advice in check.text) == (level, True), check.text


async def test_a_smaller_window_is_what_is_tried(model):
    model.rule = servers.ollama(8192, kept=4098)
    for chars, level in ((24_000, "fail"), (6000, "ok")):
        settings = servers.compatible(model, embedder="none", window_chars=chars)
        assert (await report(build_settings(**settings)))["Language model"].level == level


async def test_gemini_gets_a_full_window_both_schemas_and_a_batch(model, gemini_settings):
    found = fact("lives in", "Tromsø", "q"), fact("is allergic to", "walnuts", "q")
    model.scripts["digest"] = [digest(*found)]
    checks = await report(build_settings(gemini_settings))
    assert [check.level for check in checks.values()] == ["ok", "ok"]
    assert len(model.requests["digest"][0]["contents"][0]["parts"][0]["text"]) > 24_000
    assert (len(model.requests["judge"]), len(model.requests["embed"][0]["requests"])) == (1, 8)


async def test_the_local_models_are_run():
    checks = await report(load_settings(llm="local", embedder="local"))
    assert [check.level for check in checks.values()] == ["ok", "ok"], checks
