from app.memory.indexing.service import queue_missing_vectors
from tests.memory.recall.test_message_ranking import message, ranked

TURNS = (
    "Busy week: the boiler man came, my tax return went in, and the puppy chewed my passport",
    "I love my dog",
    "A: Dogs are wonderful company.",
    "I need to sort out my travel documents",
)
ASK = "What did my dog destroy?"


async def signals(api, query):
    reply = await api.recall(query, include=["explain"])
    assert reply["degraded"] == []
    found = [each for each in reply["explain"]["candidates"] if each["kind"] == "message"]
    return {each["text"].partition(": ")[2]: each["signals"] for each in found}


async def test_tokens_find_a_detail_that_a_whole_passage_blurs(api):
    await api.chat(*TURNS)
    found = await signals(api, "Which document did the puppy chew?")
    assert max(found, key=lambda text: found[text]["tokens"]) == TURNS[0]
    assert next(iter(found)) == TURNS[0]


async def test_an_older_store_is_searched_by_its_vectors_and_gains_tokens_in_the_background(api):
    await api.chat(*TURNS)
    own = "dataset_id = (SELECT id FROM datasets WHERE name = :name) RETURNING 1"
    for change in (
        "message_passages SET tokens = NULL",
        "messages SET embedding_model = NULL",
    ):
        await api.service.sql(f"UPDATE {change} WHERE {own}", name=api.dataset)
    before = (await signals(api, ASK))["I love my dog"]
    assert ("tokens" in before, before["cosine"] > 0.3) == (False, True)
    assert await queue_missing_vectors(api.service.runtime)
    await api.flush()
    assert (await signals(api, ASK))["I love my dog"]["tokens"] > 0


async def test_a_list_question_gives_way_to_other_conversations(api):
    await api.chat("I went hiking in the Alps", "The hiking there was steep", "I love hiking")
    await api.chat("Last week I went hiking in Wales")
    costs = [each["coverage"] for each in (await signals(api, "List all my hiking trips")).values()]
    assert sorted(costs) == [-0.3, -0.15, 0, 0]
    assert all("coverage" not in each for each in (await signals(api, "Was it steep?")).values())


def test_the_user_s_turn_comes_first_unless_the_assistant_s_is_asked_for():
    own = message("Which wine goes with fish", 0.5)
    reply = message("A wine for fish: try Albariño", 0.6, is_user=False)
    assert ranked("the wine for fish", own, reply)[0] is own
    assert ranked("Which wine did you recommend for fish?", own, reply)[0] is reply
