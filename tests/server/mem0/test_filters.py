import pytest

from tests.support.mem0 import Mem0

ANA = {"user_id": "ana"}
MEMORIES = {
    "a": {
        "agent_id": "cook",
        "metadata": {"n": 1, "tags": ["x", "y"], "topic": "Food", "in": "ÖREBRO, ΟΔΟΣ"},
    },
    "b": {"agent_id": "guide", "run_id": "7", "metadata": {"n": 10, "topic": "100% travel"}},
    "c": {"metadata": {"n": "1", "it's": True}, "timestamp": 1700000000},
    "d": {"user_id": "ben", "agent_id": "cook", "expiration_date": "2999-01-01"},
    "e": {"user_id": None, "app_id": "shop"},
}


@pytest.fixture(scope="module")
async def filled(bare_service):
    mem0 = Mem0(await bare_service.project())
    for name, body in MEMORIES.items():
        await mem0.remember(f"{name} Thing", **body)
    return mem0


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (ANA, "abc"),
        ({"user_id": "nobody"}, ""),
        ({"user_id": "*"}, "abcd"),
        ({"user_id": {"in": ["ben", "zoe"]}}, "d"),
        ({"user_id": {"ne": "ana"}}, "de"),
        ({"NOT": [ANA]}, "de"),
        ({"agent_id": "cook"}, "ad"),
        ({"AND": [ANA, {"user_id": "ben"}]}, ""),
        ({"AND": [ANA, {"agent_id": "*"}]}, "ab"),
        ({"OR": [{"user_id": "ben"}, {"app_id": "shop"}]}, "de"),
        ({"OR": [{"user_id": "ben"}, ANA | {"run_id": 7}]}, "bd"),
        ({"AND": [ANA], "OR": [{"run_id": "7"}, {"agent_id": "cook"}]}, "ab"),
        (ANA | {"NOT": {"agent_id": "cook"}}, "bc"),
        (ANA | {"metadata": {"n": 1}}, "a"),
        (ANA | {"metadata": {"n": "1", "it's": True}}, "c"),
        (ANA | {"metadata": {"n": {"gt": 2}}}, "b"),
        (ANA | {"metadata": {"n": {"gte": 1, "lt": 10}}}, "a"),
        (ANA | {"metadata.n": {"in": [10, "1"]}}, "bc"),
        (ANA | {"metadata": {"topic": {"nin": ["Food"]}}}, "bc"),
        (ANA | {"metadata": {"topic": {"ne": "Food"}}}, "bc"),
        (ANA | {"metadata": {"topic": None}}, "c"),
        (ANA | {"metadata": {"topic": {"contains": "%"}}}, "b"),
        (ANA | {"metadata": {"topic": {"icontains": "foo"}}}, "a"),
        (ANA | {"metadata": {"in": {"icontains": "örebro, οδος"}}}, "a"),
        (ANA | {"metadata": {"tags": {"contains": "y"}}}, "a"),
        (ANA | {"metadata": {"tags": ["x", "y"]}}, "a"),
        (ANA | {"keywords": {"contains": "b t"}}, ""),
        (ANA | {"keywords": {"icontains": "b t"}}, "b"),
        (ANA | {"created_at": {"lt": "2024-01-01"}}, "c"),
        (ANA | {"created_at": "2023-11-14T23:13:20+01:00"}, "c"),
        ({"user_id": "*", "expiration_date": {"gt": "2030-01-01"}}, "d"),
    ],
)
async def test_list_and_search_agree(filled, filters, expected):
    wanted = [f"{name} Thing" for name in expected]
    assert await filled.listed(filters) == sorted(await filled.found("thing", filters)) == wanted


async def test_options_filter_too(filled):
    assert await filled.listed(end_date="2023-11-14") == ["c Thing"]
    assert await filled.listed(start_date="2023-11-15", keywords="A th") == ["a Thing"]
    assert await filled.found("thing", metadata={"tags": ["x", "y"]}) == ["a Thing"]
    [memory] = await filled.call("GET", "/v1/memories/", user_id="ana", metadata='{"n": 10}')
    assert await filled.listed({"memory_ids": [memory["id"]]}) == ["b Thing"]


