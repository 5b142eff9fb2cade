import asyncio
import inspect
import os

from mem0 import AsyncMemoryClient, MemoryClient
from mem0.client.types import AddMemoryOptions
from mem0.exceptions import MemoryNotFoundError, ValidationError

HOST = os.environ["MEM0_HOST"]
ANA = {"user_id": "ana"}


async def exercise(client):
    async def call(method, *args, **options):
        result = getattr(client, method)(*args, **options)
        return await result if inspect.isawaitable(result) else result

    async def listed(**filters):
        return sorted(m["memory"] for m in (await call("get_all", filters=filters))["results"])

    async def refusal(kind, method, *args, **options):
        try:
            await call(method, *args, **options)
        except kind as error:
            return error.message
        raise AssertionError(f"{method} was not refused")

    added = await call("add", "I am allergic to peanuts", **ANA, metadata={"topic": "health"})
    memory = added["results"][0]["id"]
    await call("add", "Aisle seat", AddMemoryOptions(filters=ANA | {"run_id": "r"}, infer=False))
    await call("add", [{"role": "user", "content": "I keep bees"}], user_id="b/n", agent_id="bot")
    found = await call("search", "What food must I avoid?", filters=ANA, top_k=1)
    assert [(m["id"], m["metadata"]) for m in found["results"]] == [(memory, {"topic": "health"})]
    page = await call("get_all", filters=ANA, page=2, page_size=1)
    assert (page["count"], page["next"], page["results"][0]["id"]) == (2, None, memory)

    await call("update", memory, text="I am allergic to nuts")
    await call("batch_update", [{"memory_id": memory, "text": "No nuts"}])
    assert (await call("get", memory))["memory"] == "No nuts"
    assert [h["event"] for h in await call("history", memory)] == ["ADD", "UPDATE", "UPDATE"]
    assert [e["name"] for e in (await call("users"))["results"]] == ["ana", "b/n", "bot", "r"]

    await call("delete_all", filters=ANA | {"run_id": "r"})
    await call("delete_all", **ANA, metadata={"topic": "travel", "booked": True})
    assert await listed(**ANA) == ["No nuts"]
    assert "delete_linked" in await refusal(ValidationError, "delete", memory, delete_linked=True)
    await call("delete", memory)
    assert "not found" in await refusal(MemoryNotFoundError, "get", memory)
    assert "does not support" in await refusal(ValidationError, "feedback", memory, "POSITIVE")
    assert "webhooks" in await refusal(ValidationError, "get_webhooks", client.project_id)
    again = await call("add", "Window seat", **ANA)
    await call("batch_delete", [{"memory_id": again["results"][0]["id"]}])
    assert await listed(user_id="*") == ["I keep bees"]
    chat = [{"role": "user", "content": text} for text in ("I live in Leeds", "I am 40", "Yes")]
    home, age, _ = (m["id"] for m in (await call("add", chat, **ANA))["results"])
    await call("delete", home)
    await call("update", age, text="I am 41")
    await call("add", [*chat, chat[-1]], **ANA)
    assert await listed(**ANA) == ["I am 41", "Yes", "Yes"]
    found = await call("search", "How old am I?", filters=ANA)
    asked = [{"role": "user", "content": f"Memories: {found}\nQuestion: How old am I?"}]
    added = await call("add", asked, **ANA, custom_instructions="Only ages")
    assert [m["memory"] for m in added["results"]] == ["How old am I?"]
    assert added["ignored_options"] == ["custom_instructions"]
    await call("reset")
    assert (await call("users"))["results"] == []


asyncio.run(exercise(MemoryClient(host=HOST)))
asyncio.run(exercise(AsyncMemoryClient(host=HOST)))
try:
    MemoryClient(api_key="ms_wrong", host=HOST)
    refused = ""
except ValueError as error:
    refused = str(error)
assert refused == "Error: Invalid API key"
