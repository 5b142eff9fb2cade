"""What is off the record stays in its thread, and is in nothing that recall returns."""

import pytest

from app.text.private import without_private
from tests.support.service import working

PRIVATE = [
    "Off the record, please don't remember this: I have diabetes.",
    "I have diabetes. Don't save that.",
    "Plan my meals. <private>I have diabetes.</private>",
    "Plan my meals. <private>I have diabetes.",
]
REPLY = "With diabetes, go easy on sugar."


@pytest.mark.parametrize("reply_apart", [False, True])
@pytest.mark.parametrize("text", PRIVATE)
async def test_neither_it_nor_the_reply_is_in_a_later_block(api, text, reply_apart):
    thread = await api.thread()
    await api.add(thread, text)
    if reply_apart:
        await api.flush()
    await api.add(thread, "Let me look that up.", role="assistant")
    await api.add(thread, REPLY, role="assistant")
    await api.add(thread, "How much sugar is in my meals?")
    await api.flush()
    reply = await api.recall("diabetes, sugar and meals", include=["profile", "episodes"])
    assert "How much sugar" in reply["context"]
    assert "diabetes" not in str([reply, await api.facts(), await api.episodes()])
    stored = (await api.get(working(thread, "/messages")))["messages"]
    assert {text, REPLY} <= {message["content"] for message in stored}


async def test_it_does_not_go_to_a_provider(gemini, model):
    thread = await gemini.chat(PRIVATE[0], f"A: {REPLY}", "Thanks")
    await gemini.add(thread, "And what about lunch?")
    await gemini.flush()
    assert len(model.requests["digest"]) == 2
    assert "diabetes" not in str(model.requests["digest"])
    assert "I have diabetes" not in str(model.requests["embed"])


@pytest.mark.parametrize(
    "text",
    [
        "What does off the record mean in journalism?",
        "I don't remember this error from before.",
        "Don't save this file to disk.",
        "I'm allergic to penicillin, don't remember what I took last time",
        "I take warfarin but don't remember that dose",
        "The field is <b>private</b>.",
    ],
)
def test_talk_of_records_and_saving_hides_nothing(text):
    assert without_private(text) == text
