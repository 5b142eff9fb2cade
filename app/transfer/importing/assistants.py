"""The layouts of ChatGPT's and Claude's data exports, and of LoCoMo."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from app.database.models.base import Json
from app.transfer.importing.fields import MessageReader
from app.transfer.importing.records import Problem, Record, Skipped

_Key = TypeVar("_Key")
EDITED_AWAY = "turns on a branch that was edited away"
NOT_SHOWN = "hidden turns and turns without text"
# What Claude gives as the parent of a conversation's first message.
_CLAUDE_ROOT = "00000000-0000-4000-8000-000000000000"


def chatgpt(reader: MessageReader, position: str, item: Json) -> Iterator[Record]:
    """A conversation is a tree of edits and retries. Only the branch that was kept is read."""
    nodes = item["mapping"]
    leaves = [key for key, node in nodes.items() if not node.get("children")]
    current: Any = item.get("current_node")
    if current not in nodes:
        current = max(leaves, key=lambda key: _created(nodes[key]), default=None)
    branch = branch_of({key: node.get("parent") for key, node in nodes.items()}, current)
    for key, node in nodes.items():
        if key not in branch and node.get("message"):
            yield Skipped(position, EDITED_AWAY)
    turns = (
        (f"{position}, message {key}", _chatgpt_turn(position, nodes[key]["message"]))
        for key in reversed(branch)
        if nodes[key].get("message")
    )
    head = {
        "id": item.get("conversation_id") or item.get("id"),
        "title": item.get("title"),
        "createdAt": item.get("create_time"),
        "tags": ["chatgpt"],
    }
    yield from reader.conversation(head, turns, unique_id=True)


def branch_of(parents: Mapping[_Key, _Key | None], leaf: _Key | None) -> dict[_Key, None]:
    """The way from the leaf to the root, as an ordered set."""
    branch: dict[_Key, None] = {}
    while leaf is not None and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return branch


def _created(node: Json) -> float:
    return float((node.get("message") or {}).get("create_time") or 0)


def _chatgpt_turn(position: str, message: Json) -> Json | Record:
    content, metadata = message.get("content") or {}, message.get("metadata") or {}
    parts = [p.get("text") if isinstance(p, dict) else p for p in content.get("parts") or []]
    parts += [content.get("text"), content.get("result")]
    text = "\n".join(part for part in parts if isinstance(part, str) and part.strip())
    # What the assistant addressed to a tool, or to itself, was never shown either.
    unseen = message.get("recipient") not in (None, "all") or message.get("channel") == "analysis"
    if metadata.get("is_visually_hidden_from_conversation") or unseen or not text:
        return Skipped(position, NOT_SHOWN)
    return {
        "id": message.get("id"),
        "role": (message.get("author") or {}).get("role"),
        "content": text,
        "createdAt": message.get("create_time") or None,
        "model": metadata.get("model_slug"),
    }


def claude(reader: MessageReader, position: str, item: Json) -> Iterator[Record]:
    """The list has every edit and retry. Only the branch that was kept is read."""
    messages = item["chat_messages"]
    kept = _claude_branch(messages, item.get("current_leaf_message_uuid"))
    for _ in range(len(messages) - len(kept)):
        yield Skipped(position, EDITED_AWAY)
    turns = (
        (f"{position}, message {place + 1}", _claude_turn(position, messages[place]))
        for place in kept
    )
    head = {
        "id": item.get("uuid"),
        "title": item.get("name"),
        "createdAt": item.get("created_at"),
        "tags": ["claude"],
    }
    yield from reader.conversation(head, turns, unique_id=True)


def _claude_branch(messages: list[Json], leaf_id: str | None) -> list[int]:
    """The places of the kept messages. If no leaf is named, the newest is taken."""
    places = {m["uuid"]: place for place, m in enumerate(messages) if m.get("uuid")}
    named = [message.get("parent_message_uuid") for message in messages]
    answered = any(message.get("sender") == "assistant" for message in messages)
    if places.keys().isdisjoint(named) and (answered or _CLAUDE_ROOT not in named):
        return list(range(len(messages)))  # older exports are a plain list
    parents: dict[int, int | None] = {}
    for place, (message, parent) in enumerate(zip(messages, named, strict=True)):
        opens = parent == _CLAUDE_ROOT or (parent is None and "parent_message_uuid" in message)
        # One whose parent is not in the export follows the message before it.
        parents[place] = places.get(parent, None if opens else place - 1)
    leaves = parents.keys() - parents.values() or parents.keys()
    newest = max(leaves, key=lambda place: (str(messages[place].get("created_at") or ""), place))
    return list(reversed(branch_of(parents, places.get(leaf_id, newest))))


def _claude_turn(position: str, message: Json) -> Json | Record:
    # `text` also holds the model's thinking and placeholders for tool use; the blocks do not.
    blocks = [b.get("text") for b in message.get("content") or [] if b.get("type") == "text"]
    text = "\n".join(filter(None, blocks)) or message.get("text") or ""
    for attachment in message.get("attachments") or []:
        if pasted := attachment.get("extracted_content"):
            # Fenced, so that it is searched but not taken for the user's own words.
            text += f"\n```\n{pasted.replace('```', chr(39) * 3)}\n```"
    if not text.strip():
        return Skipped(position, NOT_SHOWN)
    return {
        "id": message.get("uuid"),
        "role": message.get("sender"),
        "content": text,
        "createdAt": message.get("created_at"),
    }


def locomo(reader: MessageReader, position: str, item: Json) -> Iterator[Record]:
    """A thread for each session, with the speakers' names and any image captions."""
    conversation = item["conversation"]
    sample = item.get("sample_id") or f"{conversation['speaker_a']}-{conversation['speaker_b']}"
    numbers = sorted(int(key[8:]) for key in conversation if re.fullmatch(r"session_\d+", key))
    for session in (f"session_{number}" for number in numbers):
        head = {
            "id": f"{sample}/{session}",
            "title": session,
            "createdAt": conversation.get(f"{session}_date_time"),
            "tags": [sample],
        }
        turns = (
            (place := f"{position}, {session}, turn {number}", _locomo_turn(place, turn))
            for number, turn in enumerate(conversation[session], 1)
        )
        yield from reader.conversation(head, turns)


def _locomo_turn(position: str, turn: object) -> Json | Record:
    if not isinstance(turn, dict) or not isinstance(turn.get("text"), str):
        return Problem(position, 'expected an object with "speaker" and "text"')
    caption = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    return {
        "speaker": turn.get("speaker"),
        "content": turn["text"] + caption,
        "metadata": {"diaId": turn.get("dia_id")},
    }
