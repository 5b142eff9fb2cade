"""Files to import, and ways to see what became of them."""

import json

from tests.support.service import working


async def upload(api, content, filename="", status=200, dataset=None, **params):
    body = content if isinstance(content, str | bytes) else json.dumps(content)
    path = api.path("recall", "/import", dataset)
    return await api.call(
        "POST", path, status=status, content=body, params=params | {"filename": filename}
    )


async def added(api, content, filename="", **params):
    report = await upload(api, content, filename, **params)
    return {kind: count for kind, count in report["imported"].items() if count}


async def conversations(api, dataset=None):
    threads = (await api.export(dataset))["threads"]
    return sorted([message["content"] for message in thread["messages"]] for thread in threads)


async def erase_message(api, content):
    [(thread, message)] = [
        (thread["threadId"], message["messageId"])
        for thread in (await api.export())["threads"]
        for message in thread["messages"]
        if message["content"] == content
    ]
    await api.call("DELETE", working(thread, f"/messages/{message}"))


async def erase_and_restore(api):
    exported = await api.export()
    await api.call("DELETE", api.path("recall"))
    await upload(api, exported)


def chatgpt(*texts, title="A chat", key="c1"):
    """One conversation, in which the user says each of the texts."""
    mapping = {
        str(number): {
            "parent": str(number - 1) if number else None,
            "message": {
                "id": f"{key}-{number}",
                "author": {"role": "user"},
                "content": {"parts": [text]},
                "create_time": 1710324000 + number,
            },
        }
        for number, text in enumerate(texts)
    }
    head = {"title": title, "conversation_id": key, "current_node": str(len(texts) - 1)}
    return json.dumps([head | {"mapping": mapping}])


def table(*texts, key="1", day=None):
    """A CSV of one conversation. With a day, its messages are a minute apart."""
    rows = [
        f"{key},user,{text},{f'{day} 10:{minute:02}' if day else ''}"
        for minute, text in enumerate(texts)
    ]
    return "\n".join(["conversation_id,role,content,timestamp", *rows])