@pytest.mark.parametrize("label", [{"run_id": "r"}, {"agent_id": "a"}, {"metadata": {"k": 1}}])
async def test_a_filter_comes_before_the_top_is_taken(bare, label):
    await bare.add([{"role": "user", "content": f"red bike {n}"} for n in range(300)], infer=False)
    await bare.remember("a bike that was left in the shed", **label)
    assert await bare.found("red bike", ANA | label, top_k=1) == [
        "a bike that was left in the shed"
    ]


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ({"metadata": {"n": 1}}, "give a user_id"),
        ({"user_id": None}, "user_id: must be a string"),
        ({"user_id": "an\0a"}, "NUL"),
        ({"user_id": {}}, "must not be empty"),
        (ANA | {"OR": []}, "must not be empty"),
        ({"AND": [ANA, {}]}, "must be an object"),
        (ANA | {"colour": "red"}, "a filter on 'colour'"),
        (ANA | {"metadata": {"n": {">=": 1}}}, "'>=' is not an operator"),
        (ANA | {"metadata": {"n": {"in": 1}}}, "takes a list"),
        (ANA | {"metadata": {"n": {"gt": None}}}, "takes a number or a string"),
        (ANA | {"metadata": "n"}, "must be an object"),
        (ANA | {"created_at": {"gte": "soon"}}, "ISO date"),
        (ANA | {"categories": {"ne": "x"}}, "use contains"),
        ({"memory_ids": ["x"]}, "memory_ids"),
        (ANA | {"categories": ["x"] * 201}, "more than 200"),
        ({"OR": [ANA] * 201}, "more than 200"),
    ],
)
async def test_a_filter_that_cannot_be_applied_is_refused(filled, filters, cause):
    for refusal in (
        await filled.list(filters, 400),
        await filled.search("thing", filters, 400),
        await filled.call("DELETE", "/v1/memories/", status=400, filters=str(filters)),
    ):
        assert cause in refusal["detail"]


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("POST /v3/memories/add/", ANA | {"messages": "x", "includes": "cars"}, "'includes'"),
        ("POST /v3/memories/add/", ANA | {"messages": "x", "enable_graph": True}, "enable_graph"),
        ("POST /v3/memories/add/", {"messages": "x"}, "user_id"),
        ("POST /v3/memories/add/", {"messages": "x", "user_id": "*"}, "reserved"),
        ("POST /v3/memories/add/", ANA | {"messages": [{"content": "x"}]}, "messages.0.role"),
        (
            "POST /v1/memories/",
            ANA | {"messages": [{"role": "user", "content": {"type": "image_url"}}]},
            "'image_url'",
        ),
        ("POST /v3/memories/search/", ANA | {"query": "x", "reference_date": 5}, "reference_date"),
        ("POST /v3/memories/search/", ANA | {"query": "x", "top_k": 0}, "top_k"),
        ("POST /v3/memories/", ANA | {"fields": ["hash"]}, "the field 'hash'"),
        ("DELETE /v1/memories/", {}, "give a user_id"),
        ("DELETE /v1/memories/", ANA | {"categories": ["x"]}, "'categories'"),
        ("DELETE /v2/entities/agent/*/", {}, "name one"),
        ("PUT /v1/batch/", {"memories": [{"memory_id": "x"}]}, "give text"),
        ("POST /v1/feedback/", {}, "does not support POST /v1/feedback/"),
        ("POST /v1/exports/", {}, "/export"),
        ("GET /v1/memories/events/", {}, "history of one memory"),
        ("PATCH /api/v1/orgs/organizations/o/projects/p/", {}, "dashboard"),
    ],
)
async def test_what_is_not_offered_is_refused_by_name(filled, route, body, cause):
    assert cause in (await filled.call(*route.split(), body, 400))["detail"]
    assert len(await filled.listed({"OR": [{"user_id": "*"}, {"app_id": "*"}]})) == len(MEMORIES)


async def test_an_option_that_is_off_is_accepted(filled):
    assert await filled.found("thing", {"run_id": "7"}, enable_graph=False, top_k=None)
