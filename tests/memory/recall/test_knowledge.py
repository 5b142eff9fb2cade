"""Documents and shared datasets in the block."""

from app.text.recalled import DOCUMENTS, SHARED, without_recalled
from app.text.tokens import count_tokens

HANDBOOK = """# Refunds

## Pro plan

Customers on the Pro plan get their money back within 30 days of a purchase.

| Region | Fee |
|---|---|
| EU | none |

## Free plan

Nothing is charged on this plan, so nothing is refunded.

# Offices

Our office in Porto opens at nine.
"""
ASK = "How long do I have to get a refund on the Pro plan?"


async def put(api, text, name="handbook.md", dataset="company"):
    reply = await api.send(
        "PUT", api.path("documents", f"/documents/{name}", dataset), content=text
    )
    assert reply.is_success, reply.text
    await api.flush(dataset)


async def test_one_block_has_the_handbook_and_the_history_and_says_which_is_which(api):
    await put(api, HANDBOOK)
    await api.tell("I got a refund for my Pro plan last year", at="2024-02-01", dataset="cases")
    await api.tell("I live in Oslo", dataset="cases")
    await api.tell("I bought the Pro plan on Monday", at="2024-03-06")
    shared = {"sharedDatasets": ["company", "cases", "nowhere", api.dataset]}
    reply = await api.recall(ASK, include=["profile", "documents", "messages"], **shared)
    block = reply["context"]
    own, _, others = block.partition(SHARED)
    assert "- [2024-03-06] user: I bought the Pro plan on Monday" in own
    assert "- [cases: 2024-02-01] user: I got a refund" in others
    assert "- [company: handbook.md > Refunds > Pro plan] Customers on the Pro plan" in others
    assert "\n    | EU | none |" in others
    assert "Porto" not in block
    assert "oslo" not in own.lower()
    assert not without_recalled(block).strip()
    best = reply["documents"][0]
    assert (best["dataset"], best["headings"]) == ("company", ["Refunds", "Pro plan"])
    assert {m.get("dataset") for m in reply["messages"]} == {None, "cases"}
    assert reply["warnings"] == ['The shared dataset "nowhere" does not exist.']

    assert "- [cases] The user lives in Oslo" in await api.block("Who lives in Oslo?", **shared)
    assert "cases" not in await api.block("What do you know about me?", **shared)
    assert await api.block("zebra migration", **shared) == ""
    assert DOCUMENTS not in await api.block(ASK, passageLimit=0, **shared)
    assert (
        len((await api.recall(ASK, include=["messages"], messageLimit=1, **shared))["messages"])
        == 1
    )
    for budget in range(20, 320, 15):
        assert count_tokens(await api.block(ASK, maxTokens=budget, **shared)) <= budget


async def test_a_new_user_reads_the_latest_version_and_gets_no_dataset(api):
    await put(api, HANDBOOK)
    assert "30 days" in await api.block(ASK, sharedDatasets=["company"])
    await put(api, HANDBOOK.replace("30 days", "14 days"))
    block = await api.block(ASK, sharedDatasets=["company"])
    assert ("14 days" in block, "30 days" in block) == (True, False)
    named = "SELECT id FROM datasets WHERE name = :name"
    assert not await api.service.sql(named, name=api.dataset)


async def test_neither_a_handbook_nor_a_history_crowds_the_other_out(api):
    rules = (
        f"# Rule {n}\n\nA refund on the Pro plan takes {n} days, as ever.\n" for n in range(30)
    )
    await put(api, "\n".join(rules))
    await api.tell("I paid twice by mistake and want a refund")
    block = await api.block(ASK, sharedDatasets=["company"], maxTokens=200)
    assert ("paid twice" in block, "takes" in block) == (True, True)


async def test_a_deleted_fact_hides_nothing_of_a_document_or_of_another_dataset(api):
    await put(api, HANDBOOK, dataset=api.dataset)
    await api.tell("I live in Porto too", dataset="cases")
    await api.tell("I live in Porto")
    [fact] = await api.facts()
    await api.call("DELETE", api.path("semantic", f"/facts/{fact['factId']}"))
    own, _, others = (await api.block("Porto", sharedDatasets=["cases"])).partition(SHARED)
    assert "Porto" not in own
    assert "I live in Porto too" in others
    assert "- [handbook.md > Offices] Our office in Porto" in others
