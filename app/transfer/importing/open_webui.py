"""The layout of Open WebUI's export of chats."""

from collections.abc import Iterator

from app.database.models.base import Json
from app.transfer.importing.assistants import EDITED_AWAY, NOT_SHOWN, branch_of
from app.transfer.importing.fields import MessageReader
from app.transfer.importing.markup import without_elements
from app.transfer.importing.records import Record, Skipped

# It folds reasoning and tool calls into the reply's text.
_FOLDED = [f'details type="{kind}"' for kind in ("reasoning", "tool_calls", "code_interpreter")]


def is_chat(item: Json) -> bool:
    """An older export has the chat bare."""
    chat = item.get("chat")
    if isinstance(chat, dict):
        return _tree(chat) is not None or isinstance(chat.get("messages"), list)
    return _tree(item) is not None


def _tree(chat: Json) -> Json | None:
    history = chat.get("history")
    nodes = history.get("messages") if isinstance(history, dict) else None
    return nodes if isinstance(nodes, dict) else None


def read_chat(reader: MessageReader, position: str, item: Json) -> Iterator[Record]:
    """A chat is a tree of edits and retries. Only the branch that was kept is read."""
    chat = item.get("chat") or item
    if nodes := _tree(chat):
        current = chat["history"].get("currentId")
        if current not in nodes:
            current = max(reversed(nodes), key=lambda key: nodes[key].get("timestamp") or 0)
        branch = branch_of({key: node.get("parentId") for key, node in nodes.items()}, current)
        messages = [nodes[key] for key in reversed(branch)]
        for _ in range(len(nodes) - len(branch)):
            yield Skipped(position, EDITED_AWAY)
    else:
        messages = chat.get("messages") or []
    head = {
        "id": item.get("id") or chat.get("id") or None,
        "title": item.get("title") or chat.get("title"),
        "createdAt": item.get("created_at") or chat.get("timestamp"),
        "tags": ["open-webui", *((item.get("meta") or {}).get("tags") or [])],
    }
    turns = (
        (f"{position}, message {number}", _turn(position, message))
        for number, message in enumerate(messages, 1)
    )
    yield from reader.conversation(head, turns)


def _turn(position: str, message: Json) -> Json | Record:
    content = message.get("content")
    if message.get("role") == "assistant" and not isinstance(content, list):
        content = without_elements(content or _output(message), _FOLDED).strip()
    if not content:
        return Skipped(position, NOT_SHOWN)
    return {
        "id": message.get("id"),
        "role": message.get("role"),
        "content": content,
        "createdAt": message.get("timestamp"),
        "model": message.get("model"),
    }


def _output(message: Json) -> str:
    """Newer versions keep a reply as Responses items."""
    replies = (item for item in message.get("output") or [] if item.get("type") == "message")
    return "\n".join(part.get("text") or "" for item in replies for part in item["content"])
