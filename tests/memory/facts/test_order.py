"""The final facts depend on what was said and when, and on nothing else."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from app.memory.facts import loading

SENTENCES = [
    *(f"I live in {city}" for city in ("Porto", "Oslo")),
    *(f"My favourite colour is {colour}" for colour in ("green", "orange")),
    "My home is in Porto",
    "I moved to Rome last month",
    "I moved to Lima in 2015",
    "I've lived in Oslo since March",
    "I no longer live in Porto",
    "I used to live in Oslo",
    "I'm moving to Cairo next month",
    "I love jazz",
    "I can't stand jazz",
    "I work at Acme",
    "I joined Globex last week",
    "I quit my job",
    "I have two kids",
    "I have three kids",
    "I ran a marathon yesterday",
    "Bob lives in Leeds",
    "My brother Robert lives in York",
    "My brother Robert goes by Bob",
]


async def outcome(api, dataset):
    facts = await api.facts(dataset, includeInvalidated="true")
    exported = await api.export(dataset)
    said = {m["messageId"]: m["createdAt"] for t in exported["threads"] for m in t["messages"]}
    # Facts that were merged away are remembered as past beliefs; those depend on the order.
    believed = {f["factId"] for f in exported["facts"] if not f["details"]["retractedAt"]}
    starts = {f["factId"]: (f["object"], f["validAt"]) for f in facts}
    return sorted(
        repr(
            (
                [
                    f[key]
                    for key in (
                        "subject",
                        "predicate",
                        "object",
                        "validAt",
                        "validUntil",
                        "sourceQuote",
                    )
                ],
                starts.get(f["supersededBy"]),
                [said[source] for source in f["sourceMessageIds"]],
                f["invalidAt"] is None,
            )
        )
        for f in facts
        if f["factId"] in believed
    )


@pytest.mark.parametrize("seed", range(4))
async def test_arrival_order_and_episode_boundaries_change_nothing(api, seed):
    chance = random.Random(seed)
    start = datetime(2022, 1, 1, tzinfo=UTC)
    said = [
        (chance.choice(SENTENCES), (start + timedelta(hours=hours)).isoformat())
        for hours in sorted(chance.sample(range(20_000), 18))
    ]
    outcomes = []
    for dataset, break_chance in (("in order", 0), ("shuffled", 0.3), ("scattered", 0.8)):
        thread = await api.thread(dataset=dataset)
        for text, at in said:
            await api.add(thread, text, at)
            if chance.random() < break_chance:
                await api.flush(dataset)
                thread = chance.choice([thread, await api.thread(dataset=dataset)])
        assert await api.flush(dataset) == {"pending": 0, "failed": 0}
        outcomes.append(await outcome(api, dataset))
        chance.shuffle(said)
    assert len(outcomes[0]) > 5
    assert outcomes[1] == outcomes[0]
    assert outcomes[2] == outcomes[0]


@pytest.mark.parametrize("seed", range(3))
async def test_leaving_settled_history_unread_changes_nothing(bare_service, monkeypatch, seed):
    api, chance = await bare_service.project(), random.Random(seed)
    values = [("weighs", f"{kilos} kg") for kilos in range(70, 74)]
    values += [("likes", "jazz"), ("dislikes", "jazz"), ("no longer likes", "jazz")]
    days = [
        datetime(2020, 1, 1, tzinfo=UTC) + timedelta(9 * n + chance.randrange(-5, 1) * 10 + n / 64)
        for n in range(40)
    ]
    written = [(*chance.choice(values), day.isoformat()) for day in days]
    outcomes = []
    for dataset, long_history in (("whole", 10**6), ("recent", 0)):
        monkeypatch.setattr(loading, "_LONG_HISTORY", long_history)
        api.dataset = dataset
        for predicate, value, day in written:
            body = {"subject": "user", "predicate": predicate, "object": value, "validAt": day}
            await api.send("POST", api.path("semantic", "/facts"), body)
        outcomes.append(await outcome(api, dataset))
    assert len(outcomes[0]) > 10
    assert outcomes[0] == outcomes[1]
