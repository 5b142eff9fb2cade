"""What an add stores of a chat that is sent again, or that holds search results."""

import json

import pytest

from app.server.mem0.echoes import without_search_results
from tests.support.mem0 import chat, texts

TALK = chat(
    *("user: I live in Leeds", "assistant: Do you work?", "user: Yes", "assistant: Where?"),
    *("user: I work at Acme", "assistant: Do you like it?", "user: Yes", "assistant: Good"),
)


def new(reply):
    return [result["memory"] for result in reply["results"] if result["event"] == "ADD"]


@pytest.mark.parametrize(("step", "window"), [(1, 8), (2, 8), (2, 2), (1, 2), (2, 3), (1, 1)])
async def test_each_turn_is_stored_once_however_much_of_the_chat_is_sent(bare, step, window):
    stored = []
    for end in range(step, len(TALK) + 1, step):
        part = TALK[max(0, end - window) : end]
        stored += new(await bare.add(part))
        assert new(await bare.add(part)) == []
    assert [text.removeprefix("Assistant said: ") for text in stored] == [
        turn["content"] for turn in TALK
    ]


async def test_what_was_deleted_or_updated_stays_so_until_it_is_said_anew(bare):
    [home] = (await bare.add(TALK[:1]))["results"]
    job = (await bare.add(TALK[:6]))["results"][4]
    await bare.call("DELETE", f"/v1/memories/{home['id']}/")
    await bare.call("PUT", f"/v1/memories/{job['id']}/", {"text": "I work at Initech"})
    resent = await bare.add(TALK)
    assert new(resent) == ["Yes", "Assistant said: Good"]
    assert "Left out 1 message(s) that were sent before" in resent["message"]
    assert new(await bare.add(TALK[4:])) == []
    await bare.add(TALK, metadata={"turn": 4})
    await bare.api.flush("ana")
    assert await bare.api.triples("ana") == ["user works at initech"]
    await bare.call("DELETE", "/v1/memories/", user_id="ana")
    assert texts(await bare.add(TALK)) == []
    assert new(await bare.add([*TALK, TALK[0]])) == new(await bare.add(TALK[0:1], run_id="r"))
    assert await bare.listed() == ["I live in Leeds"] * 2


@pytest.mark.parametrize("at_once", [False, True])
async def test_words_that_are_said_again_are_the_latest(bare, at_once):
    turns = chat(*(f"user: I live in {city}" for city in ("Leeds", "York", "Leeds")))
    for part in [turns] if at_once else [[turn] for turn in turns]:
        assert len(new(await bare.add(part))) == len(part)
    await bare.api.flush("ana")
    assert await bare.api.triples("ana") == ["user lives in leeds"]


async def test_one_message_may_be_added_after_its_deletion_unless_it_is_dated(bare):
    for body, again in (({}, ["Tea"]), ({"timestamp": 1700000000}, [])):
        await bare.call("DELETE", f"/v1/memories/{await bare.remember('Tea', **body)}/")
        assert new(await bare.add("Tea", infer=False, **body)) == again


async def test_a_chat_whose_memories_have_random_ids_is_known_by_its_words(bare):
    ids = [
        result["id"] for result in (await bare.add(TALK[:4], user_id=None, app_id="a"))["results"]
    ]
    await bare.api.service.sql(
        "UPDATE notes SET id = gen_random_uuid() WHERE id = ANY(:ids)", ids=ids
    )
    assert len(new(await bare.add(TALK, user_id=None, app_id="a"))) == 4


def bullets(results):
    return "\n".join(f"- {result}" for result in results)


def as_reply(results):
    return json.dumps({"results": [{"id": "a1", "memory": each} for each in results]}, indent=1)


@pytest.mark.parametrize(
    "layout",
    [
        lambda found, q: f"Relevant memories:\n{bullets(found)}\n\nUser question: {q}",
        lambda found, q: f"User input: {q}\n Previous memories: {found}",
        lambda found, q: f"Context: {' '.join(found)}\nQuestion: {q}",
        lambda found, q: f"Context: {'; '.join(found)}. Question: {q}" if found else q,
        lambda found, q: f"<relevant-memories>\nOf ana:\n{bullets(found)}\n</relevant-memories>{q}",
        lambda found, q: f"<memories>\n{bullets(found)}\n</memories>\n{q}" if found else q,
        lambda found, q: f"{q}\n\n## What you know\n{bullets(found)}" if found else q,
        lambda found, q: "".join(f"Memory: {each}\n\n" for each in found) + q,
        lambda found, q: "".join(f"{n}. {m} (score: 0.8)\n" for n, m in enumerate(found, 1)) + q,
        lambda found, q: f"Memories: {as_reply(found)}\n\n{q}" if found else q,
        # That of Mem0's own proxy.
        lambda found, q: (
            "- Relevant Memories/Facts: {}\n\n- Entities: []\n\n- User Question: {}".format(
                "\n".join(found), q
            )
        ),
    ],
)
def test_only_the_question_is_left_of_a_turn_with_search_results(layout):
    memories = []
    for question in ("I don't eat méat", "Where is Rex?\nHe ran off", "Yes", "What is 2+2?", "42"):
        assert without_search_results(layout(memories, question), memories) == question
        memories.append(question)


@pytest.mark.parametrize(
    "text",
    [
        "I live in Leeds",
        "Update: I live in Leeds",
        "Why do you think I live in Leeds?",
        "I live in Leeds and I work at Acme, remember?",
        'I never said "I live in Leeds", did I?',
        "Yes, I live in Leeds",
        "I live in Leeds.\nWhat is on tonight?",
        "Update: I live in Leeds\nWhat is on tonight?",
        "Yes\nPlease book it",
        "These are no longer true:\n- I live in Leeds\n- I work at Acme",
        "Some context:\nI am a nurse",
    ],
)
def test_a_user_s_own_use_of_a_memory_s_words_stays(text):
    assert without_search_results(text, ["I live in Leeds", "I work at Acme", "Yes"]) == text
