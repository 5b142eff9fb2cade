import asyncio
import json

import pytest
from langchain_openai import ChatOpenAI
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from memshelf_client import ApiError, Memshelf
from memshelf_client.langgraph import MemshelfStore

from tests.sdk.chat_models import REPLY


@pytest.fixture
def store(api):
    with Memshelf(api.key, api.service.url) as memory:
        yield MemshelfStore(api.dataset, memory, timeout=60)


async def streamed_turn(chat, store, text):
    model = ChatOpenAI(model="m", base_url=f"{chat.url}/v1", api_key="none")

    async def answer(state):
        found = await get_store().asearch(("ana",), query=text)
        await get_store().aput(("ana", "said"), text[-20:], {"text": text[-200:]})
        system = {"role": "system", "content": json.dumps([item.value for item in found])}
        return {"messages": [await model.ainvoke([system, *state["messages"]])]}

    graph = (
        StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(store=store)
    )
    chunks = graph.astream({"messages": [text]}, stream_mode="messages")
    return "".join([chunk.content async for chunk, _ in chunks])


async def test_a_graph_finds_what_it_stored(api, chat, store):
    assert await streamed_turn(chat, store, "I keep bees") == REPLY
    await api.flush()
    await streamed_turn(chat, store, "How do I look after honey and hives? " * 100)
    assert "I keep bees" in chat.requests[-1]["messages"][0]["content"]
    assert "I keep bees" in await api.block("bees")
    await store.aput(("ana",), "newer", {"text": "My tax return is late"})
    await api.flush()
    assert "tax" not in (await store.asearch(("ana",), query="beekeeping"))[0].value["text"]


def exercise(store):
    for number, namespace in enumerate([("a", "b"), ("a", "b", "c"), ("a", "bc"), ("d", "b")]):
        store.put(namespace, "k", {"n": number, "deep": {"tags": ["x", None]}})
    store.put(("a", "b"), "twin", {"n": 0, "deep": {"tags": ["x", None]}})
    store.put(("a", "b"), "k", {"n": 9})
    store.put(("a", "b"), "empty", {})
    store.put(("gone",), "k", {"n": 1})
    for key in ("k", "missing"):
        store.delete(("gone",), key)

    def found(prefix, **options):
        return sorted(
            (i.namespace, i.key, str(i.value.get("n"))) for i in store.search(prefix, **options)
        )

    return [
        [
            (item := store.get(("a", "b"), key)) and item.value
            for key in ("k", "twin", "empty", "no")
        ],
        found(()),
        found(("a", "b")),
        found(("d",), filter={"n": {"$gte": 2, "$ne": 9}}),
        found(("a",), filter={"deep": {"tags": ["x", None]}}),
        len(found(("a",), limit=3, offset=3)),
        store.list_namespaces(prefix=("a",), max_depth=2),
        store.list_namespaces(suffix=("*", "b"), limit=1, offset=1),
    ]


async def test_it_behaves_as_langgraph_s_own_store(store):
    assert await asyncio.to_thread(exercise, store) == exercise(InMemoryStore())


async def test_a_search_keeps_to_its_namespace_and_indexed_fields(store, monkeypatch):
    monkeypatch.setattr("memshelf_client.langgraph._SEARCH_LIMIT", 2)
    for key in "abc":
        await store.aput(("other",), key, {"text": "bees"})
    await store.aput(("own",), "wanted", {"text": "Bees swarm in May, and then a hive is split"})
    await store.aput(("own",), "hidden", {"text": "bees"}, index=False)
    await store.aput(("own",), "partly", {"text": "bees", "title": "Tax return"}, index=["title"])
    found = [(item.key, bool(item.score)) for item in await store.asearch(("own",), query="bees")]
    assert found == [("wanted", True), ("partly", False), ("hidden", False)]
    assert (await store.aget(("own",), "hidden")).value == {"text": "bees"}


async def test_writes_at_once_leave_one_item_and_a_refusal_raises(store):
    await asyncio.gather(*(store.aput(("a",), "k", {"n": n}) for n in range(4)))
    assert len(await store.asearch(("a",))) == 1
    await store.adelete(("a",), "k")
    assert await store.aget(("a",), "k") is None
    with pytest.raises(ApiError, match="metadata"):
        await store.aput(("a",), "k", {"n": "x " * 200_000}, index=False)


async def test_a_namespace_can_name_the_dataset(api):
    store = MemshelfStore(lambda namespace: namespace[0], Memshelf(api.key, api.service.url))
    await store.aput((api.dataset, "likes"), "k", {"text": "bees"})
    assert len((await api.export())["notes"]) == 1
    assert await store.asearch(("ben",), query="bees") == []


async def test_an_outage_is_reported_and_fails_no_run(chat, outage):
    store = MemshelfStore("ana", Memshelf("key", outage.url), **outage.options)
    assert await streamed_turn(chat, store, "Hello") == REPLY
    assert outage.stages == ["recall", "write"]
