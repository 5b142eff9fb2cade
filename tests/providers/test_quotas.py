"""Waiting for a provider, without losing or repeating what it has already done."""

from datetime import UTC, datetime

import pytest

from app.config.settings import build_settings
from app.kit import clock
from app.providers.gemini import GeminiModel
from app.providers.openai_compatible import CompatibleModel
from app.providers.protocols import Prompt, ProviderError
from tests.providers.servers import compatible
from tests.support.service import eventually, working
from tests.support.stand_in import google_error, openai_error, out_of_quota, rate_limited

MINUTE = "EmbedContentRequestsPerMinutePerProjectPerModel-FreeTier"
DAY = "GenerateRequestsPerDayPerProjectPerModel-FreeTier"


class Quota:
    """Counts each text. A refusal stands for the wait, after which there is room again."""

    def __init__(self, limit):
        self.limit = self.left = limit
        self.embedded = []

    def __call__(self, stage, body):
        if stage != "embed":
            return None
        texts = [request["content"]["parts"][0]["text"] for request in body["requests"]]
        if len(texts) > self.left:
            self.left = self.limit
            return out_of_quota(MINUTE, "0.01s")
        self.left -= len(texts)
        self.embedded += texts
        return None


async def stored(api, table):
    query = f"SELECT count(*) FROM {table} JOIN datasets d ON d.id = dataset_id WHERE name = :name"
    return (await api.service.sql(query, name=api.dataset))[0][0]


def long_text(word, passages):
    return " ".join(f"{word}{n} {'and so on ' * 100}end." for n in range(passages))


@pytest.mark.parametrize("limit", [100, 95], ids=["idle", "shared with queries"])
@pytest.mark.parametrize(
    "texts",
    [[f"text {n}" for n in range(250)], ["short", long_text("Part", 248), "last"]],
    ids=["many messages", "one long message"],
)
async def test_each_text_is_embedded_once_under_a_quota_of_texts(gemini, model, limit, texts):
    await gemini.configure(episodic={"enabled": False})
    model.rule = quota = Quota(limit)
    body = {"messages": [{"role": "user", "content": text} for text in texts]}
    await gemini.call("POST", working(await gemini.thread(), "/messages/batch"), body, 201)
    assert await gemini.flush() == {"pending": 0, "failed": 0}
    status = await gemini.get("/v1/embeddings")
    assert status["embedded"] == status["total"] == len(texts)
    assert len(quota.embedded) == len(set(quota.embedded)) == 250
    assert await stored(gemini, "message_passages") == 250


async def test_a_note_that_is_edited_when_part_done_is_embedded_from_its_start(gemini, model):
    model.scripts["embed"] = [rate_limited("0.01s"), None]
    gate = model.hold("embed")
    note = await gemini.note(long_text("Old", 15))
    await eventually(lambda: len(model.requests["embed"]) == 3)
    assert await stored(gemini, "note_passages") == 10
    model.rule = quota = Quota(100)
    path = gemini.path("notes", f"/notes/{note['noteId']}")
    await gemini.call("PATCH", path, {"content": long_text("New", 15)})
    gate.set()
    assert await gemini.flush() == {"pending": 0, "failed": 0}
    assert [text.split()[0] for text in quota.embedded] == [f"New{n}" for n in range(15)]
    assert await stored(gemini, "note_passages") == 15


@pytest.mark.parametrize("api_kind", ["gemini", "openai"])
@pytest.mark.parametrize(
    ("reply", "code", "outage", "wait"),
    [
        # It is noon in California.
        (out_of_quota(DAY, "31s"), "provider_quota", True, 12 * 3600 + 60),
        (out_of_quota(MINUTE, "31s"), "rate_limited", True, 31),
        (out_of_quota(MINUTE, "0s"), "rate_limited", True, 1),
        (openai_error("Later", 429, {"retry-after": "7200"}), "rate_limited", True, 7200),
        (openai_error("Later", 429, {"retry-after": "soon"}), "rate_limited", True, 20),
        (
            openai_error("Down", 503, {"retry-after": "Sat, 07 Mar 2026 20:05:00 GMT"}),
            "provider_error",
            True,
            300,
        ),
        (openai_error("Insufficient credits", 402), "provider_quota", True, None),
        (
            openai_error("No credit", 429, code="credit_balance_exhausted"),
            "provider_quota",
            True,
            None,
        ),
        (
            openai_error("Spent", 429, code="project_spend_limit_exceeded"),
            "provider_quota",
            True,
            None,
        ),
        (openai_error("Your prepayment credits are depleted.", 429), "provider_quota", True, None),
        (openai_error("No", 403, metadata={"flagged_input": "Hello"}), "safety_block", False, None),
        (openai_error("Down", 500), "provider_error", True, None),
        (openai_error("No such model", 404), "provider_error", False, None),
        (google_error(400, "INVALID_ARGUMENT", "API key not valid."), "provider_auth", False, None),
    ],
)
async def test_how_long_to_wait(
    model, gemini_settings, monkeypatch, api_kind, reply, code, outage, wait
):
    monkeypatch.setattr(clock, "now", lambda: datetime(2026, 3, 7, 20, tzinfo=UTC))
    settings = build_settings(gemini_settings, **compatible(model))
    provider = (GeminiModel if api_kind == "gemini" else CompatibleModel)(settings)
    model.scripts["text"] = [reply]
    with pytest.raises(ProviderError) as raised:
        await provider.complete(Prompt("Be brief.", [("user", "Hello")]))
    await provider.close()
    assert (raised.value.code, raised.value.outage, raised.value.retry_after) == (
        code,
        outage,
        wait,
    )
