"""An old statement is never shown without what changed it."""

import pytest

from app.memory.recall.ranking import later_words
from tests.support.service import working

OTHER_TALK = [
    "What is the capital of Peru?",
    "A: Lima.",
    "How long do I boil an egg?",
    "A: Seven minutes for a soft yolk.",
]
CHANGES = [
    (
        "My anatomy exam is on 14 November.",
        "Any good hikes nearby? The university moved the exam to 9 February.",
        "how many weeks till my exam?",
    ),
    (
        "We booked a week in Lisbon for Easter.",
        "The airline cancelled our flights and refunded everything, so we stay at home.",
        "how was the weather in Lisbon again?",
    ),
    (
        "Ticket 4471: the boiler leaks from the valve.",
        "Your engineer replaced the valve, so that can be closed.",
        "is ticket 4471 still open?",
    ),
]


@pytest.mark.parametrize("is_large", [False, True])
async def test_the_later_word_comes_with_the_old(api, monkeypatch, is_large):
    if is_large:
        for name, value in {"_MOST_ROWS": 1, "_NEAREST": 3, "_NEWEST": 1, "_RARE": 2}.items():
            monkeypatch.setattr(later_words, name, value)
    for old, _, _ in CHANGES:
        await api.chat(old, at="2024-01-10")
    await api.chat(*OTHER_TALK, at="2024-02-01")
    for _, new, _ in CHANGES:
        await api.chat(new, at="2024-03-05")
    for old, new, query in CHANGES:
        block = await api.block(query, maxTokens=1000)
        assert 0 < block.index(old) < block.index(new), block
        assert "Peru" not in block
        # However little room there is, the old word is never alone.
        for tokens in range(40, 130, 15):
            block = await api.block(query, maxTokens=tokens)
            assert new in block or old not in block, block
    _, new, query = CHANGES[0]
    assert new not in await api.block(query, to="2024-02-01")


async def test_a_reverted_fix_comes_with_the_real_one_and_skipped_turns_show(api):
    await api.chat(
        "The stripe webhook handler charges customers twice.",
        "A: I fixed the handler by adding a sleep before the charge.",
        "great, commit it",
        *OTHER_TALK[1:],
        "still happening on staging",
        "A: I have reverted it.",
        "ok, dig deeper",
        "A: Events are delivered twice, so the handler now stores each event id and skips repeats.",
    )
    block = await api.block("fix the paypal handler the same way", maxTokens=1000)
    assert block.index("reverted") < block.index("- […]\n", block.index("reverted"))
    assert ("stores each event id" in block, "commit it" in block) == (True, False)


async def test_a_slip_comes_with_its_correction_and_a_note_with_a_later_one(api):
    await api.chat("My locker number is 417", "A: Noted.", "sorry, 471", at="2024-01-01")
    assert "471" in await api.block("What is my locker number?")
    await api.note("Releases are built by Jenkins.", createdAt="2024-01-01T00:00:00Z")
    await api.note("Jenkins was switched off; Argo does that now.")
    assert "Argo" in await api.block("What builds our releases?")


async def test_a_marker_is_on_the_outdated_line_and_says_what_holds_now(api):
    await api.chat("I live in Porto.", at="2023-01-01")
    await api.chat("I moved to Bergen.", at="2023-06-01")
    await api.chat("I moved to Oslo.", at="2024-02-01")
    lines = (await api.block("Porto, Bergen and Oslo")).splitlines()
    marked = [line for line in lines if "(outdated" in line]
    assert [line[:14] for line in marked] == ["- [2023-01-01]", "- [2023-06-01]"]
    assert all(line.endswith(") (now: The user lives in Oslo)") for line in marked)
    [oslo] = await api.facts(q="oslo")
    await api.call("DELETE", api.path("semantic", f"/facts/{oslo['factId']}"))
    assert "oslo" not in (await api.block("Porto, Bergen and Oslo")).lower()


@pytest.mark.parametrize("with_ids", [False, True])
async def test_only_the_kept_turn_of_an_edit_or_a_regeneration_is_remembered(api, with_ids):
    async def record(*texts):
        messages = [
            {"role": ("user", "assistant")[at % 2], "content": text}
            | ({"id": str(at)} if with_ids else {})
            for at, text in enumerate(texts)
        ]
        body = {"dataset": api.dataset, "thread": "chat", "messages": messages, "history": True}
        reply = await api.call("POST", "/v1/memory/working/record", body)
        await api.flush()
        return reply["threadId"]

    opening = ("How much ibuprofen is safe?", "Take 400 mg.")
    await record(opening[0], "Take 4000 mg.")
    await record(*opening, "I'm allergic to pears.", "Noted.")
    thread = await record(*opening, "I'm allergic to peas.", "Understood.")
    reply = await api.recall("ibuprofen, and my allergies", include=["profile", "episodes"])
    told = str([reply, await api.triples(), await api.found("ibuprofen pears")])
    assert ["4000" in told, "pears" in told] == [False, False]
    assert ["Take 400 mg" in reply["context"], "peas" in reply["stableContext"]] == [True, True]
    assert "4000" in str(await api.get(working(thread, "/messages")))
