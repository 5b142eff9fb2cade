"""The profile stands still, and is honest about what it had to cut."""

ALLERGENS = ["peanuts", "sesame", "latex", "penicillin", "shellfish", "kiwi", "soy", "mustard"]


async def test_it_is_the_same_for_every_query_until_something_changes(api):
    await api.chat(
        "I live in Leeds.",
        "I'm allergic to peanuts.",
        "I'm vegetarian.",
        "I take 50mg of sertraline.",
        "Always answer in metric.",
        "My friend Bea is allergic to cats.",
    )
    queries = [None, "thanks", "a vegetarian dinner", "my medicines", "Leeds", "Bea and her cats"]
    replies = [await api.recall(each, include=["profile"], maxTokens=1000) for each in queries]
    [profile] = {each["stableContext"] for each in replies}
    assert all(r["context"] == f"{profile}\n\n{r['turnContext']}".strip() for r in replies)
    assert profile.startswith("The user's profile. Follow its STANDING REQUESTS;")
    assert ("cats" in profile, "cats" in replies[-1]["turnContext"]) == (False, True)
    await api.chat("I'm allergic to latex.")
    assert "latex" in (await api.recall("thanks", include=["profile"]))["stableContext"]


async def test_allergies_and_medicines_come_first_and_a_warning_says_what_was_cut(api):
    await api.chat("My name is Ada Okafor.", "Always answer in metric.")
    await api.write_fact("takes", "warfarin 5mg", validAt="2020-01-01")
    for each in ALLERGENS:
        await api.write_fact("is allergic to", each, validAt="2020-01-01")
    reply = await api.recall("thanks", include=["profile"], maxTokens=300)
    assert [each for each in (*ALLERGENS, "warfarin") if each not in reply["context"]] == []
    assert "who the user is (1), standing requests (1)" in reply["warnings"][0]
    reply = await api.recall("thanks", include=["profile"], maxTokens=120)
    assert "allergies or medicines (" in reply["warnings"][0]
    assert reply["tokenCount"] <= 120
    assert (await api.recall("thanks", include=["profile"], maxTokens=2000))["warnings"] == []


async def test_a_filter_leaves_out_only_what_has_its_key_with_another_value(api):
    await api.tell("I'm allergic to peanuts.")
    await api.tell("I'm allergic to latex.", metadata={"lang": "de"})
    await api.tell("I'm allergic to soy.", metadata={"lang": "en"})
    [latex] = await api.facts(q="latex")
    await api.call("PATCH", api.path("semantic", f"/facts/{latex['factId']}"), {"object": "wool"})

    async def shown(where):
        block = await api.block("thanks", include=["profile"], where=where)
        return [each for each in ("peanuts", "wool", "soy") if each in block]

    assert await shown({"lang": "en"}) == ["peanuts", "soy"]
    assert await shown({"not": {"lang": "en"}}) == ["peanuts", "wool"]
    assert await api.triples(where='{"lang": "de"}') == ["user is allergic to wool"]
