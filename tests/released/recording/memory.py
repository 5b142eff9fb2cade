"""Memory of each sort, with all of its background work done."""

import json

from tests.released.calls import answer

WORKING = "/v1/memory/working/threads"
_FACTS = "/v1/memory/semantic/datasets/ana/facts"
_NOTES = "/v1/memory/notes/datasets/ana"
_CALL = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
_TOOL_TURN = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Will it rain?"}], "name": "Ana"},
    {"role": "assistant", "content": None, "toolCalls": [_CALL]},
    {"role": "tool", "content": 'Rain\t9 °C\n"ø" \\N 雨 🌧', "toolCallId": "call_1"},
    {
        "role": "assistant",
        "content": "Take an umbrella.",
        "tokens": {"input": 12, "output": 4, "total": 16},
        "model": "a-model",
        "latencyMs": 250,
        "metadata": {"trace": [1, {"ok": True}]},
    },
]
# A dataset, a question, and words that its context must hold. The first shares no word with them.
QUESTIONS = [
    ("ana", "Which Norwegian city?", "Oslo"),
    ("ana", "Where do I live?", "user lives in oslo"),
    ("ana", "How do we deploy?", "Deploy with make ship"),
    ("ana", "How long do I have for returns?", "within 14 days"),
    ("org/zoë", "What do I keep?", "user keeps goats"),
]


async def say(release, dataset, *contents, at=None, **thread):
    """In a new thread. Return its id and those of the messages."""
    thread = (await release.call("POST /v1/threads", {"dataset": dataset} | thread))["threadId"]
    messages = [
        each if isinstance(each, dict) else {"role": "user", "content": each, "createdAt": at}
        for each in contents
    ]
    added = await release.call(f"POST {WORKING}/{thread}/messages/batch", {"messages": messages})
    return thread, [message["messageId"] for message in added["messages"]]


async def flush(release, dataset="ana"):
    state = await release.call(f"POST /v1/memory/recall/datasets/{dataset}/flush")
    assert state == {"pending": 0, "failed": 0}


async def write_memory(release):
    """Return a call that was made under an idempotency key."""
    await _write_facts(release)
    await _write_notes(release)
    thread, _ = await say(release, "ana", *_TOOL_TURN, tags=["weather"], metadata={"app": "web"})
    await flush(release)
    await release.call(f"POST {WORKING}/{thread}/compact")
    repeatable = {
        "route": f"POST {WORKING}/{thread}/messages",
        "as": "key",
        "headers": {"Idempotency-Key": "once"},
        "json": {"role": "user", "content": "My sister Maria lives in Rome."},
    }
    await answer(release.http, repeatable, release.tokens)
    await flush(release)

    (release.folder / "faq").mkdir()
    (release.folder / "faq" / "returns.md").write_text("# Returns\n\nSend it back within 14 days.")
    labelled = ("--metadata", '{"team": "shop"}')
    release.run("import", "faq", "--dataset", "ana", "--project", "Shop", *labelled)

    line = {"role": "user", "content": "I keep goats", "createdAt": "2024-02-01"}
    (release.folder / "chat.jsonl").write_text(json.dumps(line))
    release.run("import", "chat.jsonl", "--dataset", "org/zoë", "--project", "Shop")
    (release.folder / "old.md").write_text("A note that is imported and then erased")
    release.run("import", "old.md", "--dataset", "ana", "--project", "Shop")
    [imported] = (await release.call(f"GET {_NOTES}/notes?limit=1"))["notes"]
    await release.call(f"DELETE {_NOTES}/notes/{imported['noteId']}")
    # The same name in the other project, and a dataset that is erased.
    note = {"content": "Another tenant's note"}
    await release.call(f"POST {_NOTES}/notes", note, who="other project's key")
    await say(release, "gone", "Forget this")
    await release.call("DELETE /v1/memory/recall/datasets/gone")
    said = {"role": "user", "content": "Erase this", "id": "own-1"}
    recorded = await release.call(
        "POST /v1/memory/working/record", {"dataset": "dan", "thread": "chat", "messages": [said]}
    )
    await release.call(f"DELETE /v1/threads/{recorded['threadId']}")
    added = {"user_id": "dan", "messages": [{"role": "user", "content": "Green tea is best"}]}
    await release.call("POST /mem0/v3/memories/add/", added, who="key")
    await flush(release, "dan")
    # After the erasures, which clear the log of recalls.
    await release.call("POST /v1/memory/recall", {"dataset": "ana", "query": "How do we deploy?"})
    return repeatable


async def _write_facts(release):
    call = release.call
    told = ["I live in Porto", "I work at Acme", "I like jazz"]
    await say(release, "ana", *told, at="2023-03-01T09:00:00+01:00", autoCompactThreshold=50)
    await flush(release)
    own = {"episodic": {"contextEpisodes": 5}}
    await say(release, "ana", "I moved to Oslo yesterday", at="2024-05-10T12:00:00Z", settings=own)
    await flush(release)
    facts = {fact["object"]: fact["factId"] for fact in (await call(f"GET {_FACTS}"))["facts"]}
    await call(f"DELETE {_FACTS}/{facts['jazz']}")
    await call(f"PATCH {_FACTS}/{facts['acme']}", {"object": "Acme Labs"})
    manual = {"subject": "user", "predicate": "studies", "object": "law", "confidence": 0.8}
    await call(f"POST {_FACTS}", manual | {"validAt": "2020-09-01", "validUntil": "2022-06-30"})
    episodes = await call("GET /v1/memory/episodic/datasets/ana/episodes")
    await call(f"DELETE /v1/memory/episodic/episodes/{episodes['episodes'][-1]['episodeId']}")


async def _write_notes(release):
    call = release.call

    async def save(content, **fields):
        saved = await call(f"POST {_NOTES}/notes", {"content": content} | fields)
        return f"{_NOTES}/notes/{saved['note']['noteId']}"

    turn = {"scope": "session", "scopeId": "task-1", "turnId": "turn-1"}
    files = {"filesRead": ["a.py"], "filesModified": ["b.py"]}
    await save("The parser drops the last line.", toolName="edit", source="hook", **turn | files)
    await call(f"POST {_NOTES}/narratives", turn)
    await save("Tabs, not spaces.", scope="project", scopeId="shop", metadata={"by": "ana"})
    await save("I speak Danish.", extractFacts=True, dated=True, createdAt="2024-01-05T08:00:00Z")
    promoted = await save("Answer in few words.", scope="session", scopeId="task-1")
    await call(f"POST {promoted}/promote", {"scope": "long_term"})
    edited = await save("Deploy by hand.", title="Deploying", category="howto", pinned=True)
    await call(f"POST {_NOTES}/snapshots")
    await call(f"PATCH {edited}", {"content": "Deploy with make ship."})
    await call(f"POST {edited}/verify")
