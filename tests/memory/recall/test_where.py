import json

import pytest

from tests.support.service import working

ROWS = {
    "a": {"agent": "billing", "n": 1, "tags": ["x", "y"], "customer": {"tier": "gold"}},
    "b": {"agent": "sales", "n": 5, "day": "2024-03-01", "a.b": True},
    "c": {"agent": "it's %_\\", "n": "5", "day": "2025-01-01"},
    "d": None,
}
FILTERS = [
    ({"agent": "billing"}, "a"),
    ({"agent": "it's %_\\"}, "c"),
    ({"agent": ["billing", "sales"]}, "ab"),
    ({"agent": {"$in": ["sales", None]}}, "bd"),
    ({"agent": {"in": []}}, ""),
    ({"agent": {"ne": "sales"}}, "acd"),
    ({"agent": None}, "d"),
    ({"n": 5}, "b"),
    ({"n": {"gte": 1, "lt": 5}}, "a"),
    ({"day": {"gt": "2024-06"}}, "c"),
    ({"tags": "x"}, "a"),
    ({"tags": {"nin": ["y"]}}, "bcd"),
    ({"customer.tier": "gold"}, "a"),
    ({"a.b": True}, "b"),
    ({"agent": "billing", "n": 5}, ""),
    ({"or": [{"n": 1}, {"and": [{"agent": "sales"}, {"n": 5}]}]}, "ab"),
    ({"NOT": {"n": {"lt": 9}}}, "cd"),
    ({}, "abcd"),
]


def letters(texts):
    return "".join(sorted(text[-1] for text in texts))


async def test_a_filter_means_the_same_everywhere(api):
    thread = await api.thread()
    for letter, metadata in ROWS.items():
        text = f"The invoice is in drawer {letter}"
        await api.add(thread, text, metadata=metadata)
        await api.note(text, metadata=metadata)
        await api.thread(dataset="others", key=letter, metadata=metadata)
        params = {"metadata": json.dumps(metadata)} if metadata else {}
        path = api.path("documents", f"/documents/{letter}")
        await api.call("PUT", path, status=201, content=text, params=params)
    for where, expected in FILTERS:
        recalled = await api.recall(
            "invoice", where=where, include=["messages", "notes", "documents"]
        )
        search = {"query": "invoice", "where": where}
        param = {"where": json.dumps(where)}
        lists = [
            *(recalled[kind] for kind in ("messages", "notes", "documents")),
            (await api.call("POST", api.path("notes", "/search"), search))["notes"],
            (await api.get(api.path("notes", "/notes"), **param))["notes"],
            (await api.get(working(thread, "/messages"), **param))["messages"],
        ]
        threads = (await api.get("/v1/threads", dataset="others", **param))["threads"]
        found = [letters(item["content"] for item in items) for items in lists]
        assert [*found, letters(each["key"] for each in threads)] == [expected] * 7, where
        assert all(item["metadata"] == ROWS[item["content"][-1]] for i in lists for item in i)


async def test_facts_and_episodes_match_through_their_sources(api):
    billing = await api.thread(metadata={"agent": "billing", "desk": 1})
    await api.add(billing, "I live in Porto")
    mixed = await api.thread(metadata={"agent": "billing"})
    await api.add(mixed, "I live in Porto", metadata={"agent": "sales"})
    await api.add(mixed, "I am allergic to peanuts", metadata={"agent": "sales"})
    await api.write_fact("keeps", "bees")
    await api.flush()

    async def seen(where):
        param = json.dumps(where)
        reply = await api.recall(where=where, include=["raw", "profile", "episodes"])
        facts = {fact["object"]: fact["metadata"] for fact in reply["facts"]}
        assert {fact["object"] for fact in await api.facts(where=param)} == set(facts)
        assert ("peanuts" in reply["context"]) == ("peanuts" in facts)
        threads = [episode["threadId"] for episode in await api.episodes(where=param)]
        assert reply["episodes"]["episodeCount"] == len(threads)
        return facts, threads

    assert await seen({"agent": "billing"}) == (
        {"porto": {"agent": "billing", "desk": 1}},
        [billing],
    )
    sales = {"agent": "sales"}
    assert await seen(sales) == ({"porto": sales, "peanuts": sales}, [mixed])
    assert await seen({"not": {"agent": ["sales", "billing"]}}) == ({"bees": None}, [])


async def test_filtering_comes_before_the_top_and_follows_a_change(api):
    noisy, quiet = await api.thread(), await api.thread()
    many = [{"role": "user", "content": f"Refund the invoice, number {n}"} for n in range(40)]
    await api.call("POST", working(noisy, "/messages/batch"), {"messages": many}, 201)
    await api.add(quiet, "One more thing about that old invoice from the spring")
    ask = {"query": "refund the invoice", "messageLimit": 1, "where": {"desk": 2}}
    assert await api.found(**ask) == []
    await api.call("PATCH", f"/v1/threads/{quiet}", {"metadata": {"desk": 2}})
    assert await api.found(**ask) == ["One more thing about that old invoice from the spring"]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"customer": {"tier": "gold"}}, 'A nested key is "customer.tier"'),
        ({"n": {"gt": [1]}}, "gt takes a number or a string"),
        ({"or": {"n": 1}}, "or takes a list"),
        ({"and": [1]}, "a filter is an object"),
        ({"not": {}}, "empty filter"),
        ({"n": {}}, "no operator"),
        ({"n": list(range(1001))}, "1000 values"),
        ({f"k{n}": 1 for n in range(101)}, "100 comparisons"),
    ],
)
async def test_a_bad_filter_is_refused_with_its_cause(api, where, cause):
    body = await api.call("POST", "/v1/memory/recall", {"dataset": "a", "where": where}, 400)
    query = await api.call("GET", "/v1/threads", status=400, params={"where": json.dumps(where)})
    for [issue] in (body["issues"], query["issues"]):
        assert issue["path"] == ["where"]
        assert cause in issue["message"]


async def test_a_filter_that_is_not_json_is_refused(api):
    reply = await api.call("GET", "/v1/threads", status=400, params={"where": "agent=billing"})
    assert reply["issues"][0]["path"] == ["where"]


async def test_unknown_fields_are_named_with_the_nearest(api):
    assert (await api.recall("x", maxTokens=9, message_limit=3))["warnings"] == []
    sent = {"metadata": {}, "max_token": 9, "top_k": 1, "scopes": [{"scop": "global"}]}
    assert (await api.recall("x", **sent))["warnings"] == [
        'Unknown field "metadata" was ignored. The nearest is "where".',
        'Unknown field "max_token" was ignored. The nearest is "maxTokens".',
        'Unknown field "top_k" was ignored. The nearest is "limit".',
        'Unknown field "scopes.scop" was ignored. The nearest is "scopes.scope".',
    ]
    flood = await api.recall("x", **{f"{n}" * 200: 1 for n in range(500)})
    assert flood["warnings"][20:] == ["480 more unknown fields were ignored."]
