"""What the usage report counts."""

from starlette.responses import JSONResponse

from tests.support.stand_in import digest, google_error


async def test_calls_are_not_summed_with_the_operations_around_them(gemini, model):
    await gemini.configure(episodic={"maxRetries": 2})
    model.scripts["digest"] = [google_error(400, "INVALID_ARGUMENT", "No.")] * 3
    await gemini.add(await gemini.thread(), "I keep bees")
    assert (await gemini.flush())["failed"] == 1
    await gemini.recall("bees")
    logs, report = (await gemini.usage("/logs"))["logs"], await gemini.usage()
    spans = [row for row in logs if row["kind"] == "span"]
    calls = [row for row in logs if row["kind"] != "span"]
    expected = {
        "calls": len(calls),
        "errors": 3,
        "operations": len(spans),
        "failedOperations": 3,
    }
    for rows in (
        [report["totals"]],
        *(report[by] for by in ("byDataset", "byApiKey", "timeseries")),
    ):
        assert {name: sum(row[name] for row in rows) for name in expected} == expected
    assert [row["name"] for row in report["byApiKey"]] == ["test"]
    assert report["totals"]["p95LatencyMs"] <= max(row["latencyMs"] for row in calls)
    assert sum(row["calls"] for row in report["breakdown"] if row["kind"] == "span") == len(spans)
    only = (await gemini.usage(kind="span"))["totals"]
    assert (only["calls"], only["operations"]) == (0, len(spans))


async def test_a_paid_call_that_counts_no_tokens_has_an_unknown_cost(gemini, model):
    text = digest()
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
    model.scripts["digest"] = [JSONResponse({"candidates": [candidate]})]
    await gemini.tell("hello")
    assert [row["costUsd"] for row in (await gemini.usage("/logs", kind="llm"))["logs"]] == [None]
    assert (await gemini.usage())["totals"]["unpriced"] == 1
